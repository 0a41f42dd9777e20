package op_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/cases"
	"github.com/weft/weft/internal/onnx/load"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/internal/onnx/save"
	"github.com/weft/weft/internal/op"
)

// unsaved are the ops that cannot always be written as ONNX, with a phrase of the reason that they give.
var unsaved = map[string]string{
	"nextafter": "no operator", "running_prod": "no operator", "cumulative_prod": "no operator",
	"repeat": "depend on the data", "complex": "complex numbers", "as_complex": "complex numbers",
}

// sizedToSave are the ops that may need known sizes to be written.
var sizedToSave = strings.Fields(`argmax_pool attention diagonal dropout extend group_norm norm_pool
	pad repeat roll trace unique_all unique_counts unique_inverse unique_values`)

// selecting are the ops of which the data may decide the shape.
var selecting = strings.Fields(`arange argwhere assign_subscript broadcast_to_sizes flatnonzero nonzero
	reshape_to_sizes slice_between subscript unique_all unique_counts unique_inverse unique_values`)

// saver checks that functions compute the same once they are saved and loaded. If
// WEFT_PYTHON names a Python with onnx and onnxruntime, that checks the files too.
type saver struct{ folder string }

func newSaver(t *testing.T) saver {
	python := os.Getenv("WEFT_PYTHON")
	if python == "" {
		t.Log("WEFT_PYTHON is not set, so ONNX Runtime does not check the files")
		return saver{}
	}
	s := saver{t.TempDir()}
	t.Cleanup(func() {
		if report, err := exec.Command(python, "testdata/check_saved.py", s.folder).CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, report)
		}
	})
	return s
}

// check returns the error if the function cannot be saved.
func (s saver) check(t *testing.T, label string, f func([]*value) []*value, in []*value,
	typeOf func(*graph.Trace, *value) graph.Type) error {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%s: %v", label, err)
		}
	}
	g, err := record(f, in, typeOf)
	must(err)
	want, files := f(in), map[string][]byte{}
	for i := range g.Outputs {
		g.Outputs[i].Name = fmt.Sprint("y", i)
	}
	model, err := save.Model(g)
	if err != nil {
		return err
	}
	files["model.onnx"] = model.Encode()
	model, err = pb.DecodeModel(files["model.onnx"])
	must(err)
	loaded, refusals, err := load.Load(model, load.Config{})
	if must(err); refusals != nil {
		t.Fatalf("%s: %v", label, refusals)
	}
	got, err := loaded.Call(nil, in)
	must(err)
	for i, y := range want {
		tolerance := map[bool]float64{true: 4e-3, false: 1e-5}[y.DType().IsHalf()]
		within := cases.Tolerance{Relative: tolerance, Absolute: tolerance}
		if err := within.Compare(g.Outputs[i].Name, got[i], y); err != nil {
			t.Errorf("%s: %v", label, err)
		}
	}
	if s.folder == "" {
		return nil
	}
	ports := slices.Concat(g.Inputs, g.Outputs)
	folder := filepath.Join(s.folder, strings.ReplaceAll(t.Name(), "/", " ")+" "+label)
	for i, v := range slices.Concat(in, want) {
		a, err := v.Dense()
		must(err)
		files[ports[i].Name+".pb"] = pb.FromArray("", a).Encode()
	}
	must(os.Mkdir(folder, 0o755))
	for name, file := range files {
		must(os.WriteFile(filepath.Join(folder, name), file, 0o644))
	}
	return nil
}

// retyped returns the inputs with their floats in another type.
func retyped(in []*value, t dtype.Type) []*value {
	in = slices.Clone(in)
	for i, v := range in {
		if v.DType().IsFloat() {
			in[i] = op.Cast.Of(v, t)
		}
	}
	return in
}

