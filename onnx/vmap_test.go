package onnx_test

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/onnx/cases"
	"github.com/weft/weft/onnx"
)

// verifyMapped checks a case as the second of two in a stack.
func verifyMapped(t *testing.T, fsys fs.FS, folder string) {
	c := must(cases.Open(fsys, folder))
	g, err := onnx.LoadFS(fsys, c.Model, onnx.KeepInputs(c.InputNames()...))
	if errors.Is(err, weft.ErrUnsupported) || err == nil && len(g.Inputs()) == 0 {
		return
	}
	check(t, err)
	mapped, err := g.Vmap()
	if slices.ContainsFunc(append(g.Inputs(), g.Outputs()...), func(p weft.Port) bool {
		return p.Type.IsSequence() || p.Type.IsOptional()
	}) {
		fails(t, err, weft.ErrUnsupported)
		return
	}
	check(t, err)
	program := must(mapped.Compile(t.Context()))
	check(t, c.CheckWith(g, func(in weft.Values) (weft.Values, error) {
		out, err := program.Run(t.Context(), weft.Map(func(x *weft.Tensor) *weft.Tensor {
			return weft.Stack(0, x, x)
		}, in))
		return weft.Map(func(y *weft.Tensor) *weft.Tensor { return y.Slice(weft.At(1)) }, out), err
	}))
}

func TestMappedModelsGiveTheirExpectedOutputs(t *testing.T) {
	own := os.DirFS(caseFolder(t, "."))
	for root, fsys := range map[string]fs.FS{"node": suite(t), "models": own, "published": own} {
		for _, folder := range must(cases.Find(fsys, root)) {
			if overruled[folder] == "" && !strings.HasPrefix(folder, unseeded) && !strings.HasPrefix(folder, inexact) {
				t.Run(folder, func(t *testing.T) { verifyMapped(t, fsys, folder) })
			}
		}
	}
}
