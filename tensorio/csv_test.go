package tensorio_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weft/weft"
	"github.com/weft/weft/tensorio"
)

// spreadsheets are one table, saved in different ways.
var spreadsheets = []string{
	"1.5,-2\n3.25,4\n",
	"1.5,-2\n3.25,4",
	"\ufeff1.5,-2\r\n3.25,4\r\n",
	"1.5,-2\r3.25,4\r",
	"a,b\n1.5,-2\n3.25,4\n",
	"# a,b\n1.500000e+00,-2.0e+00\n3.25,+4\n",
	"H\xf6he,b\n1.5,-2\n3.25,4\n",
	"Report\n\na,b\n1.5,-2\n3.25,4\n",
	"Report,\n,\n1.5,-2\n3.25,4\n",
	"Report, final;\na;b\n1,5;-2\n3,25;4\n",
	"1,5;-2,0\n3,25;4,0\n",
	"sep=;\n1.5;-2\n3.25;4\n",
	"a\tb\n1.5\t-2\n3.25\t4\n",
	"a|b\n1.5|-2\n3.25|4\n",
	"\n1.5,-2\n\n,\n  \n3.25,4\n,\n\n",
	" 1.5 , \"-2\"\n\u00a03.25,\t4 \n",
	"\"a, b\",\"c\nd\"\n\"1,5\",\"-2\"\n\"3,25\",\"4\"\n",
	",a,b,\n,1.5,-2,\n,3.25,4,\n",
	must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a\tb\r\n1.5\t-2\r\n3.25\t4\r\n")),
}

func TestSpreadsheetsGiveTheCleanResult(t *testing.T) {
	for _, file := range spreadsheets {
		checkRead(t, tensorio.CSV, file, "float64[2 2] [1.5 -2 3.25 4]")
	}
}

func TestCSVCellsAndColumns(t *testing.T) {
	const people = "Staff,,\nname,Age,2024\nAda,36,1.5\n\"Li, B\",,2.5\n"
	for _, c := range []struct{ file, key, want string }{
		{"1,,3\n,5,NA\n", "", "float64[2 3] [1 NaN 3 NaN 5 NaN]"},
		{"1\t\t3\n\t5\t6\n", "", "float64[2 3] [1 NaN 3 NaN 5 6]"},
		{",1\n,2\n", "", "float64[2 2] [NaN 1 NaN 2]"},
		{"a,b\n1,\n2,\n", "", "float64[2 2] [1 NaN 2 NaN]"},
		{"9007199254740993\n-1\n", "", "int64[2 1] [9007199254740993 -1]"},
		{"TRUE,False\n", "", "bool[1 2] [true false]"},
		{"1.234,5.678\n", "", "float64[1 2] [1.234 5.678]"},
		{"1,234;5,678\n", "", "float64[1 2] [1.234 5.678]"},
		{"a,b\nc,d\n", "", "string[2 2] [a b c d]"},
		{"a,b\n", "b", "b=float64[0] []"},
		{"0,1\n2,3\n", "1", "1=int64[2] [1 3]"},
		{"Ada,1,2\nBo,3,4\n", "1", "1=int64[2] [1 3]"},
		{"1,2,\n", "", "float64[1 3] [1 2 NaN]"},
		{",a\n0,5\n1,6\n", "a", "a=int64[2] [5 6]"},
		{people, "name", "name=string[2] [Ada Li, B]"},
		{people, "age", "age=float64[2] [36 NaN]"},
		{people, "2024", "2024=float64[2] [1.5 2.5]"},
	} {
		checkRead(t, tensorio.CSV, c.file, c.want, tensorio.Select(c.key))
	}
	checkRead(t, tensorio.CSV, "zip\n01234\n", "zip=string[1] [01234]",
		tensorio.Select("zip"), tensorio.ParseAs(weft.String))
	checkRefusal(t, tensorio.CSV, "1,2\n3,300\n", weft.ErrDType, `line 2, column 1: "300" does not fit uint8`,
		tensorio.ParseAs(weft.Uint8))
	checkRefusal(t, tensorio.CSV, "1,2\n,4\n", weft.ErrDType, "line 2, column 0: the cell is empty",
		tensorio.ParseAs(weft.Uint8))
}

