package jit_test

import (
	"iter"
	"math/rand/v2"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"

	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/kernel/jit"
	"github.com/weft/weft/internal/kernel/jit/amd64"
	"github.com/weft/weft/internal/kernel/jit/arm64"
)

// decoding is a machine that requires its instructions to decode, and its labels
// to lie between them.
type decoding struct {
	jit.Machine
	t      *testing.T
	length func(code []byte) (int, error)
}

func (m decoding) Finish() ([]byte, []int) {
	end := m.NewLabel()
	m.Bind(end)
	code, labels := m.Machine.Finish()
	starts := map[int]bool{0: true}
	for at := 0; at < labels[end]; starts[at] = true {
		n, err := m.length(code[at:labels[end]])
		if err != nil {
			m.t.Fatalf("% x: %v", code[at:min(at+12, len(code))], err)
		}
		at += n
	}
	for label, at := range labels {
		if !starts[at] {
			m.t.Fatalf("label %d is at offset %d, where no instruction starts", label, at)
		}
	}
	return code, labels
}

// Nothing runs here, so each instruction set is checked on every processor.
func TestWholeKernelsDecode(t *testing.T) {
	t.Run("amd64", func(t *testing.T) {
		decodeAll(t, amd64.New, func(code []byte) (int, error) {
			in, err := x86asm.Decode(code, 64)
			if err == nil && in.Op == 0 { // A prefix that nothing valid follows.
				err = x86asm.ErrUnrecognized
			}
			return in.Len, err
		})
	})
	t.Run("arm64", func(t *testing.T) {
		decodeAll(t, arm64.New, func(code []byte) (int, error) {
			_, err := arm64asm.Decode(code)
			return 4, err
		})
	})
}

func decodeAll(t *testing.T, machine func() jit.Machine, length func([]byte) (int, error)) {
	backend := backendOf(t, func() jit.Machine { return decoding{machine(), t, length} })
	for _, loops := range []iter.Seq2[string, *kernel.Loop]{loopsOf(operations), casts, randomLoops(12)} {
		for name, spec := range loops {
			if _, err := backend.Loop(spec); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	for _, spec := range multiplies(backend.Geometry()) {
		if _, err := backend.Multiply(spec); err != nil {
			t.Errorf("%v: %v", spec, err)
		}
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for _, spec := range transposes() {
		backend.Transpose(spec)
		backend.Shuffle(randomShuffle(rng))
	}
}
