package tensorio_test

import (
	"errors"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/optim"
	"github.com/weft/weft/tensorio"
	"github.com/weft/weft/wefttest"
)

type linear struct{ Weight, Bias *weft.Tensor }

type training struct {
	Layers    []linear
	Optimizer optim.State
}

func TestResumedTrainingGivesTheSameBits(t *testing.T) {
	adam := optim.AdamW[[]linear](optim.WarmUp(4, optim.Cosine(0.1, 0, 8)))
	start := func(seed int) training {
		layers := []linear{
			{nn.HeNormal(seed, weft.Float32, 4, 3), weft.Zeros(weft.Float32, 4)},
			{Weight: nn.HeNormal(seed+1, weft.BFloat16, 1, 4)},
		}
		return training{layers, adam.Init(layers)}
	}
	advance := func(s training, steps int) training {
		step := weft.Compile(func(s training) training {
			x := weft.RandomNormal(s.Optimizer.Steps, weft.Float32, 8, 3)
			_, grads := weft.Grad(func(l []linear) *weft.Tensor {
				return nn.Linear(nn.Linear(x, l[0].Weight, nn.Bias(l[0].Bias)).Tanh(), l[1].Weight).Sub(1).Square()
			}, s.Layers)
			s.Layers, s.Optimizer = adam.Step(s.Layers, grads, s.Optimizer)
			return s
		})
		for range steps {
			must(0, step.RunInto(t.Context(), s, s))
		}
		return s
	}
	path := filepath.Join(t.TempDir(), "run.safetensors")
	must(0, tensorio.SaveStruct(path, advance(start(0), 5)))
	resumed := advance(must(tensorio.LoadStruct(path, start(100))), 5)
	got, want := must(weft.Flatten(resumed)), must(weft.Flatten(advance(start(0), 10)))
	if encode(tensorio.Safetensors, got) != encode(tensorio.Safetensors, want) {
		t.Errorf("got\n%s\nwant\n%s", describe(got), describe(want))
	}
	// Stored files have these names.
	stored := must(tensorio.Load(path))
	for _, name := range []string{
		"Layers.0.Bias", "Optimizer.Steps", "Optimizer.Momentum.0.Bias", "Optimizer.Square.1.Weight",
		"Optimizer.Remainder.1.Weight",
	} {
		if stored[name] == nil {
			t.Errorf("the file lacks %q", name)
		}
	}
}

func TestLoadStructNamesEveryKindOfDifference(t *testing.T) {
	path, two := filepath.Join(t.TempDir(), "run.safetensors"), weft.Zeros(weft.Float32, 2)
	must(0, tensorio.SaveStruct(path, []linear{{two, two}, {Weight: two}}))
	_, err := tensorio.LoadStruct(path, []linear{{two.Reshape(1, 2), two.Cast(weft.Int8)}, {Bias: two}})
	for kind, words := range map[error]string{
		weft.ErrShape:    `"0.Weight": the file has float32[2], and the structure float32[1 2]`,
		weft.ErrDType:    `"0.Bias": the file has float32[2], and the structure int8[2]`,
		weft.ErrArgument: `missing tensors: "1.Bias"; extra tensors: "1.Weight"`,
	} {
		if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
			t.Errorf("got the error %v, want one of the kind %q with %q", err, kind, words)
		}
	}
}

func TestTypesThatNumPyLacksComeBackFromItsFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.npz")
	saved := linear{weft.From([]float64{1.5, math.NaN()}).Cast(weft.BFloat16), weft.From(3).Cast(weft.Float8E5M2)}
	must(0, tensorio.SaveStruct(path, saved))
	wefttest.Equal(t, must(tensorio.LoadStruct(path, weft.Map(weft.ZerosLike, saved))), saved)

	must(0, tensorio.SaveStruct(path, linear{weft.From([]float32{1.5, 0.1}), saved.Bias}))
	if _, err := tensorio.LoadStruct(path, saved); !errors.Is(err, weft.ErrDType) {
		t.Errorf("a float32 that bfloat16 would round gave the error %v", err)
	}
}

func TestALoneTensorLoadsOntoTheDeviceOfTheOneItReplaces(t *testing.T) {
	path, portable := filepath.Join(t.TempDir(), "run.safetensors"), must(weft.OpenDevice("portable"))
	must(0, tensorio.SaveStruct(path, weft.From([]int8{1, 2})))
	got := must(tensorio.LoadStruct(path, weft.Zeros(weft.Int8, 2).To(portable)))
	if text := describe(alone(got)); text != "int8[2] [1 2]" || got.Device().Name() != "portable" {
		t.Errorf("got %s on %s", text, got.Device())
	}
}
