package portable

import (
	"unsafe"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/kernel"
)

// Backend makes kernels in plain Go.
type Backend struct{}

// Name implements [kernel.Backend].
func (Backend) Name() string { return "plain Go" }

// Loop implements [kernel.Backend].
func (Backend) Loop(spec *kernel.Loop) (kernel.Kernel, error) { return Compile(spec), nil }

// Transpose implements [kernel.Backend].
func (Backend) Transpose(kernel.Transpose) kernel.Kernel { return nil }

// Shuffle implements [kernel.Backend].
func (Backend) Shuffle(kernel.Shuffle) kernel.Kernel { return nil }

// Exchange implements [kernel.Backend].
func (Backend) Exchange(int) kernel.Kernel { return nil }

// Butterfly implements [kernel.Backend]. See the function of that name.
func (Backend) Butterfly(kernel.Butterfly) kernel.Kernel { return nil }

const vectorBytes = 32

// Geometry implements [kernel.Backend].
func (Backend) Geometry() kernel.Geometry {
	return kernel.Geometry{VectorBytes: vectorBytes, Rows: []int{2}, Vectors: 1, Bytes: kernel.InQuads}
}

// Multiply implements [kernel.Backend].
func (Backend) Multiply(spec kernel.Multiply) (kernel.Kernel, error) {
	return Multiply(spec, vectorBytes), nil
}

// Multiply returns the kernel for a tile of any backend, whose vectors have so many bytes.
func Multiply(spec kernel.Multiply, vectorBytes int) kernel.Kernel {
	rowBytes := spec.Vectors * vectorBytes
	switch {
	case spec.Coding != kernel.Coding{}:
		return newCoded(spec, vectorBytes)
	case spec.Type == dtype.Uint8:
		return multiply[int32]{spec, rowBytes, 4, quads}
	case spec.Type == dtype.Int16 && spec.Depthwise:
		return multiply[int32]{spec, rowBytes, 4, lanewisePairs}
	case spec.Type == dtype.Int16:
		return multiply[int32]{spec, rowBytes, 4, pairs}
	case spec.Type == dtype.Float32 && spec.Depthwise:
		return multiply[float32]{spec, rowBytes, 4, lanewise[float32]}
	case spec.Type == dtype.Float32:
		return multiply[float32]{spec, rowBytes, 4, outer[float32]}
	case rowBytes%(4*spec.Type.Size()) != 0:
		return multiply[float64]{spec, rowBytes, 1, column} // A vector of 16 bytes has only two lanes.
	case spec.Depthwise:
		return multiply[float64]{spec, rowBytes, 4, lanewise[float64]}
	default:
		return multiply[float64]{spec, rowBytes, 4, outer[float64]}
	}
}

// block is the sums of two rows and four columns, which fit the registers of any processor.
type block[T number] [2][4]T

type multiply[T number] struct {
	kernel.Multiply
	rowBytes int // Of a panel.
	columns  int // Those of a block that run fills.
	// run adds one segment to the sums. b has a row every rowBytes.
	run func(sums *block[T], a0, a1, b unsafe.Pointer, steps, rowBytes int)
}

func (m multiply[T]) Run(f *kernel.Frame) error {
	p := &f.Panel
	size := m.Sum().Size()
	rows, segments := unsafe.Slice(p.Rows, p.Tiles*m.Rows), unsafe.Slice(p.Segments, p.Count)
	sums := (*block[T])(unsafe.Pointer(&f.Work))
	for row := 0; row < len(rows); row += len(sums) {
		height := min(len(sums), len(rows)-row)
		for col := 0; col < m.Panels*m.rowBytes; col += m.columns * size {
			*sums = block[T]{}
			b := unsafe.Add(p.B.Ptr, col/m.rowBytes*p.B.Stride+col%m.rowBytes)
			along, depth := 0, 0
			if m.Depthwise {
				along = col
			}
			for _, s := range segments {
				along += s.Skip
				a0, a1 := unsafe.Add(p.A, rows[row]+along), unsafe.Add(p.A, rows[row+height-1]+along)
				m.run(sums, a0, a1, unsafe.Add(b, depth*m.rowBytes), s.Steps, m.rowBytes)
				along, depth = along+s.Steps*size, depth+s.Steps
			}
			for i := range height {
				c := unsafe.Slice((*T)(unsafe.Add(p.C, (row+i)*p.CStride+col)), m.columns)
				for j, sum := range sums[i][:m.columns] {
					if p.Accumulate != 0 {
						sum += c[j]
					}
					c[j] = sum
				}
			}
		}
	}
	return nil
}