func TestDoubtfulCSVIsRefusedWithItsLine(t *testing.T) {
	for _, c := range []struct{ file, key, words string }{
		{"1,2,3\n4,5\n", "", "line 2: the number of cells is 2"},
		{"a,b\n1,5,2,5\n", "", "line 2: the number of cells is 4"},
		{"a,b\n1,2\n3,x\n", "", `line 3, column "b": "x" is not a number`},
		{"1,x\n3,4\n", "", "line 1 mixes numbers"},
		{"a,b\nm,\n1,2\n", "b", `line 2 has "m" above numbers`},
		{"Ada,,\nBo,3,4\n", "1", "line 2"},
		{"1,2,\n3,4,\n", "", "stray separator"},
		{"#DIV/0!\n1\n", "", "line 1"},
		{"a,b\n1,2\na,b\n3,4\n", "b", "line 3"},
		{"a,b\nx,1\ny,2\nTotal,3\n", "b", "line 4"},
		{"a,b\n1,2\nSource: us,\n", "b", "line 3"},
		{"a,b\n1,\"1,234\"\n", "", "line 2, column \"b\": \"1,234\" may have"},
		{"a;b\n1;1.234\n", "", "thousands"},
		{"a;b\n1,5;1.234\n", "b", "thousands"},
		{"1,5;2.5\n", "", "one decimal mark"},
		{"a\n$5\n$6\n", "a", "line 2, column \"a\": \"$5\" is not a plain number"},
		{"a\n5%\n", "a", "not a plain number"},
		{"1.5 2.5\n3.5 -4.5\n", "", "not a plain number"},
		{"1\n0x10\n", "", "line 2"},
		{"x\n1,5\n2,25\n", "", "line 2: \"1,5\" may be two numbers"},
		{"x\n1\n\n2\n", "", "line 3 is blank"},
		{",a\n0,5\n1,6\n", "", "row labels"},
		{",0,1\n0,5,6\n", "", "row labels"},
		{"a,b\n", "", "no rows"},
		{",\n\n", "", "no rows"},
		{"1,2\n\"3,4\n", "", "line 2"},
		{"a\nZo\xeb\n", "a", "line 2, column \"a\": \"Zo\\xeb\" is not UTF-8"},
		{"PK\x03\x04\x00", "", "not UTF-8 text"},
	} {
		checkRefusal(t, tensorio.CSV, c.file, weft.ErrFormat, c.words, tensorio.Select(c.key))
	}
	checkRefusal(t, tensorio.CSV, "a,b\n1,2\n", weft.ErrArgument, `line 1 are "a", "b"`, tensorio.Select("c"))
	checkRefusal(t, tensorio.CSV, "a,a\n1,2\n", weft.ErrArgument, "both headed", tensorio.Select("a"))
	checkRefusal(t, tensorio.CSV, "1,2\n", weft.ErrArgument, "0 to 1", tensorio.Select("2"))
}

func TestCSVTypeComesFromEveryRow(t *testing.T) {
	values := must(tensorio.Read(strings.NewReader(strings.Repeat("1,2\n", 5000)+"3,0.5\n"),
		tensorio.CSV, tensorio.Select("1")))
	if got := must(weft.ToSlice[float64](values["1"])); len(got) != 5001 || got[5000] != 0.5 {
		t.Errorf("got %d values, ending in %v", len(got), got[len(got)-1])
	}
}

