package syntax

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/weft/weft/internal/base/fault"
)

var printed = [][2]string{
	{"-2^2", "(-2 ^ 2)"},
	{"-a^b^c", "((-a) ^ (b ^ c))"},
	{"2*7%4 - 1e-7", "(((2 * 7) % 4) - 1e-07)"},
	{"a||b&&!c<d+1 in[1,-2,'x']", `(a || (b && (((!c) < (d + 1)) in [1, -2, "x"])))`},
	{"-t{k:'a b',x:(i+1)}[0]{c}", `(-t{k:"a b",x:((i + 1))}[0]{c})`},
	{"tensor<float>(y[2],x[1])(x) + range<int8>(x[2])", "(tensor<float>(x[1],y[2])(x) + range<int8>(x[2]))"},
	{"tensor(k{},l{}):{a:{b:1+n}}", "tensor(k{},l{}):{{k:a,l:b}:(1 + n)}"},
	{"rename(join(a,query( 'q' ),f(x,y)(x)),(x,y),(y,x))", "rename(join(a, query(q), f(x,y)(x)), (x, y), (y, x))"},
	{"switch(v){case 1:true,default:b}", "if((v == 1), 1, b)"},
	{"range < 2", "(range < 2)"},
}

func TestPrintingParenthesisesEveryOperator(t *testing.T) {
	for _, row := range printed {
		if e, err := Parse(row[0]); err != nil || e.String() != row[1] {
			t.Errorf("%s prints as %v, %v", row[0], e, err)
		}
	}
}

var literals = [][2]string{
	{" -2.5 ", "tensor():{{}:-2.5}"},
	{"tensor():{nan}", "tensor():{{}:nan}"},
	{"tensor(y[3],x[2]):[[1,2],[3,4],[5,6]]", "tensor(x[2],y[3]):[[1,3,5],[2,4,6]]"},
	{"tensor(x[2],y[]):[1,2,3,-inf]", "tensor(x[2],y[]):[[1,2],[3,-inf]]"},
	{"tensor(x[]):{{x:2}:1}", "tensor(x[]):[0,0,1]"},
	{"tensor(l{},k{}):{a:{b:1}}", "tensor(k{},l{}):{{k:b,l:a}:1}"},
	{"tensor(k{}):{1:1,01:2,'1':3}", `tensor(k{}):{1:3,"01":2}`},
	{"tensor<int8>(k{},x[2]):{a:01FE}", "tensor<int8>(k{},x[2]):{a:[1,-2]}"},
	{"tensor<float>(x[1]):3FC00000", "tensor<float>(x[1]):[1.5]"},
}

func TestLiteralsPrintInSortedOrder(t *testing.T) {
	for _, row := range literals {
		if c, err := ParseLiteral(row[0]); err != nil || c.String() != row[1] {
			t.Errorf("%s reads as %v, %v", row[0], c, err)
		}
	}
}

var documents = [][3]string{
	{"", `{"type":"tensor(k{})","cells":[{"address":{"k":7},"value":"-inf"}]}`, "tensor(k{}):{7:-inf}"},
	{"tensor(k{})", `{"cells":1}`, "tensor(k{}):{cells:1}"},
	{"tensor(k{},x[1])", `{"cells":[1]}`, "tensor(k{},x[1]):{cells:[1]}"},
	{"tensor(x[2])", `{"cells":[]}`, "tensor(x[2]):[0,0]"},
	{"tensor(y[1],x[2])", `[[1],[2]]`, "tensor(x[2],y[1]):[[1],[2]]"},
	{"tensor<float>(k{},x[2])", `{"blocks":{"a":"3F80BF00"}}`, "tensor<float>(k{},x[2]):{a:[1,-0.5]}"},
	{"tensor(k{},l{},x[1])", `{"blocks":[{"address":{"k":"a","l":"b"},"values":[3]}]}`,
		"tensor(k{},l{},x[1]):{{k:a,l:b,x:0}:3}"},
}

