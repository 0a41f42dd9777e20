package table_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weft/weft"
	"github.com/weft/weft/table"
)

func TestACSVReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean, want = "zip,x\n01234,1.5\nNA,\n,-2\n", "\"01234\" 1.5\n\"NA\" NaN\n\"\" -2"
	for _, content := range []string{
		clean,
		"\ufeff" + clean,
		must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll(clean, "\n", "\r"),
		strings.ReplaceAll(clean, "\n", "\n\n"),
		strings.ReplaceAll(clean, ",", "\t"),
		strings.ReplaceAll(clean, ",", " , "),
		strings.ReplaceAll(clean, "\n", ",,\n"),
		strings.TrimSpace(clean),
		"Customers in 2020\n\n" + clean + ",\n,\n",
		"sep=;\nzip;x\n01234;1,5\nNA;n/a\n;-2\n",
		"x,other,zip\n\"1.5\",5\" disk,\"01234\"\nNULL,caf\xe9,NA\n-2e0,\"a\nb\",\"\"\n",
	} {
		if got := listing(content, table.CSV); got != want {
			t.Errorf("%q gives\n%s", content, got)
		}
	}
}

func TestABadRowHasItsLineAndItsCauseAndStopsNoOther(t *testing.T) {
	for row, cause := range map[string]string{
		"b,abc":       `column "x": "abc" is not a number`,
		"b,$5":        "is not a plain number",
		`b,"1,234"`:   "a decimal mark or a thousands separator",
		"b,1e39":      "does not fit float32",
		"b":           "the number of cells is 1, and on line 1 it is 2",
		"b,1,2":       "the number of cells is 3",
		",":           "the row is blank",
		"zip,x":       "repeats the header",
		"caf\xe9,1":   "is not UTF-8",
		`"b" is it,1`: "the quote at position 3",
	} {
		lines := strings.Split(listing("zip,x\n\" a\n\",1.5\n\n"+row+"\nc,2\nd,3\n", table.CSV), "\n")
		if len(lines) != 4 || lines[0] != `" a\n" 1.5` || lines[2] != `"c" 2` ||
			!strings.HasPrefix(lines[1], "5: ") || !strings.Contains(lines[1], cause) {
			t.Errorf("%q gives %q", row, lines)
		}
	}
}

func TestOnlyTheLastRowCanBeATotal(t *testing.T) {
	got := listing("zip,x\nSum,1\na,2\nTotal,3\n,\n", table.CSV)
	if !strings.HasPrefix(got, "\"Sum\" 1\n\"a\" 2\n4: the row starts with \"Total\"") {
		t.Error(got)
	}
}

func TestQuotesBetweenTabsMayBeText(t *testing.T) {
	got := listing("zip\tx\n\"Hi,\" she said\t1\n\"a\tb\"\t2\n\"\t3", table.TSV)
	if want := `"\"Hi,\" she said" 1` + "\n" + `"a\tb" 2` + "\n" + `"\"" 3`; got != want {
		t.Error(got)
	}
}

func TestAQuoteInATSVJoinsNoRowsUnnoticed(t *testing.T) {
	for rest, want := range map[string]string{
		"b\t2\nc\t3\n":        `"\"a" 1|"b" 2|"c" 3`,
		"b\t2\n\"c\"\tx\n":    `"\"a" 1|"b" 2|4: column "x"`,
		"b\t2\nc 6 ft\"\t3\n": "stop: line 2: a quote that closes on a later line",
	} {
		got := listing("zip\tx\n\"a\t1\n"+rest, table.TSV)
		if !strings.HasPrefix(strings.ReplaceAll(got, "\n", "|"), want) {
			t.Errorf("%q gives %s", rest, got)
		}
	}
}

func TestAHeaderIsToldFromATitleAndFromARow(t *testing.T) {
	for content, want := range map[string]string{
		"text\nHome | 2019\nAbout | 2020\n": "[text] 2",
		"body\nHome | 2019\nAbout | 2020\n": "[body] 2",
		"body\na;b\nc;d\ne;f\n":             "[body] 3",
		"Notes\nid;body\n1;a\n2;b\n":        "[id body] 2",
		"0,1,2\n0.5,1.0,2.0\n":              "[0 1 2] 1",
		"0.0,1.0,2.0\n0.5,1.0,2.0\n":        "[0 1 2] 2",
		"0,1,2\n3,4,5\n":                    "line 1 counts from 0",
	} {
		r, err := table.NewReader(strings.NewReader(content), table.CSV, "text")
		if err != nil {
			wantFailure(t, err, want)
			continue
		}
		var names []string
		for _, c := range r.Columns() {
			names = append(names, c.Name)
		}
		if got := fmt.Sprint(names, must(r.Read(9)).Len()); got != want {
			t.Errorf("%q gives %s", content, got)
		}
	}
}

func TestABlankLineInASingleColumnIsABadRow(t *testing.T) {
	rows := allRows("text\na\n\n\"\"\nb\n\n", table.CSV, "text")
	texts := must(weft.ToSlice[string](must(rows.Tensor(weft.String, 1, "text"))))
	if !slices.Equal(texts, []string{"a", "", "", "b"}) || rows.Line(1) != 3 || rows.Err(2) != nil {
		t.Errorf("got %q", texts)
	}
	wantFailure(t, rows.Err(1), "blank")
}

// endless repeats a text.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), len(p)/len(e))), nil
}

func TestAnOpenQuoteEndsTheTableAfterTheRowsBeforeIt(t *testing.T) {
	got := listing("zip,x\na,1\n\"b,2\nc,3\n", table.CSV)
	if !strings.HasPrefix(got, "\"a\" 1\nstop: line 3: a quote") {
		t.Error(got)
	}
	r := must(table.NewReader(io.MultiReader(strings.NewReader("zip,x\n\""), endless("b")), table.CSV, "zip"))
	_, err := r.Read(1)
	wantFailure(t, err, "line 2: the row is longer than 16 MiB")
}

func TestATableWithoutAHeaderHasNumberedColumns(t *testing.T) {
	got := must(table.NewReader(strings.NewReader("1,a,\n2,b,\nx,c,3\n"), table.CSV)).Columns()
	want := []table.Column{{Name: "0", Numeric: true}, {Name: "1"}, {Name: "2", Numeric: true}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
