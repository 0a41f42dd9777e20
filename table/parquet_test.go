package table_test

import (
	"errors"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/table"
	"github.com/weft/weft/wefttest"
)

// copied writes some columns of a Parquet file, or all, in a format. It reads a few rows at a time.
func copied(path string, f table.Format, step int, names ...string) string {
	r := must(table.NewReader(strings.NewReader(string(must(os.ReadFile(path)))), table.Parquet))
	if names == nil {
		for _, c := range r.Columns() {
			names = append(names, c.Name)
		}
	}
	var blocks [][]table.Cells
	for rows, err := r.Read(step); !errors.Is(err, io.EOF); rows, err = r.Read(step) {
		all := make([]int, must(rows, err).Len())
		for i := range all {
			all[i] = i
		}
		var columns []table.Cells
		for _, name := range names {
			columns = append(columns, rows.Cells(name, all))
		}
		blocks = append(blocks, columns)
	}
	return written(f, blocks...)
}

func TestPyArrowReadsOurFilesAndWeReadItsFiles(t *testing.T) {
	python := os.Getenv("WEFT_CLIENTS_PYTHON")
	if python == "" {
		t.Skip("WEFT_CLIENTS_PYTHON does not name a Python with pyarrow")
	}
	dir := t.TempDir()
	exchange := func(step string) {
		script := filepath.Join("testdata", "arrow.py")
		if out, err := exec.CommandContext(t.Context(), python, script, step, dir).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	save := func(name, content string) { must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)) }
	exchange("write")
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*.parquet"))) {
		save(filepath.Base(path)+".copy", copied(path, table.Parquet, 333))
	}
	save("long.jsonl", copied(filepath.Join(dir, "long.parquet"), table.JSONLines, 777))
	json := allRows(`{"i": 1, "f": 1, "b": true, "s": "a", "m": 1}`+"\n"+`{"f": 0.5, "m": "x"}`, table.JSONLines)
	own := []table.Cells{
		table.CellsOf("z[0]", weft.From([]float32{0.5, -1})), table.CellsOf("a", weft.From([]string{"é", ""})),
		table.CellsOf("u8", weft.From([]uint8{255, 0})), table.CellsOf("i16", weft.From([]int16{-5, 0})),
		table.CellsOf("t", weft.From([]bool{false, true})),
		allRows("c,d\n007,1\n,2", table.CSV).Cells("c", []int{0, 1}),
	}
	for _, name := range strings.Fields("i f b s m") {
		own = append(own, json.Cells(name, []int{0, 1}))
	}
	save("own", written(table.Parquet, own))
	save("empty", written(table.Parquet, []table.Cells{table.CellsOf("x", weft.Zeros(weft.Float32, 0))}))
	exchange("check")

	types := filepath.Join(dir, "default.parquet")
	const want = `f32,f16,i8,u32,u64,flag,text,category,money,day,time,moment,utc,nothing,list
0.1,0.5,-128,4294967295,18446744073709551615,true,01234,NA,-12.50,1969-12-31,01:02:03.5,` +
		`1960-01-02T03:04:05.000006,2020-01-02T03:04:05Z,"","[1.5,null]"
"","","","","","","","","","","","","","",""
nan,-2.0,1,0,0,false,é,NA,0.05,2020-02-29,00:00:00,1970-01-01T00:00:00,1970-01-01T00:00:00Z,"",[]
`
	header, _, _ := strings.Cut(want, "\n")
	if got := copied(types, table.CSV, 2, strings.Split(header, ",")...); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	const spark = "moment\n1960-01-02T03:04:05.000006\n\"\"\n1970-01-01T00:00:00\n"
	if got := copied(filepath.Join(dir, "spark.parquet"), table.CSV, 2, "moment"); got != spark {
		t.Error(got)
	}
	rows, nan := allRows(string(must(os.ReadFile(types))), table.Parquet), math.NaN()
	wefttest.Equal(t, must(rows.Tensor(weft.Float64, 4, "i8", "flag", "money", "nothing")),
		[][]float64{{-128, 1, -12.5, nan}, {nan, nan, nan, nan}, {1, 0, 0.05, nan}})
	wefttest.Equal(t, must(rows.Tensor(weft.Int32, 4, "matrix")).Slice(weft.At(0)), []int32{1, 2, 3, 4})
	wantFailure(t, rows.Err(1), "is 0, and must be 4")
	must(rows.Tensor(weft.Float32, 1, "day"))
	wantFailure(t, rows.Err(0), `"1969-12-31" is not a number`)
}

func TestDamagedParquetIsAnError(t *testing.T) {
	file := written(table.Parquet, []table.Cells{
		table.CellsOf("zip", weft.From([]string{"a", "b"})), table.CellsOf("x", weft.From([]float32{1, 2})),
	})
	overwritten := file[:4] + strings.Repeat("\xff", 40) + file[44:]
	for _, damaged := range []string{"", "zip,x\n", file[:len(file)-1], overwritten} {
		if got := listing(damaged, table.Parquet); !strings.Contains(got, "the file is not valid Parquet") {
			t.Error(got)
		}
	}
	_, err := table.NewReader(io.MultiReader(strings.NewReader(file)), table.Parquet)
	wantFailure(t, err, "cannot come from a pipe")
}

func TestLongRowsComeFewAtATime(t *testing.T) {
	long := []table.Cells{table.CellsOf("text", weft.From(slices.Repeat([]string{strings.Repeat("a", 1<<18)}, 64)))}
	for _, f := range formats {
		if n := must(must(table.NewReader(strings.NewReader(written(f, long)), f, "text")).Read(64)).Len(); n > 32 {
			t.Errorf("%s gives %d rows of 256 KiB", f, n)
		}
	}
}

func TestPartsThatDifferInWhetherAColumnMayBeNullAreCopiedIntoOne(t *testing.T) {
	first := []int{0}
	required := allRows(written(table.Parquet, []table.Cells{table.CellsOf("id", weft.From([]int{7}))}), table.Parquet)
	optional := allRows(`{"id": 8}`, table.JSONLines)
	both := written(table.Parquet,
		[]table.Cells{required.Cells("id", first)}, []table.Cells{optional.Cells("id", first)})
	wefttest.Equal(t, must(allRows(both, table.Parquet).Tensor(weft.Int64, 1, "id")), [][]int64{{7}, {8}})
}
