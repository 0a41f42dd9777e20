package algebra

import (
	"slices"
	"strconv"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
	"github.com/weft/weft/internal/vespa/syntax"
)

func (g group) same(h group) bool {
	return slices.Equal(g.names, h.names) && slices.Equal(g.labels, h.labels)
}

// among returns the group's names that are in a list, and the rest.
func (g group) among(names []string) (in, out []string) {
	for _, name := range g.names {
		if slices.Contains(names, name) {
			in = append(in, name)
		} else {
			out = append(out, name)
		}
	}
	return in, out
}

func (g group) columns(names []string) []*value {
	columns := make([]*value, len(names))
	for i, name := range names {
		columns[i] = g.labels[slices.Index(g.names, name)]
	}
	return columns
}

// pick returns some columns and some rows of the group.
func (g group) pick(names []string, rows *value) group {
	columns := g.columns(names)
	for i, column := range columns {
		columns[i] = take(column, 1, rows)
	}
	return group{names, columns}
}

func everyGroup(group) bool { return true }

// coalesce returns t with the chosen groups, of which there is at least one,
// multiplied out into its first group.
func (t *Tensor) coalesce(chosen func(group) bool) *Tensor {
	var axes []int
	var counts []*value
	groups := []group{{}}
	for axis, g := range t.groups {
		if chosen(g) {
			axes, counts = append(axes, axis), append(counts, g.labels[0])
		} else {
			groups = append(groups, g)
		}
	}
	rank := t.rank()
	cells := arrange(t.cells, rank, toFront(axes, rank))
	if len(axes) == 1 {
		groups[0] = t.groups[axes[0]]
		return &Tensor{t.typ, groups, cells}
	}
	for i, axis := range axes {
		groups[0].names = append(groups[0].names, t.groups[axis].names...)
		for _, column := range t.groups[axis].labels {
			groups[0].labels = append(groups[0].labels, repeated(column, i, counts))
		}
	}
	return &Tensor{t.typ, groups, late(func(in []*value) *value { return flatten(in[0], rank, len(axes)) }, cells)}
}

// repeated returns a column of the i-th of several tables, as it stands in their
// product. Each of the counts is as long as its table.
func repeated(column *value, i int, counts []*value) *value {
	return late(func(in []*value) *value {
		dims := make([]int, len(counts))
		for j := range dims {
			dims[j] = in[1+j].Shape()[0]
		}
		return flatten(broadcast(pad(in[0], len(dims)-1-i, len(dims)), dims), len(dims), len(dims))
	}, append([]*value{column}, counts...)...)
}

func readLabels(columns []*value) ([][]string, error) {
	labels := make([][]string, len(columns))
	for i, column := range columns {
		a, err := column.Dense()
		if err != nil {
			return nil, err
		}
		labels[i] = array.Elements[string](a)
	}
	return labels, nil
}

// keys returns a string for each row of a table, equal for equal rows.
func keys(columns []*value) ([]string, error) {
	labels, err := readLabels(columns)
	if err != nil {
		return nil, err
	}
	if len(labels) == 1 {
		return labels[0], nil
	}
	all, row := make([]string, len(labels[0])), make([]string, len(labels))
	for i := range all {
		for j := range row {
			row[j] = labels[j][i]
		}
		all[i] = syntax.Key(row)
	}
	return all, nil
}

// Distinct reports whether the rows of a table of labels all differ.
func Distinct(columns []*graph.Value) (bool, error) {
	rows, err := keys(columns)
	return !slices.ContainsFunc(hash(rows).next, func(row int) bool { return row != absent }), err
}

// compare applies f, which has n results, to the keys of two tables with as many columns.
func compare(n int, left, right []*value, f func(left, right []string) []*value) []*value {
	return lateAll(n, func(in []*value) []*value {
		var tables [2][]string
		for i := range tables {
			var err error
			if tables[i], err = keys(in[i*len(left):][:len(left)]); err != nil {
				return []*value{graph.Carry(err)}
			}
		}
		return f(tables[0], tables[1])
	}, slices.Concat(left, right)...)
}

// match is the hash join. It returns the rows of each table in each pair of equal rows.
func match(left, right []*value) (leftRows, rightRows *value) {
	rows := compare(2, left, right, func(left, right []string) []*value {
		if len(left) >= len(right) {
			return pairs(left, right)
		}
		swapped := pairs(right, left)
		slices.Reverse(swapped)
		return swapped
	})
	return rows[0], rows[1]
}

