package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/tensorio"
)

const original = "../serve/model.onnx"

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func finetune(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), &out, append([]string{"-model", original}, args...)...); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTheSavedModelGivesTheNextClass(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tuned.onnx")
	printed := finetune(t, "-o", path)
	points := weft.RandomUniform(9, weft.Float32, 500, 2).Mul(2).Sub(1)
	classes := func(path string) *weft.Tensor {
		out := must(must(onnx.Load(path)).Call(t.Context(), weft.Values{"points": points}))
		return out["probabilities"].ArgMax(weft.Axes(1))
	}
	agreement := must(weft.Item[float32](classes(original).Add(1).Remainder(3).Equal(classes(path)).Mean()))
	if agreement < 0.85 {
		t.Errorf("it does so for a share of %v, and the program printed\n%s", agreement, printed)
	}
}

func TestAResumedRunSavesTheSameModel(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	points := weft.RandomNormal(1, weft.Float32, 100, 2)
	data := weft.Values{"points": points, "labels": points.ArgMax(weft.Axes(1))}
	if err := tensorio.Save(in("data.npz"), data); err != nil {
		t.Fatal(err)
	}
	finetune(t, "-data", in("data.npz"), "-steps", "20", "-o", in("whole.onnx"))
	for _, steps := range []string{"7", "20"} {
		finetune(t, "-data", in("data.npz"), "-steps", steps,
			"-checkpoint", in("run.safetensors"), "-o", in("parts.onnx"))
	}
	if !bytes.Equal(must(os.ReadFile(in("whole.onnx"))), must(os.ReadFile(in("parts.onnx")))) {
		t.Error("the files differ")
	}
}

func TestTheListHasNamesAndTypes(t *testing.T) {
	if printed := finetune(t, "-list"); !strings.Contains(printed, "constant_11: float32[32 3]\n") {
		t.Errorf("the program printed\n%s", printed)
	}
}
