package score_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/testing/spy"
	"github.com/weft/weft/internal/testing/toy"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/pipeline"
	"github.com/weft/weft/score"
	"github.com/weft/weft/table"
	"github.com/weft/weft/tensorio"
	"github.com/weft/weft/wefttest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func modelOf(t *testing.T, types weft.Types, fn func(weft.Values) weft.Values) *score.Model {
	return must(score.New(t.Context(), &pipeline.Model{Graph: must(weft.NewGraph(types, fn))}))
}

// digits makes a number of a row's elements, so that the result shows which columns it had, in which order.
func digits(t *testing.T, sizes ...any) *score.Model {
	return modelOf(t, weft.Types{"x": weft.Shaped(weft.Int64, sizes...)}, func(in weft.Values) weft.Values {
		return weft.Values{"y": weft.PolyVal(in["x"].Reshape(-1), 10).Cast(weft.Int64)}
	})
}

// lookup takes a name and an index, which fails from 3 on.
func lookup(t *testing.T) *score.Model {
	types := weft.Types{"name": weft.Shaped(weft.String, "n", 1), "i": weft.Shaped(weft.Int64, "n")}
	return modelOf(t, types, func(in weft.Values) weft.Values {
		return weft.Values{"echo": in["name"], "y": weft.From([][]float32{{0, 1}, {2, 3}, {4, 5}}).Take(in["i"], 0)}
	})
}

func run(ctx context.Context, job *score.Job, tables ...io.Reader) error {
	for _, r := range tables {
		rows, err := job.Open(r, table.CSV)
		if err == nil {
			err = job.Score(ctx, rows)
		}
		if err != nil {
			return err
		}
	}
	return job.Close(ctx)
}

// scored returns the output for some tables, or else the error.
func scored(t *testing.T, m *score.Model, config score.Config, tables ...string) string {
	var out strings.Builder
	var readers []io.Reader
	for _, content := range tables {
		readers = append(readers, strings.NewReader(content))
	}
	if err := run(t.Context(), m.NewJob(&out, table.CSV, config), readers...); err != nil {
		return err.Error()
	}
	return out.String()
}

func keep(columns ...string) score.Config { return score.Config{Keep: columns} }

func TestColumnsFeedInputsByNameAndInTheirType(t *testing.T) {
	got := scored(t, lookup(t), keep("ID", "i", "id"), "I,id,name\n2,007,01234\n0,b,NA\n", "name,I,id\nc,1,\n")
	if want := "ID,i,echo,y[0],y[1]\n007,2,01234,4.0,5.0\nb,0,NA,0.0,1.0\n\"\",1,c,2.0,3.0\n"; got != want {
		t.Error(got)
	}
}

