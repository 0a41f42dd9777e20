package jit_test

import (
	"iter"
	"math/rand/v2"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
	"github.com/weft/weft/internal/kernel/jit"
	"github.com/weft/weft/internal/kernel/jit/amd64"
	"github.com/weft/weft/internal/kernel/jit/arm64"
	"github.com/weft/weft/internal/testing/llvm"
)

// listing is the instructions of a kernel, without its constants.
type listing struct {
	code     []byte
	labels   []int
	branches []branch
}

// branch is the offsets of a branch's target and of its end.
type branch struct{ to, from int }

// lister is a machine that hands over the listing of its kernel.
type lister struct {
	jit.Machine
	jit.Masker
	jit.LaneMultiplier
	branches [][2]jit.Label
	use      func(listing)
}

// listingBackend returns a backend that calls use for each kernel. Nothing runs, so it works on any processor.
func listingBackend(t *testing.T, machine func() jit.Machine, use func(listing)) *jit.Backend {
	return backendOf(t, func() jit.Machine {
		m := &lister{Machine: machine(), use: use}
		m.Masker, _ = m.Machine.(jit.Masker)
		m.LaneMultiplier, _ = m.Machine.(jit.LaneMultiplier)
		return m
	})
}

func (m *lister) here() jit.Label {
	l := m.NewLabel()
	m.Bind(l)
	return l
}

func (m *lister) Branch(r jit.Reg, c jit.Cond, n int, to jit.Label) {
	m.Machine.Branch(r, c, n, to)
	m.branches = append(m.branches, [2]jit.Label{to, m.here()})
}

func (m *lister) Finish() ([]byte, []int) {
	end := m.here()
	code, labels := m.Machine.Finish()
	l := listing{code: code[:labels[end]], labels: labels}
	for _, b := range m.branches {
		l.branches = append(l.branches, branch{labels[b[0]], labels[b[1]]})
	}
	m.use(l)
	return code, labels
}

func TestWholeKernelsDecodeWithTheirLabelsBetweenInstructions(t *testing.T) {
	ofAMD64 := func(code []byte) (int, error) {
		in, err := x86asm.Decode(code, 64)
		if err == nil && in.Op == 0 { // A prefix that nothing valid follows.
			err = x86asm.ErrUnrecognized
		}
		return in.Len, err
	}
	ofARM64 := func(code []byte) (int, error) {
		_, err := arm64asm.Decode(code)
		return 4, err
	}
	for _, c := range []struct {
		machine func() jit.Machine
		length  func(code []byte) (int, error)
	}{{amd64.AVX2.New, ofAMD64}, {amd64.AVX512.New, ofAMD64}, {arm64.NEON.New, ofARM64}} {
		t.Run(c.machine().Traits().Name, func(t *testing.T) {
			listAll(t, c.machine, func(l listing) {
				starts := map[int]bool{0: true}
				for at := 0; at < len(l.code); starts[at] = true {
					n, err := c.length(l.code[at:])
					if err != nil {
						t.Fatalf("% x: %v", l.code[at:min(at+12, len(l.code))], err)
					}
					at += n
				}
				for label, at := range l.labels {
					if !starts[at] {
						t.Fatalf("label %d is at offset %d, where no instruction starts", label, at)
					}
				}
			})
		})
	}
}

// LLVM also knows the instructions that the other disassemblers lack, and is stricter about the fields of EVEX.
func TestLLVMDecodesWholeKernels(t *testing.T) {
	for core, machine := range map[llvm.Core]func() jit.Machine{
		{Triple: "x86_64", Name: "alderlake"}: amd64.VexVNNI.New, iceLake: amd64.AVX512.New, neoverseN1: arm64.Dot.New,
	} {
		t.Run(core.Name, func(t *testing.T) {
			core.Disassemble(t, nil) // It skips before the work is done.
			var all []byte
			listAll(t, machine, func(l listing) { all = append(all, l.code...) })
			if len(core.Disassemble(t, all)) < len(all)/15 {
				t.Error("there are fewer instructions than the code could hold")
			}
		})
	}
}

// codedMultiplies lists the widest and the tallest kernels for some codings.
func codedMultiplies(g kernel.Geometry) (specs []kernel.Multiply) {
	for _, spec := range []kernel.Multiply{
		{Type: dtype.Float32, Coding: kernel.Coding{Float: dtype.Float16}},
		{Type: dtype.Float32, Coding: kernel.Coding{Bits: 4, Levels: new(kernel.Levels), Scale: dtype.Float32}},
		{Type: dtype.Int16, Coding: kernel.ExcessCodes},
		{Type: dtype.Int8, Coding: kernel.Coding{Bits: 4, Offset: 8, Scale: dtype.Float16, Run: 8}},
		{Type: dtype.Int8, Coding: kernel.Coding{Bits: 8, Scale: dtype.Float32, Zero: dtype.Uint8, Run: 4}},
	} {
		spec.Rows, spec.Vectors, spec.Panels = g.Rows[g.Vectors-1], g.Vectors, 1
		specs = append(specs, spec)
		spec.Rows, spec.Panels, spec.Streams = 1, g.Panels[0], true
		specs = append(specs, spec)
	}
	return specs
}

// listAll generates kernels of every kind.
func listAll(t *testing.T, machine func() jit.Machine, use func(listing)) {
	backend := listingBackend(t, machine, use)
	for _, loops := range []iter.Seq2[string, *kernel.Loop]{loopsOf(operations), casts, randomLoops(12), narrowLoops} {
		for name, spec := range loops {
			if _, err := backend.Loop(spec); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	for _, spec := range append(multiplies(backend.Geometry()), codedMultiplies(backend.Geometry())...) {
		if _, err := backend.Multiply(spec); err != nil {
			t.Errorf("%v: %v", spec, err)
		}
	}
	for _, size := range []int{4, 8} {
		for _, radix := range []int{2, 3, 4, 8, 13} {
			for twiddles := range kernel.OwnTwiddles + 1 {
				backend.Butterfly(kernel.Butterfly{Size: size, Radix: radix, Twiddles: twiddles})
			}
		}
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for _, spec := range transposes() {
		backend.Transpose(spec)
		backend.Shuffle(randomShuffle(rng))
	}
}
