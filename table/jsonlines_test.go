package table_test

import (
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/table"
	"github.com/weft/weft/wefttest"
)

func TestJSONLinesAreReadAsToolsWriteThem(t *testing.T) {
	got := listing("\ufeff"+strings.ReplaceAll(`{"zip": "0\u0031", "x": 1.5, "other": {"x": []}}

		{"x": NaN, "zip": 10115}
		{"zip": null, "x": "2"}
		{"zip": "NA"}
		{"zip": "a", "x": -Infinity}
		{"zip": "a", "x": 1
		[1]
		{"x": 1, "x": 2}
		{"x": [1, 2]}
		{"x": {}}
		{"x": true}`, "\n", "\r\n"), table.JSONLines)
	want := `"01" 1.5
"10115" NaN
"" 2
"NA" NaN
"a" -Inf
7: invalid JSON: unexpected end of JSON input
8: the JSON is not an object
9: the key "x" is given twice
10: the number of values in "x" is 2, and must be 1
11: column "x": an object cannot be read as float32
"" 1`
	if got != want {
		t.Error(got)
	}
	if got := listing("[\n{\n\"x\": 1}]", table.JSONLines); !strings.Contains(got, "one whole object") {
		t.Error(got)
	}
}

func TestListsAndColumnsFillAMatrixSideBySide(t *testing.T) {
	rows := allRows(`{"a": "x", "l": [0, 0, 0, 0]}`+"\n"+`{"a": 1, "l": [[2, 3], [4, 5]]}`+"\n"+`{"a": 6, "l": [7]}`,
		table.JSONLines)
	x := must(rows.Tensor(weft.Int64, -1, "a", "l"))
	wefttest.Equal(t, x.Slice(weft.At(1)), []int64{1, 2, 3, 4, 5})
	wantFailure(t, rows.Err(0), "not a number")
	wantFailure(t, rows.Err(2), "is 2, and must be 5")
}

func TestJSONIsCopiedAsItIsWritten(t *testing.T) {
	const line = `{"id":12345678901234567890123,"o":{"a": [1.0]},"s":"\u00e9"}` + "\n"
	rows, first := allRows(line, table.JSONLines), []int{0}
	columns := []table.Cells{rows.Cells("id", first), rows.Cells("o", first), rows.Cells("s", first)}
	if got := written(table.JSONLines, columns); got != line {
		t.Error(got)
	}
	if got := written(table.CSV, columns); got != "id,o,s\n12345678901234567890123,\"{\"\"a\"\": [1.0]}\",é\n" {
		t.Error(got)
	}
}

func TestKeysThatAreLeftOutKeepTheirPlace(t *testing.T) {
	const content = `{"b": 1, "d": null}` + "\n" + `{"a": 1, "b": 1, "c": 1, "d": [1, 2], "e": 1}`
	names := ""
	for _, c := range must(table.NewReader(strings.NewReader(content), table.JSONLines)).Columns() {
		names += c.Name
	}
	if names != "abcde" {
		t.Error(names)
	}
	rows := allRows(content, table.JSONLines)
	wefttest.Equal(t, must(rows.Tensor(weft.Float32, -1, "d")).Slice(weft.At(1)), []float32{1, 2})
	wantFailure(t, rows.Err(0), "there is no value")
}