func outer[T float](sums *block[T], a0, a1, b unsafe.Pointer, steps, rowBytes int) {
	s00, s01, s02, s03 := sums[0][0], sums[0][1], sums[0][2], sums[0][3]
	s10, s11, s12, s13 := sums[1][0], sums[1][1], sums[1][2], sums[1][3]
	lower := unsafe.Slice((*T)(a1), steps)
	for k, x := range unsafe.Slice((*T)(a0), steps) {
		w, y := (*[4]T)(unsafe.Add(b, k*rowBytes)), lower[k]
		s00, s10 = s00+x*w[0], s10+y*w[0]
		s01, s11 = s01+x*w[1], s11+y*w[1]
		s02, s12 = s02+x*w[2], s12+y*w[2]
		s03, s13 = s03+x*w[3], s13+y*w[3]
	}
	*sums = block[T]{{s00, s01, s02, s03}, {s10, s11, s12, s13}}
}

func column(sums *block[float64], a0, a1, b unsafe.Pointer, steps, rowBytes int) {
	lower := unsafe.Slice((*float64)(a1), steps)
	for k, x := range unsafe.Slice((*float64)(a0), steps) {
		w := *(*float64)(unsafe.Add(b, k*rowBytes))
		sums[0][0], sums[1][0] = sums[0][0]+x*w, sums[1][0]+lower[k]*w
	}
}

func lanewise[T float](sums *block[T], a0, a1, b unsafe.Pointer, _, _ int) {
	for j, w := range (*[4]T)(b) {
		sums[0][j] += (*[4]T)(a0)[j] * w
		sums[1][j] += (*[4]T)(a1)[j] * w
	}
}

func pairs(sums *block[int32], a0, a1, b unsafe.Pointer, steps, rowBytes int) {
	lower := unsafe.Slice((*[2]int16)(a1), steps)
	for k, x := range unsafe.Slice((*[2]int16)(a0), steps) {
		y := lower[k]
		for j, w := range (*[4][2]int16)(unsafe.Add(b, k*rowBytes)) {
			sums[0][j] += int32(x[0])*int32(w[0]) + int32(x[1])*int32(w[1])
			sums[1][j] += int32(y[0])*int32(w[0]) + int32(y[1])*int32(w[1])
		}
	}
}

func lanewisePairs(sums *block[int32], a0, a1, b unsafe.Pointer, _, _ int) {
	for i, a := range [...]unsafe.Pointer{a0, a1} {
		for j, w := range (*[4][2]int16)(b) {
			x := (*[4][2]int16)(a)[j]
			sums[i][j] += int32(x[0])*int32(w[0]) + int32(x[1])*int32(w[1])
		}
	}
}

func quads(sums *block[int32], a0, a1, b unsafe.Pointer, steps, rowBytes int) {
	lower := unsafe.Slice((*[4]uint8)(a1), steps)
	for k, x := range unsafe.Slice((*[4]uint8)(a0), steps) {
		// One multiplication serves both rows: neither half of a short sum overflows into the other.
		var both [4]int64
		for i, y := range lower[k] {
			both[i] = int64(y)<<32 + int64(x[i])
		}
		for j := range sums[0] {
			w := (*[4]int8)(unsafe.Add(b, k*rowBytes+4*j))
			sum := both[0]*int64(w[0]) + both[1]*int64(w[1]) + both[2]*int64(w[2]) + both[3]*int64(w[3])
			sums[0][j] += int32(sum)
			sums[1][j] += int32((sum + 1<<31) >> 32)
		}
	}
}
