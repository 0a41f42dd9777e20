package cases

import (
	"errors"
	"math"
	"testing"
	"testing/fstest"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
)

func TestCompareAdmitsOnlyWhatIsWithinTolerance(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, test := range []struct {
		got, want any
		right     bool
	}{
		{111.0, 100.0, true}, {111.5, 100.0, false}, {nan, nan, true}, {nan, 1.0, false}, {1.0, nan, false},
		{inf, inf, true}, {1.0, inf, false}, {-inf, inf, false}, {101, 100, false}, {"a", "b", false},
		{float32(1), 1.0, false}, {[]float64{1}, 1.0, false},
	} {
		err := Tolerance{Relative: 0.1, Absolute: 1}.Compare("y", graph.From(test.got), graph.From(test.want))
		if (err == nil) != test.right || err != nil && !errors.Is(err, ErrWrong) {
			t.Errorf("%v against %v gives %v", test.got, test.want, err)
		}
	}
}

func TestCheckFeedsByNameOrElseByPosition(t *testing.T) {
	scalar := weft.Shaped(weft.Float64)
	g, err := weft.NewGraph(weft.Types{"a": scalar, "b": scalar}, func(in weft.Values) weft.Values {
		return weft.Values{"y": in["a"].Sub(in["b"])}
	})
	if err != nil {
		t.Fatal(err)
	}
	file := func(name string, value float64) *fstest.MapFile {
		return &fstest.MapFile{Data: pb.FromArray(name, array.Wrap([]float64{value}, nil)).Encode()}
	}
	for _, test := range []struct {
		first, second, tolerance string
		output                   *fstest.MapFile
		want                     error
	}{
		{"b", "a", "{}", file("y", -3), nil},
		{"", "", "{}", file("", 3), nil},
		{"b", "other", "{}", file("y", 3), nil},
		{"a", "b", "{}", file("y", 3.1), ErrWrong},
		{"a", "b", `{"atol": 0.2}`, file("y", 3.1), nil},
		{"a", "b", `{"atol": 0.2, "atol_by_output": {"y": 0.01}}`, file("y", 3.1), ErrWrong},
		{"a", "b", "{}", nil, fault.Format},
	} {
		files := fstest.MapFS{
			"data.json":                  {Data: []byte(test.tolerance)},
			"test_data_set_0/input_0.pb": file(test.first, 5),
			"test_data_set_0/input_1.pb": file(test.second, 2),
		}
		if test.output != nil {
			files["test_data_set_0/output_0.pb"] = test.output
		}
		c, err := Open(files, ".")
		if err == nil {
			err = c.Check(t.Context(), g)
		}
		if !errors.Is(err, test.want) {
			t.Errorf("%v gives %v", test, err)
		}
	}
}
