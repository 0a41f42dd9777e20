package onnx_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/onnx/pb"
	"github.com/weft/weft/onnx"
)

// FuzzModel holds that no file makes loading or running panic, not even inside
// an operator, where that would become an error. The seeds have initializers for
// their inputs, so that mutations reach the operands too.
func FuzzModel(f *testing.F) {
	add := func(m *pb.Model, in weft.Values) {
		withConstants(m.Graph, in)
		f.Add(m.Encode())
	}
	for _, e := range examples() {
		m, in, _ := e.model(true)
		add(m, in)
	}
	add(choosing(), weft.Values{"p": weft.From(true), "q": weft.From(false), "x": f32(1)})
	add(summing(weft.Values{}), weft.Values{"n": weft.From(3), "x": f32(1), "limit": f32(9)})
	add(sequencing(), weft.Values{"x": f32(1, 2), "n": weft.From(2)})
	add(calling(), weft.Values{"x": f32(1), "top": f32(2)})
	small := weft.On(must(weft.OpenDevice("cpu", weft.MemoryLimit(1<<28))))
	f.Fuzz(func(t *testing.T, file []byte) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		g, err := onnx.LoadBytes(file, onnx.KeepInputs("x", "a"))
		var program *weft.Program
		if err == nil {
			program, err = g.Compile(ctx, small)
		}
		if err == nil {
			_, err = program.Run(ctx, nil)
		}
		if err != nil && strings.Contains(err.Error(), "runtime/debug.Stack") {
			t.Fatal(err)
		}
	})
}
