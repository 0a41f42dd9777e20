package diagram

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
)

const (
	columnGap           = 18
	orderingSweeps      = 13
	straighteningSweeps = 100
	maxCells            = 1_000_000
)

// cell is a place in a row: a node's box, or a point through which the arrows
// from one node pass on their way to lower rows.
type cell struct {
	node         *Node // Nil for a point.
	x, width     float64
	weight       float64 // How firmly its neighbours hold it at x.
	above, below []*cell
}

// layout arranges the graph in rows, by Sugiyama's method: it ranks the nodes,
// orders each row to reduce crossings, and then straightens the arrows.
func layout(nodes []Node, width func(*Node) float64) ([][]*cell, error) {
	rows, err := fillRows(nodes, rank(nodes), width)
	if err != nil {
		return nil, err
	}
	for sweep := range orderingSweeps {
		for _, row := range alternate(rows, sweep) {
			for _, c := range row {
				if side := [][]*cell{c.above, c.below}[sweep%2]; len(side) > 0 {
					c.attract(side)
				}
			}
			slices.SortStableFunc(row, func(a, b *cell) int { return cmp.Compare(a.x, b.x) })
			for i, c := range row {
				c.x = float64(i) - float64(len(row)-1)/2
			}
		}
	}
	for sweep := range straighteningSweeps {
		for _, row := range alternate(rows, sweep) {
			for _, c := range row {
				c.attract(c.above, c.below)
			}
			separate(row)
		}
	}
	return rows, nil
}

// alternate goes through the rows downwards in even sweeps, and upwards in odd ones.
func alternate(rows [][]*cell, sweep int) iter.Seq2[int, []*cell] {
	if sweep%2 == 0 {
		return slices.All(rows)
	}
	return slices.Backward(rows)
}

// rank returns each node's row. A node sinks to just above its first user unless
// that lengthens more arrows than it shortens.
func rank(nodes []Node) []int {
	ranks, users := make([]int, len(nodes)), make([][]int, len(nodes))
	for i, n := range nodes {
		for _, from := range n.From {
			ranks[i], users[from] = max(ranks[i], ranks[from]+1), append(users[from], i)
		}
	}
	for i, n := range slices.Backward(nodes) {
		if len(users[i]) > 0 && len(n.From) <= 1 {
			ranks[i] = ranks[slices.MinFunc(users[i], func(a, b int) int { return ranks[a] - ranks[b] })] - 1
		}
	}
	return ranks
}

func fillRows(nodes []Node, ranks []int, width func(*Node) float64) ([][]*cell, error) {
	rows, count := make([][]*cell, slices.Max(append(ranks, 0))+1), 0
	link := func(from, to *cell) { from.below, to.above = append(from.below, to), append(to.above, from) }
	add := func(row int, c *cell) *cell {
		rows[row] = append(rows[row], c)
		count++
		return c
	}
	// A node's trunk is its box and then the point in each row below it.
	trunks := make([][]*cell, len(nodes))
	for i := range nodes {
		box := add(ranks[i], &cell{node: &nodes[i], width: width(&nodes[i])})
		trunks[i] = []*cell{box}
		for _, from := range slices.Compact(slices.Sorted(slices.Values(nodes[i].From))) {
			for row := ranks[from] + len(trunks[from]); row < ranks[i]; row++ {
				point := add(row, &cell{})
				link(trunks[from][len(trunks[from])-1], point)
				trunks[from] = append(trunks[from], point)
			}
			link(trunks[from][ranks[i]-1-ranks[from]], box)
			if count > maxCells {
				return nil, fmt.Errorf("the graph of %d nodes is too tangled to draw as SVG; "+
					"write a .dot file instead", len(nodes))
			}
		}
	}
	return rows, nil
}

// attract moves a cell to the mean position of its neighbours. Cells of one kind pull
// harder, which keeps chains and long arrows straight, and a weak pull to the middle
// keeps the picture from drifting.
func (c *cell) attract(neighbours ...[]*cell) {
	sum := 0.0
	c.weight = 0.1
	for _, side := range neighbours {
		for _, n := range side {
			pull := 1.0
			if (n.node == nil) == (c.node == nil) {
				pull = 8
			}
			sum, c.weight = sum+pull*n.x, c.weight+pull
		}
	}
	c.x = sum / c.weight
}

// separate moves a row's cells as little, in weighted least squares, as their order
// and widths allow. Cells that would overlap move as one block.
func separate(row []*cell) {
	type block struct {
		first        int
		sum, weights float64
	}
	offsets := make([]float64, len(row))
	var blocks []block
	for i, c := range row {
		if i > 0 {
			offsets[i] = offsets[i-1] + (row[i-1].width+c.width)/2 + columnGap
		}
		b := block{i, c.weight * (c.x - offsets[i]), c.weight}
		for len(blocks) > 0 {
			left := blocks[len(blocks)-1]
			if left.sum/left.weights <= b.sum/b.weights {
				break
			}
			b, blocks = block{left.first, left.sum + b.sum, left.weights + b.weights}, blocks[:len(blocks)-1]
		}
		blocks = append(blocks, b)
	}
	end := len(row)
	for _, b := range slices.Backward(blocks) {
		for i := b.first; i < end; i++ {
			row[i].x = b.sum/b.weights + offsets[i]
		}
		end = b.first
	}
}