func TestNumbersFillAMatrixOnlyWhereTheyFit(t *testing.T) {
	three, open, fixed := digits(t, "n", 3), digits(t, "n", -1), digits(t, 1, 2, 2)
	for _, c := range []struct {
		model  *score.Model
		config score.Config
		tables []string
		want   string
	}{
		{three, keep(), []string{"a,b,c\n1,2,3\n", "c,z,a,b\n6,0,4,5\n"}, "y\n123\n456\n"},
		{three, keep(), []string{"X,Y,Z\n1,2,3\n"}, "y\n123\n"},
		{three, keep(), []string{"1,2,3\n4,5,6\n"}, "y\n123\n456\n"},
		{three, keep("id"), []string{",a,id,note,b,c\n0,1,9,hi,2,3\n"}, "id,y\n9,123\n"},
		{three, keep("a", "b", "c"), []string{"a,b,c\n1,2,3\n"}, "a,b,c,y\n1,2,3,123\n"},
		{three, keep("y"), []string{"x[2],y,x[0],z,x[1]\n3,0,1,0,2\n"}, "y,predicted_y\n0,123\n"},
		{three, score.Config{Feeds: map[string][]string{"x": {"c", "a", "a"}}}, []string{"a,b,c\n1,2,3\n"}, "y\n311\n"},
		{open, keep(), []string{"a,b\n1,2\n"}, "y\n12\n"},
		{fixed, keep(), []string{"a,b,c,d\n1,2,3,4\n5,6,7,8\n"}, "y\n1234\n5678\n"},
		{three, keep("id"), []string{"id,a,b,c\n"}, "id,y\n"},
		{open, keep(), []string{"a,b\n"}, "y\n"},
	} {
		if got := scored(t, c.model, c.config, c.tables...); got != c.want {
			t.Errorf("%q gives %q", c.tables, got)
		}
	}
	for want, got := range map[string]string{
		`do not fit it: ["id" "a" "b" "c"]`: scored(t, three, keep(), "id,a,b,c\n9,1,2,3\n"),
		`do not fit it: ["a" "b"]`:          scored(t, three, keep("id"), "id,a,b\n9,1,2\n"),
		`there is no column "c"`:            scored(t, three, keep(), "a,b,c\n1,2,3\n", "a,b,d\n1,2,3\n"),
		`there is no column "key"`:          scored(t, three, keep("key"), "a,b,c\n1,2,3\n"),
		`its heading is repeated`:           scored(t, lookup(t), keep(), "i,name,i\n1,a,1\n"),
		`needs the columns ["i"]`:           scored(t, lookup(t), keep(), "name,j\na,1\n"),
		`no input "z"`: scored(t, three, score.Config{Feeds: map[string][]string{"z": {"a"}}},
			"a,b,c\n1,2,3\n"),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAModelThatMixesRowsGetsEachAlone(t *testing.T) {
	m := modelOf(t, weft.Types{"x": weft.Shaped(weft.Int64, "n", 1)}, func(in weft.Values) weft.Values {
		return weft.Values{"y": in["x"].Add(in["x"].Max()).Add(in["x"].Dim(0))}
	})
	if got := scored(t, m, keep(), "x\n1\n20\n300\n"); got != "y\n3\n41\n601\n" {
		t.Error(got)
	}
}

func TestEachRowComesOutOnceAndInOrderAsAResultOrAsAReject(t *testing.T) {
	var in, want, wantRejects, rejects strings.Builder
	in.WriteString("name,i\n")
	want.WriteString("echo,y[0],y[1]\n")
	for n := range 30_000 {
		switch i := n % 3; {
		case n%7919 == 0:
			fmt.Fprintf(&in, "r%d,3\n", n)
			fmt.Fprintf(&wantRejects, "%d r%d,3 true\n", n+2, n)
		case n%5003 == 1:
			fmt.Fprintf(&in, "r%d,one\n", n)
			fmt.Fprintf(&wantRejects, "%d r%d,one false\n", n+2, n)
		default:
			fmt.Fprintf(&in, "r%d,%d\n", n, i)
			fmt.Fprintf(&want, "r%d,%d.0,%d.0\n", n, 2*i, 2*i+1)
		}
	}
	written := 0
	config := score.Config{
		Progress: func(rows int, _ float64) { written += rows },
		Reject: func(row score.BadRow) error {
			_, err := fmt.Fprintln(&rejects, row.Line, row.Text, errors.Is(row.Err, weft.ErrIndex))
			return err
		},
	}
	if got := scored(t, lookup(t), config, in.String()); got != want.String() || written != strings.Count(got, "\n")-1 {
		t.Errorf("%d rows are reported of an output that differs or has others: %.200s", written, got)
	}
	if rejects.String() != wantRejects.String() {
		t.Error(rejects.String())
	}
}

func TestTheFirstBadRowStopsTheJob(t *testing.T) {
	good := strings.Repeat("a,1\n", 20_000)
	got := scored(t, lookup(t), keep(), "name,i\n"+good+"a,\n"+good+"a,x\n"+good+"\"a\n,")
	if got != `line 20002: column "i": the value is missing, and int64 has no NaN` {
		t.Errorf("%.200s", got)
	}
}

func TestAnOutputWhoseSizeChangesIsABadRow(t *testing.T) {
	m := modelOf(t, weft.Types{"x": weft.Shaped(weft.Int64, "n", 2)}, func(in weft.Values) weft.Values {
		return weft.Values{"y": in["x"].Slice(weft.Pick(in["x"].Greater(0)))}
	})
	if got := scored(t, m, keep(), "a,b\n0,5\n6,0\n0,7\n"); got != "y\n5\n6\n7\n" {
		t.Error(got)
	}
	got := scored(t, m, keep(), "a,b\n0,5\n6,0\n8,7\n")
	if !strings.HasPrefix(got, `line 4: output "y" has 2 elements`) {
		t.Error(got)
	}
}

func TestATextThatIsCloseToACategoryIsScoredAsItIsAndNamedOnce(t *testing.T) {
	texts := &pb.Type{Tensor: &pb.TensorType{Element: pb.DataTypeOf(dtype.String)}}
	opsets := []*pb.Opset{{Version: 17}, {Domain: "ai.onnx.ml", Version: 1}}
	file := &pb.Model{IRVersion: 8, Opsets: opsets, Graph: &pb.Graph{
		Inputs: []*pb.ValueInfo{{Name: "x", Type: texts}}, Outputs: []*pb.ValueInfo{{Name: "y"}},
		Nodes: []*pb.Node{
			{OpType: "Identity", Inputs: []string{"x"}, Outputs: []string{"same"}},
			{
				OpType: "OneHotEncoder", Domain: "ai.onnx.ml", Inputs: []string{"same"}, Outputs: []string{"y"},
				Attributes: []*pb.Attribute{{Name: "cats_strings", Kind: pb.KindTexts, Texts: []string{"01234", "Né"}}},
			},
		},
	}}
	m := must(score.New(t.Context(), &pipeline.Model{Graph: must(onnx.LoadBytes(file.Encode()))}))
	for text, named := range map[string]bool{
		"1234": true, "01234.0": true, "NÉ.": true, "Ne\u0301": true, "12340": false,
	} {
		var warnings []string
		config := score.Config{Warn: func(message string) { warnings = append(warnings, message) }}
		got := scored(t, m, config, "x\n"+text+"\nNé\n"+text+"\n")
		want := fmt.Sprintf(`line 2: input "x" takes %+q for`, text)
		if got != "y[0],y[1]\n0.0,0.0\n0.0,1.0\n0.0,0.0\n" || len(warnings) > 1 ||
			named != strings.HasPrefix(strings.Join(warnings, ""), want) {
			t.Errorf("%q gives %q and %q", text, got, warnings)
		}
	}
}

func TestBlankRowsAtTheEndAreNamed(t *testing.T) {
	warning := ""
	config := score.Config{Warn: func(message string) { warning += message }}
	got := scored(t, digits(t, "n", 2), config, "a,b\n1,2\n,\n\n,\n")
	if got != "y\n12\n" || warning != "blank rows at the end have been passed over: 2" {
		t.Errorf("got %q and %q", got, warning)
	}
}

// endless repeats a row.
type endless struct{}

func (endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat("abcde,1\n", len(p)/8)), nil
}

func TestMemoryIsFlatAndAJobCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var live []int
	total := 0
	config := score.Config{Progress: func(rows int, _ float64) {
		if total += rows; total > 50_000+len(live)*1_000_000 {
			live = append(live, spy.LiveBytes())
		}
		if len(live) == 2 {
			cancel()
		}
	}}
	err := run(ctx, lookup(t).NewJob(io.Discard, table.CSV, config),
		io.MultiReader(strings.NewReader("name,i\n"), endless{}))
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	// The text alone would be 8 MB, and each core may have a few thousand rows more or less in hand.
	if grown := live[1] - live[0]; grown > 4<<20+runtime.GOMAXPROCS(0)<<21 {
		t.Errorf("a million rows have added %d bytes", grown)
	}
}

