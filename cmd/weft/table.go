package main

import (
	"fmt"
	"go/token"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/format/table"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/tensorio"
)

var dialects = map[tensorio.Format]table.Dialect{tensorio.CSV: table.CSV, tensorio.TSV: table.TSV}

func isTable(path string) bool {
	f, _ := formatOf(path) // What has no format is no table.
	return dialects[f] != 0
}

// tableFile is a table whose headings may be inputs.
type tableFile struct {
	*table.Table
	path string
}

// openTable takes the key of a column that will be picked, or "".
func openTable(path, key string) (tableFile, error) {
	t := tableFile{path: path}
	f, err := formatOf(path)
	if err != nil {
		return t, err
	}
	err = withData(path, func(r *io.SectionReader) error {
		t.Table, err = dialects[f].Open(r, key)
		return err
	})
	return t, err
}

// spelling keeps what a heading and the name for it have in common: "Unit price ($)" is unit_price.
func spelling(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// matches returns the columns for which a name may stand.
func (t tableFile) matches(name string) (columns []int) {
	if i := slices.Index(t.Names, name); i >= 0 {
		return []int{i}
	}
	for i, heading := range t.Names {
		repeated := strings.TrimSuffix(heading, fmt.Sprintf("[%d]", i))
		if s := spelling(name); s != "" && (s == spelling(heading) || s == spelling(repeated)) {
			columns = append(columns, i)
		}
	}
	return columns
}

// read returns the wanted columns, with a note for each that may not be meant as text.
func (t tableFile) read(wanted func(column int) bool) ([]format.Tensor, error) {
	columns, err := t.Columns(wanted, format.Request{})
	if err != nil {
		return nil, inPath(t.path, err)
	}
	for _, doubt := range t.Doubts() {
		fmt.Fprintln(os.Stderr, "weft: a column is read as text:", printable(inPath(t.path, doubt).Error()))
	}
	return columns, nil
}

// noteWhole says that a name stands for the whole table, since it may be a misspelt heading.
func (t tableFile) noteWhole(name string) {
	note := fmt.Sprintf("%q is read as the whole table, as by %[1]s=%s: the columns are %s",
		name, t.path, format.List(t.Names))
	fmt.Fprintln(os.Stderr, "weft:", printable(note))
}

// inputs reads the columns that have these names, and those that replace a constant such as e.
func (t tableFile) inputs(names []string) (weft.Values, error) {
	uses := map[int][]string{}
	for _, name := range names {
		switch found := t.matches(name); {
		case len(found) > 1:
			return nil, fmt.Errorf("%q may be column %s or %s: pick one by position, as in %[1]s=%[4]s:%d",
				name, format.Quote(t.Names[found[0]]), format.Quote(t.Names[found[1]]), t.path, found[0])
		case len(found) == 1:
			uses[found[0]] = append(uses[found[0]], name)
		}
	}
	for i, heading := range t.Names {
		if e, err := expr.Parse(heading); err == nil && token.IsIdentifier(heading) && len(e.Inputs()) == 0 {
			uses[i] = append(uses[i], heading)
		} else if s := spelling(heading); (s == "e" || s == "pi") && slices.Equal(t.matches(s), []int{i}) {
			uses[i] = append(uses[i], s)
		}
	}
	columns, err := t.read(func(i int) bool { return uses[i] != nil })
	if err != nil {
		return nil, err
	}
	values := weft.Values{}
	for _, column := range columns {
		for _, name := range uses[slices.Index(t.Names, column.Name)] {
			values[name] = bridge.Tensor(graph.FromArray(column.Array))
		}
	}
	return values, nil
}

// expressionInputs reads the inputs for an expression, which ignores any others. It also returns
// the tables in which it has looked for them.
func expressionInputs(e *expr.Expr, args []string) (in weft.Values, tables []tableFile, err error) {
	var ns needs
	for _, name := range e.Inputs() {
		ns = append(ns, need{name: name})
	}
	var others, paths []string
	wanted := e.Inputs()
	for _, arg := range args {
		name, _, named := ns.split(arg)
		if _, key, found := findFile(arg); !named && found && key == "" && isTable(arg) {
			paths = append(paths, arg)
			continue
		}
		others = append(others, arg)
		wanted = slices.DeleteFunc(wanted, func(w string) bool { return named && w == name })
	}
	for _, path := range paths {
		t, err := openTable(path, "")
		switch {
		case len(ns) == 1 && len(wanted) == 1 && (err != nil || t.matches(wanted[0]) == nil):
			others = append(others, path) // The only input is the whole matrix.
			if err == nil && t.HasHeader() {
				t.noteWhole(wanted[0])
			}
		case err != nil:
			return nil, nil, err
		default:
			tables = append(tables, t)
		}
	}
	named, in, err := ns.read(others)
	if err != nil {
		return nil, nil, err
	}
	for _, t := range tables {
		columns, err := t.inputs(wanted)
		if err == nil {
			err = ns.merge(in, columns)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	maps.Copy(in, named)
	return in, tables, nil
}

// checkHeadings returns an error that lists the tables' headings, if an input is missing.
func checkHeadings(e *expr.Expr, in weft.Values, tables []tableFile) error {
	var headings []string
	for _, t := range tables {
		headings = append(headings, t.Names...)
	}
	for _, name := range e.Inputs() {
		if in[name] == nil && tables != nil {
			return fmt.Errorf("there is no input %q: the columns are %s, and %[1]s=FILE gives a whole table",
				name, format.List(headings))
		}
	}
	return nil
}
