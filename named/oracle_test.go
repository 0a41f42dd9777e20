package named

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// model is an expression with its value, which is worked out cell by cell from
// the definitions. The dimensions a, b and c are mapped, and x and y have size 2.
type model struct {
	text  string
	dims  string
	cells []Cell
}

func isMapped(dim rune) bool { return dim < 'x' }

func (m model) typ() string {
	var dims []string
	for _, d := range m.dims {
		if isMapped(d) {
			dims = append(dims, string(d)+"{}")
		} else {
			dims = append(dims, string(d)+"[2]")
		}
	}
	return "tensor(" + strings.Join(dims, ",") + ")"
}

func where(dims string, keep func(rune) bool) string {
	return string(slices.DeleteFunc([]rune(dims), func(d rune) bool { return !keep(d) }))
}

// addresses lists every address over dimensions, with n labels in each.
func addresses(dims string, n int) []map[string]string {
	all := []map[string]string{{}}
	for _, d := range dims {
		var longer []map[string]string
		for _, address := range all {
			for i := range n {
				longer = append(longer, union(address, map[string]string{string(d): strconv.Itoa(i)}))
			}
		}
		all = longer
	}
	return all
}

// union returns nil if the addresses disagree.
func union(a, b map[string]string) map[string]string {
	both := maps.Clone(a)
	for d, label := range b {
		if other, ok := a[d]; ok && other != label {
			return nil
		}
		both[d] = label
	}
	return both
}

type modeller struct {
	*rand.Rand
	inputs Values
}

func (g modeller) some(dims string) string {
	return where(dims, func(rune) bool { return g.IntN(5) < 2 })
}

func (g modeller) input(dims string) model {
	m := model{text: "t" + strconv.Itoa(len(g.inputs)), dims: dims}
	density := []int{0, 4, 7, 7, 7, 9, 9, 10}[g.IntN(8)]
	blocks := addresses(where(dims, isMapped), 3)
	g.Shuffle(len(blocks), func(i, j int) { blocks[i], blocks[j] = blocks[j], blocks[i] })
	for _, block := range blocks {
		if len(block) == 0 || g.IntN(10) < density {
			for _, position := range addresses(where(dims, func(d rune) bool { return !isMapped(d) }), 2) {
				m.cells = append(m.cells, Cell{union(block, position), float64(g.IntN(9) - 4)})
			}
		}
	}
	g.inputs[m.text] = FromCells(m.typ(), m.cells...)
	return m
}

func join(m, n model, format string, f func(a, b float64) float64) model {
	joined := model{
		text: fmt.Sprintf(format, m.text, n.text),
		dims: where("abcxy", func(d rune) bool { return strings.ContainsRune(m.dims+n.dims, d) }),
	}
	for _, a := range m.cells {
		for _, b := range n.cells {
			if address := union(a.Address, b.Address); address != nil {
				joined.cells = append(joined.cells, Cell{address, f(a.Value, b.Value)})
			}
		}
	}
	return joined
}

func merge(m, n model) model {
	merged := model{fmt.Sprintf("merge(%s, %s, f(l,r)(l - 2 * r))", m.text, n.text), m.dims, slices.Clone(m.cells)}
	for _, b := range n.cells {
		if i := slices.IndexFunc(m.cells, func(a Cell) bool { return maps.Equal(a.Address, b.Address) }); i >= 0 {
			merged.cells[i].Value -= 2 * b.Value
		} else {
			merged.cells = append(merged.cells, b)
		}
	}
	return merged
}

func aggregated(how string, values []float64) float64 {
	n, sum := len(values), 0.0
	if n == 0 {
		return 0
	}
	slices.Sort(values)
	for _, v := range values {
		sum += v
	}
	return map[string]float64{
		"sum": sum, "count": float64(n), "avg": sum / float64(n), "min": values[0], "max": values[n-1],
		"median": (values[(n-1)/2] + values[n/2]) / 2,
	}[how]
}

// reduce aggregates the cells that agree with an address over some dimensions.
func reduce(m model, text, how, gone string, at map[string]string) model {
	reduced := model{text: text, dims: where(m.dims, func(d rune) bool { return !strings.ContainsRune(gone, d) })}
	for _, address := range addresses(reduced.dims, 3) {
		var values []float64
		for _, cell := range m.cells {
			if union(cell.Address, union(address, at)) != nil {
				values = append(values, cell.Value)
			}
		}
		if values != nil || where(reduced.dims, isMapped) == "" && address["x"] != "2" && address["y"] != "2" {
			reduced.cells = append(reduced.cells, Cell{address, aggregated(how, values)})
		}
	}
	return reduced
}

func (g modeller) reduction(m model, how string) model {
	gone := g.some(m.dims)
	text := "reduce(" + strings.Join(append([]string{m.text, how}, strings.Split(gone, "")...), ", ") + ")"
	if gone == "" {
		gone = m.dims
	}
	return reduce(m, text, how, gone, nil)
}

func (g modeller) slice(m model) model {
	gone, at := g.some(m.dims), map[string]string{}
	var parts []string
	for _, d := range gone {
		label := strconv.Itoa(g.IntN(2))
		at[string(d)] = label
		if g.IntN(2) == 0 {
			at[string(d)] = strconv.Itoa(g.IntN(3))
			label = "(" + at[string(d)] + ")"
		}
		parts = append(parts, string(d)+":"+label)
	}
	if gone == "" {
		return m
	}
	return reduce(m, m.text+"{"+strings.Join(parts, ",")+"}", "sum", gone, at)
}

func (g modeller) expression(depth int) model {
	if depth == 0 {
		return g.input(g.some("abcxy"))
	}
	m := g.expression(depth - 1)
	switch g.IntN(7) {
	case 0, 1:
		return join(m, g.expression(g.IntN(depth)), "(%s - %s)", func(a, b float64) float64 { return a - b })
	case 2:
		product := join(m, g.expression(g.IntN(depth)), "(%s * %s)", func(a, b float64) float64 { return a * b })
		return g.reduction(product, "sum")
	case 3:
		return g.reduction(m, []string{"sum", "count", "avg", "min", "max", "median"}[g.IntN(6)])
	case 4:
		return merge(m, g.input(m.dims))
	case 5:
		return join(m, g.reduction(m, "max"), "join(%s, %s, f(l,r)(2 * l + r))", func(a, b float64) float64 {
			return 2*a + b
		})
	default:
		return g.slice(m)
	}
}

func TestRandomExpressionsMatchTheDefinitions(t *testing.T) {
	for seed := range uint64(1000) {
		g := modeller{rand.New(rand.NewPCG(seed, 0)), Values{}}
		m := g.expression(1 + g.IntN(4))
		want := map[string]float64{}
		for _, cell := range m.cells {
			want[fmt.Sprint(cell.Address)] = cell.Value
		}
		compiled, err := Eval(t.Context(), m.text, g.inputs)
		for _, got := range []*Tensor{compiled, eagerly(m.text, g.inputs)} {
			if err != nil || got.Type() != m.typ() || !holds(got, want) {
				t.Fatalf("seed %d: %s on %v\n got %s, %v\nwant %s %v", seed, m.text, g.inputs, got, err, m.typ(), want)
			}
		}
	}
}