func pairs(probes, hashed []string) []*value {
	x := hash(hashed)
	// The pairs are counted first, since there may be too many to hold.
	chain := make([]int, len(hashed))
	for row, next := range slices.Backward(x.next) {
		chain[row] = 1
		if next != absent {
			chain[row] += chain[next]
		}
	}
	firsts, count := make([]int, len(probes)), 0
	for i, key := range probes {
		firsts[i] = x.find(key)
		if firsts[i] != absent {
			count = min(count+chain[firsts[i]], shape.MaxElements)
		}
	}
	if err := graph.Admit(dtype.Int64, []int{2, count}); err != nil {
		return []*value{graph.Carry(err)}
	}
	a, b := make([]int64, 0, count), make([]int64, 0, count)
	for i, first := range firsts {
		for row := first; row != absent; row = x.next[row] {
			a, b = append(a, int64(i)), append(b, int64(row))
		}
	}
	return []*value{vector(a), vector(b)}
}

// partition compares two tables of distinct rows. It returns the rows of the
// left and of the right that are equal, and then those that each has alone.
func partition(left, right []*value) []*value {
	return compare(4, left, right, func(left, right []string) []*value {
		var rows [4][]int64
		x, shared := hash(right), make([]bool, len(right))
		for i, key := range left {
			if j := x.find(key); j == absent {
				rows[2] = append(rows[2], int64(i))
			} else {
				rows[0], rows[1], shared[j] = append(rows[0], int64(i)), append(rows[1], int64(j)), true
			}
		}
		for j := range right {
			if !shared[j] {
				rows[3] = append(rows[3], int64(j))
			}
		}
		return []*value{vector(rows[0]), vector(rows[1]), vector(rows[2]), vector(rows[3])}
	})
}

// lookup returns the row of a table that has each of a batch of addresses, or absent.
func lookup(table, address []*value) *value {
	stretched := make([]*value, len(address))
	for i, labels := range address {
		stretched[i] = stretch(labels, address...)
	}
	rows := compare(1, table, stretched, func(table, wanted []string) []*value {
		x, rows := hash(table), make([]int64, len(wanted))
		for i, key := range wanted {
			rows[i] = int64(x.find(key))
		}
		return []*value{vector(rows)}
	})[0]
	return late(func(in []*value) *value { return op.Reshape.Of(in[0], in[1].Shape()) }, rows, stretched[0])
}

// segment numbers the different rows of a table. It returns each row's number,
// and the first row with each number.
func segment(columns []*value) (numbers, firsts *value) {
	out := lateAll(2, func(in []*value) []*value {
		rows, err := keys(in)
		if err != nil {
			return []*value{graph.Carry(err)}
		}
		next, numbers, firsts := hash(rows).next, slices.Repeat([]int64{absent}, len(rows)), []int64(nil)
		for row := range rows {
			if numbers[row] == absent {
				numbers[row], firsts = int64(len(firsts)), append(firsts, int64(row))
			}
			if next[row] != absent {
				numbers[next[row]] = numbers[row]
			}
		}
		return []*value{vector(numbers), vector(firsts)}
	}, columns...)
	return out[0], out[1]
}

// integers applies f to the elements of an integer or bool value, once it has data.
func integers(v *value, f func(items, dims []int) *value) *value {
	return late(func(in []*value) *value {
		items, err := in[0].Ints()
		if err != nil {
			return graph.Carry(err)
		}
		return f(items, in[0].Shape())
	}, v)
}

// labelsOf returns the labels that numbers stand for.
func labelsOf(numbers *value) *value {
	return integers(op.Cast.Of(numbers, dtype.Int64), func(items, dims []int) *value {
		labels := make([]string, len(items))
		for i, n := range items {
			labels[i] = strconv.Itoa(n)
		}
		return graph.Frozen(array.Wrap(labels, dims))
	})
}

// keep returns the blocks of t for which a mask holds. t has one group.
func (t *Tensor) keep(mask *value) *Tensor {
	rows := integers(stretch(mask, t.groups[0].labels[0]), func(holds, _ []int) *value {
		var rows []int64
		for row, n := range holds {
			if n != 0 {
				rows = append(rows, int64(row))
			}
		}
		return vector(rows)
	})
	g := t.groups[0]
	return &Tensor{t.typ, []group{g.pick(g.names, rows)}, take(t.cells, t.rank(), rows)}
}