func TestJSONFormsAreRead(t *testing.T) {
	for _, row := range documents {
		if c, err := ParseJSON(row[0], []byte(row[1])); err != nil || c.String() != row[2] {
			t.Errorf("%s reads as %v, %v", row[1], c, err)
		}
	}
}

func TestMalformedTensorsAreRefusedBriefly(t *testing.T) {
	errorOf := func(_ *Cells, err error) error { return err }
	literal := func(text string) error { return errorOf(ParseLiteral(text)) }
	document := func(typ, text string) error { return errorOf(ParseJSON(typ, []byte(text))) }
	for i, c := range [][2]error{
		{literal("tensor(x[2],y[2]):[[1,2,3],[4]]"), fault.Shape},
		{literal("tensor(x[2],y[1]):[[1],2]"), fault.Shape},
		{literal("tensor(x[2],y[3]):[[1,2],[3,4],[5,6]]"), fault.Shape},
		{literal("tensor(x[2]):[1,two]"), fault.Format},
		{literal("tensor(x[2]):{{x:2}:1}"), fault.Index},
		{literal("tensor<float>():{1}"), fault.DType},
		{literal("tensor(x[],y[]):{{x:999999,y:999999}:1}"), fault.Limit},
		{literal("tensor(x[1]):" + strings.Repeat("[", 50_000)), fault.Limit},
		{document("tensor(x[1])", strings.Repeat("[", 50_000)), fault.Format},
		{document("tensor(x[1])", strings.Repeat("[", 5000)+strings.Repeat("]", 5000)), fault.Limit},
		{document("tensor(x[1])", "[1] [2]"), fault.Format},
		{document("tensor(x[1])", "[null]"), fault.Format},
		{document("", "[1]"), fault.Format},
		{document("tensor(x[1])", `{"type":"tensor(y[1])","values":[1]}`), fault.DType},
	} {
		if !errors.Is(c[0], c[1]) || len(c[0].Error()) > 200 {
			t.Errorf("case %d: got %.300v, want %v", i, c[0], c[1])
		}
	}
}

// reprints checks that whatever a parser accepts prints as text that it reads
// back as the same.
func reprints[T interface{ String() string }](parse func(string) (T, error)) func(*testing.T, string) {
	return func(t *testing.T, text string) {
		first, err := parse(text)
		if err != nil {
			return
		}
		second, err := parse(first.String())
		if !errors.Is(err, fault.Limit) && (err != nil || second.String() != first.String()) {
			t.Fatalf("%q prints as %q, which reads as %v, %v", text, first, second, err)
		}
	}
}

// large matches a size or an index that could make a valid tensor slow to print.
var large = regexp.MustCompile(`[0-9]{3}\s*[\],}"]`)

func fuzzText(f *testing.F, rows [][2]string, check func(*testing.T, string)) {
	for _, row := range rows {
		f.Add(row[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !large.MatchString(text) {
			check(t, text)
		}
	})
}

func FuzzParse(f *testing.F) { fuzzText(f, printed, reprints(Parse)) }

func FuzzParseLiteral(f *testing.F) { fuzzText(f, literals, reprints(ParseLiteral)) }

func FuzzParseType(f *testing.F) {
	f.Add("tensor<bfloat16>(y{}, x[3], z[])")
	f.Add("double")
	f.Fuzz(reprints(ParseType))
}

func FuzzParseJSON(f *testing.F) {
	for _, row := range documents {
		f.Add(row[0], row[1])
	}
	f.Fuzz(func(t *testing.T, typ, text string) {
		if large.MatchString(typ + text) {
			return
		}
		c, err := ParseJSON(typ, []byte(text))
		if err != nil {
			return
		}
		for _, form := range [][]byte{c.LongJSON(), c.ShortJSON()} {
			back, err := ParseJSON("", form)
			if err != nil || !back.Type.Equal(c.Type) || len(back.Values) != len(c.Values) {
				t.Fatalf("%s reads back as %v, %v", form, back, err)
			}
		}
	})
}
