package diagram

import (
	"cmp"
	"fmt"
	"slices"
)

const (
	columnGap = 18
	sweeps    = 12
	maxCells  = 1_000_000
)

// cell is a place in a row: a node's box, or a point through which the arrows
// from one node pass on their way to lower rows.
type cell struct {
	node         *Node // Nil for a point.
	x, width     float64
	above, below []*cell
}

// layout arranges the graph in rows, by Sugiyama's method: it ranks the nodes,
// orders each row to reduce crossings, and then straightens the arrows.
func layout(nodes []Node, width func(*Node) float64) ([][]*cell, error) {
	rows, err := fillRows(nodes, rank(nodes), width)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		place(row, make([]float64, len(row)))
	}
	for sweep := range 2 * sweeps {
		for i := range rows {
			row, neighbours := rows[i], func(c *cell) []*cell { return c.above }
			if sweep%2 == 1 {
				row, neighbours = rows[len(rows)-1-i], func(c *cell) []*cell { return c.below }
			}
			if sweep >= sweeps {
				neighbours = func(c *cell) []*cell { return slices.Concat(c.above, c.below) }
			}
			for _, c := range row {
				c.x = centre(c, neighbours(c))
			}
			if sweep < sweeps {
				slices.SortStableFunc(row, func(a, b *cell) int { return cmp.Compare(a.x, b.x) })
			}
			wanted := make([]float64, len(row))
			for j, c := range row {
				wanted[j] = c.x
			}
			place(row, wanted)
		}
	}
	return rows, nil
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
				return nil, fmt.Errorf("the graph of %d nodes is too tangled to draw as SVG; write a .dot file instead", len(nodes))
			}
		}
	}
	return rows, nil
}

// centre returns the mean position of a cell's neighbours. Between two points the
// pull is stronger, which keeps long arrows straight.
func centre(c *cell, neighbours []*cell) float64 {
	if len(neighbours) == 0 {
		return c.x
	}
	var sum, weights float64
	for _, n := range neighbours {
		weight := 1.0
		if (n.node == nil) == (c.node == nil) {
			weight = 8
		}
		sum, weights = sum+weight*n.x, weights+weight
	}
	return sum / weights
}

// place puts a row's cells as near their wanted positions, in least squares, as
// their order and widths allow. Cells that would overlap move as one block.
func place(row []*cell, wanted []float64) {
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
		b := block{i, wanted[i] - offsets[i], 1}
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