func TestAColumnOfTextsFeedsAPipeline(t *testing.T) {
	open := func(model func(weft.Values) weft.Values, files toy.Files) *score.Model {
		dir := t.TempDir()
		must(0, toy.Write(dir, toy.Tokens("input_ids", "attention_mask"), model, files))
		return must(score.New(t.Context(), must(pipeline.Open(t.Context(), dir))))
	}
	got := scored(t, open(toy.Encoder, nil), keep("id"), "id,title\n1,a\n2,\"\"\n")
	vectors := must(tensorio.Read(strings.NewReader(got), tensorio.CSV))[tensorio.Unnamed]
	// The means of the ids and of the positions are 3 and 1, and 2.5 and 0.5.
	a, b := math.Hypot(3, 1), math.Hypot(2.5, 0.5)
	wefttest.Equal(t, vectors, [][]float64{{1, 3 / a, 1 / a}, {2, 2.5 / b, 0.5 / b}}, wefttest.Absolute(1e-6))

	labelled := toy.Files{"config.json": `{"id2label": {"0": "yes", "1": "no"}, "problem_type": "regression"}`}
	got = scored(t, open(toy.Counter(4, 5), labelled), keep(), "note,text\nb,a a b\na,b\n")
	if got != "label,score[no],score[yes]\nyes,1.0,2.0\nno,1.0,0.0\n" {
		t.Error(got)
	}

	got = scored(t, open(toy.Counter(4), nil), keep(), "text,query\nb,c\na,c\nb,a\n")
	if got != "score\n0.5\n0.7310586\n0.7310586\n" { // The sigmoids of 0 and 1.
		t.Error(got)
	}
}

func TestRowsOfAPublishedModelHaveTheirExpectedScoresAndLabels(t *testing.T) {
	cases := os.Getenv("WEFT_CASES")
	if cases == "" {
		t.Skip("WEFT_CASES does not name the folder of conformance data")
	}
	rows := string(must(os.ReadFile(filepath.Join(cases, "published", "rows.csv"))))
	open := func(name string) *score.Model {
		return must(score.New(t.Context(), must(pipeline.Open(t.Context(), filepath.Join(cases, "published", name)))))
	}
	expected := func(i int) *weft.Tensor {
		name := fmt.Sprintf("published/xgboost-columns/test_data_set_0/output_%d.pb", i)
		return must(tensorio.LoadTensor(filepath.Join(cases, name))).Cast(weft.Float64)
	}
	got := must(tensorio.Read(strings.NewReader(scored(t, open("xgboost-columns"), keep(), rows)), tensorio.CSV))
	wefttest.Equal(t, got[tensorio.Unnamed], weft.Concat(1, expected(0).ExpandDims(1), expected(1)),
		wefttest.Absolute(1e-5))
	const header = "output_label,output_probability[churn],output_probability[stay]\n"
	if got := scored(t, open("logreg-columns"), keep(), rows); !strings.HasPrefix(got, header) {
		t.Errorf("%.200s", got)
	}
}