func TestCSVTextIsNeverAFormula(t *testing.T) {
	values := weft.Values{
		"=x": weft.From([]string{"=1+1", " @a", "-2", "a;=b", "plain"}),
		"7":  weft.From([]int{-1, 2, 3, 4, 5}),
		"m":  weft.Zeros(weft.Float32, 5, 2),
	}
	const want = `7[0],'=x,m[0],m[1]
-1,'=1+1,0.0,0.0
2,"' @a",0.0,0.0
3,'-2,0.0,0.0
4,"a;=b",0.0,0.0
5,plain,0.0,0.0
`
	if got := encode(tensorio.CSV, values); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestColumnsHaveNamesAndTypesOfTheirOwn(t *testing.T) {
	for file, want := range map[string]string{
		"Staff\n\nname;ok;n;x\nAda;true;1;1,5\nNA;false;2;\n": "n=int64[2] [1 2]; name=string[2] [Ada NA]; " +
			"ok=bool[2] [true false]; x=float64[2] [1.5 NaN]",
		"a,b\nc,d\n":                      "a=string[1] [c]; b=string[1] [d]",
		"a,b\n":                           "a=float64[0] []; b=float64[0] []",
		"1,Ada\n2,Bo\n":                   "0=int64[2] [1 2]; 1=string[2] [Ada Bo]",
		"Ada,1990\nBo,1985\n":             "0=string[2] [Ada Bo]; 1=int64[2] [1990 1985]",
		"land,1990\nChad,6\n":             "1990=int64[1] [6]; land=string[1] [Chad]",
		",a,,a\n0,5,,6\n":                 "[0]=int64[1] [0]; a[1]=int64[1] [5]; a[3]=int64[1] [6]",
		"id\n7\n007\n":                    "id=string[2] [7 007]",
		"id\n0\n-9223372036854775808\n":   "id=int64[2] [0 -9223372036854775808]",
		"id\n9223372036854775808\n":       "id=string[1] [9223372036854775808]",
		"id\n9007199254740993\nNA\n":      "id=string[2] [9007199254740993 NA]",
		"x\n0.5\n100000000000000000000\n": "x=float64[2] [0.5 1e+20]",
		"a,b\n$5,1\n6,x\n":                "a=string[2] [$5 6]; b=string[2] [1 x]",
		"a\n\"1,234\"\n2\n":               "a=string[2] [1,234 2]",
	} {
		checkRead(t, tensorio.CSV, file, want, tensorio.Columns())
	}
	const file = "id,n\n007,1\n"
	checkRead(t, tensorio.CSV, file, "ID=string[1] [007]", tensorio.Columns(), tensorio.Select("ID"))
	checkRead(t, tensorio.CSV, file, "id=uint8[1] [7]; n=int64[1] [1]",
		tensorio.Columns(), tensorio.ParseAs(weft.Uint8, "id"))
	checkRefusal(t, tensorio.CSV, "a\n1\nx\n", weft.ErrFormat, `line 3, column "a": "x" is not a number`,
		tensorio.Columns(), tensorio.ParseAs(weft.Float32))
}

func TestColumnsAreReadFromAStreamWithinTheMemoryLimit(t *testing.T) {
	// Each column fits by itself, and all of them do not.
	const rows, columns = 20_000, 10
	stream := func() io.Reader {
		return io.MultiReader(strings.NewReader(strings.Repeat(strings.Repeat("1,", columns-1)+"2\n", rows)))
	}
	values := must(tensorio.Read(stream(), tensorio.CSV, tensorio.Columns()))
	if got := must(weft.Item[int64](values["9"].Sum())); len(values) != columns || got != 2*rows {
		t.Errorf("got %d columns, and a sum of %d", len(values), got)
	}
	usual := weft.From(0).Device()
	if err := weft.SetDefaultDevice(must(weft.OpenDevice("cpu", weft.MemoryLimit(1<<20)))); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = weft.SetDefaultDevice(usual) }) // It has been the default before.
	if _, err := tensorio.Read(stream(), tensorio.CSV, tensorio.Columns()); !errors.Is(err, weft.ErrLimit) {
		t.Errorf("got %v, want a refusal", err)
	}
}
