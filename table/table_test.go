package table_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/table"
	"github.com/weft/weft/wefttest"
)

var formats = []table.Format{table.CSV, table.TSV, table.JSONLines, table.Parquet}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantFailure(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func allRows(content string, f table.Format, expected ...string) *table.Rows {
	return must(must(table.NewReader(strings.NewReader(content), f, expected...)).Read(1000))
}

// listing reads two rows at a time, and gives a line for each with the columns zip and x, or with its error.
func listing(content string, f table.Format) string {
	r, err := table.NewReader(strings.NewReader(content), f, "zip")
	if err == nil {
		err = r.Select("zip", "x")
	}
	var lines []string
	for err == nil {
		var rows *table.Rows
		if rows, err = r.Read(2); err != nil {
			break
		}
		zips := must(weft.ToSlice[string](must(rows.Tensor(weft.String, 1, "zip"))))
		xs := must(weft.ToSlice[float32](must(rows.Tensor(weft.Float32, 1, "x"))))
		for i := range rows.Len() {
			if rows.Err(i) != nil {
				lines = append(lines, fmt.Sprintf("%d: %v", rows.Line(i), rows.Err(i)))
			} else {
				lines = append(lines, fmt.Sprintf("%q %v", zips[i], xs[i]))
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		lines = append(lines, "stop: "+err.Error())
	}
	return strings.Join(lines, "\n")
}

func written(f table.Format, blocks ...[]table.Cells) string {
	var file bytes.Buffer
	w := table.NewWriter(&file)
	for _, columns := range blocks {
		must(0, w.Write(must(f.Encode(columns...))))
	}
	must(0, w.Close())
	return file.String()
}

func TestWhatIsWrittenIsReadBackInEachFormat(t *testing.T) {
	columns := weft.Values{
		"text": weft.From([]string{"01234", "NA", " é,\"\n\t ", ""}),
		"f32":  weft.From([]float32{0.1, float32(math.NaN()), float32(math.Inf(-1)), 1e-45}),
		"f64":  weft.From([]float64{0.1, -2.5, 1e300, 1234}),
		"f16":  weft.From([]float32{0.1, 1, 65504, -2}).Cast(weft.Float16),
		"i8":   weft.From([]int8{-128, 127, 0, 1}),
		"i64":  weft.From([]int64{math.MinInt64, math.MaxInt64, 1<<53 + 1, 0}),
		"u32":  weft.From([]uint32{math.MaxUint32, 0, 1, 2}),
		"u64":  weft.From([]uint64{math.MaxUint64, 0, 1, 2}),
		"bool": weft.From([]bool{true, false, true, true}),
	}
	var blocks [2][]table.Cells
	for name, x := range columns {
		blocks[0] = append(blocks[0], table.CellsOf(name, x.Slice(weft.Range(0, 1))))
		blocks[1] = append(blocks[1], table.CellsOf(name, x.Slice(weft.Range(1, 4))))
	}
	for _, f := range formats {
		rows := allRows(written(f, blocks[:]...), f)
		for name, want := range columns {
			if err := wefttest.Diff(must(rows.Tensor(want.DType(), 1, name)), want.ExpandDims(1)); err != nil {
				t.Errorf("%s, %s: %v", f, name, err)
			}
		}
	}
}

func TestTextIsWrittenAsText(t *testing.T) {
	columns := []table.Cells{
		table.CellsOf("=a", weft.From([]string{"=1+1", "-3.5", "@x;y", `"`})),
		table.CellsOf("b", weft.From([]float32{-1, float32(math.NaN()), float32(math.Inf(1)), 0.5})),
	}
	for f, want := range map[table.Format]string{
		table.CSV: "'=a,b\n'=1+1,-1.0\n-3.5,nan\n\"'@x;y\",inf\n\"\"\"\",0.5\n",
		table.JSONLines: `{"=a":"=1+1","b":-1.0}` + "\n" + `{"=a":"-3.5","b":null}` + "\n" +
			`{"=a":"@x;y","b":"inf"}` + "\n" + `{"=a":"\"","b":0.5}` + "\n",
	} {
		if got := written(f, columns); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestColumnsMustFitTogether(t *testing.T) {
	one, two := table.CellsOf("a", weft.From([]int{1})), table.CellsOf("b", weft.From([]int{1, 2}))
	for text, columns := range map[string][]table.Cells{
		"at least one":  nil,
		"two columns":   {one, one},
		"has 2 rows":    {one, two},
		"a vector":      {table.CellsOf("m", weft.Zeros(weft.Int64, 1, 1))},
		"no column":     {allRows("a\n1\n", table.CSV).Cells("b", nil)},
		"row 0 is bad,": {allRows("a,b\n1\n1,2\n1,2\n", table.CSV).Cells("a", []int{0})},
	} {
		_, err := table.CSV.Encode(columns...)
		wantFailure(t, err, text)
	}
	w := table.NewWriter(io.Discard)
	must(0, w.Write(must(table.Parquet.Encode(one))))
	wantFailure(t, w.Write(must(table.Parquet.Encode(two))), "cannot follow")
	text := table.CellsOf("a", weft.From([]string{"x"}))
	wantFailure(t, w.Write(must(table.Parquet.Encode(text))), "has been INT(64,true)")
}

// FuzzAnyFileGivesRowsOrAnError also copies what it reads to each format.
func FuzzAnyFileGivesRowsOrAnError(f *testing.F) {
	sample := allRows(`{"zip": "a", "x": 1.5, "l": [1, null]}`+"\n"+`{"x": NaN}`, table.JSONLines)
	for i, format := range formats {
		both := []int{0, 1}
		f.Add(byte(i), written(format, []table.Cells{
			sample.Cells("zip", both), sample.Cells("x", both), sample.Cells("l", both),
		}))
	}
	f.Fuzz(func(t *testing.T, kind byte, content string) {
		r, err := table.NewReader(strings.NewReader(content), formats[int(kind)%len(formats)], "zip")
		for line := 0; err == nil; {
			var rows *table.Rows
			if rows, err = r.Read(3); err != nil {
				break
			}
			var good []int
			for i := range rows.Len() {
				if rows.Line(i) <= line {
					t.Fatalf("line %d follows line %d", rows.Line(i), line)
				}
				if line, _ = rows.Line(i), rows.Text(i); rows.Err(i) == nil {
					good = append(good, i)
				}
			}
			for _, c := range r.Columns() {
				for _, format := range formats {
					_, _ = format.Encode(rows.Cells(c.Name, good))
				}
			}
			for _, c := range r.Columns() {
				must(rows.Tensor(weft.Float32, -1, c.Name))
			}
		}
	})
}