func TestEveryOpIsSavedAsONNXOrListedAsRefused(t *testing.T) {
	s, refused := newSaver(t), map[string]bool{}
	eachSample(t, func(t *testing.T, o *graph.Op, args arguments) {
		f := func(in []*value) []*value { return o.All(args.with(in)...) }
		if in := args.inputs(); slices.ContainsFunc(in, (*value).IsComplex) {
			if err := s.check(t, "complex", f, in, knownType); !errors.Is(err, fault.Unsupported) {
				t.Errorf("saving an op on complex numbers gave %v", err)
			}
			return
		}
		judge := func(err error, symbolic bool) {
			t.Helper()
			excused := symbolic && slices.Contains(sizedToSave, o.Name) && errors.Is(err, fault.Shape) ||
				unsaved[o.Name] != "" && strings.Contains(fmt.Sprint(err), unsaved[o.Name])
			refused[o.Name] = refused[o.Name] || err != nil
			if err != nil && (!excused || !errors.Is(err, fault.Unsupported)) {
				t.Error(err)
			}
		}
		for _, typ := range []dtype.Type{
			dtype.Float32, dtype.Float64, dtype.Float16, dtype.Int8, dtype.Uint64, dtype.Bool,
		} {
			if typ == dtype.Bool && o == &op.SearchSorted {
				continue // As bools, the sample is not sorted.
			}
			if in := retyped(args.inputs(), typ); graph.FirstError(f(in)) == nil { // Not every op takes every type.
				judge(s.check(t, typ.String(), f, in, knownType), false)
			}
		}
		if in := retyped(args.inputs(), dtype.Float32); o != &op.Unstack && graph.FirstError(f(in)) == nil {
			judge(s.check(t, "symbolic", f, in, symbolicType), true)
		}
	})
	for name, was := range refused {
		if !was && (unsaved[name] != "" || slices.Contains(sizedToSave, name)) {
			t.Errorf("%s is listed as refused, and is saved", name)
		}
	}
}

func TestGradientsAreSavedAsONNXForKnownSizes(t *testing.T) {
	s := newSaver(t)
	eachSample(t, func(t *testing.T, o *graph.Op, args arguments) {
		f := sineSum(o, args)
		if in := args.inputs(); len(in) > 0 && unsaved[o.Name] == "" && !slices.ContainsFunc(in, (*value).IsComplex) {
			// The gradient through a selection by data has steps that no sizes determine.
			err := s.check(t, "float64", func(in []*value) []*value { return gradient(f, in) }, in, knownType)
			if err != nil && (!slices.Contains(selecting, o.Name) || !errors.Is(err, fault.Unsupported)) {
				t.Error(err)
			}
		}
	})
}

func TestSavedOpsKeepTheirMeaningAtTheEdges(t *testing.T) {
	s, inf := newSaver(t), float32(math.Inf(1))
	edges := of([]float32{
		-inf, -1e10, -300.5, -7, -2.5, -1e-6, float32(math.Copysign(0, -1)),
		0, 1e-6, 1, 2, 7.5, 200, 3e9, inf, float32(math.NaN()),
	})
	whole, counts := of([]int64{math.MinInt64 + 1, -7, -2, 1, 2, 7, 1<<60 + 1}), of([]int64{-1, 0, 3, 63, 64})
	column := func(v *value) *value { return op.ExpandDims.Of(v, 1) }
	lines := of([][]float32{
		{1, float32(math.NaN()), inf, 1}, {inf, 3, -inf, 3}, {float32(math.NaN()), 2, float32(math.NaN()), 0},
	})
	cases := map[string][]arguments{
		"trunc sign signbit isinf isfinite log1p expm1 softplus round relu": {{edges}},
		"maximum minimum divide_no_nan logaddexp hypot atan2 not_equal":     {{edges, column(edges)}},
		"floor_divide remainder fmod trunc_divide": {
			{whole, column(whole)}, {op.Narrow(edges, 0, 2, 13), column(of([]float32{-2, 0, 0.75}))},
		},
		"bitwise_left_shift bitwise_right_shift": {
			{whole, column(counts)}, {op.As(whole, dtype.Int8), column(op.As(counts, dtype.Int8))},
		},
		"max min argmax argmin sort argsort": {{lines, 1}},
		"top_k":                              {{lines, 3}},
	}
	for _, to := range dtype.Integers.Types() {
		cases["astype"] = append(cases["astype"], arguments{edges, to})
	}
	for names, list := range cases {
		for name := range strings.FieldsSeq(names) {
			o, _ := op.Lookup(name)
			for i, args := range list {
				f := func(in []*value) []*value { return o.All(args.with(in)...) }
				if err := s.check(t, fmt.Sprint(name, i), f, args.inputs(), symbolicType); err != nil {
					t.Error(err)
				}
			}
		}
	}
}
