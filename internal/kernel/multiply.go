package kernel

import (
	"unsafe"

	"github.com/weft/weft/internal/base/dtype"
)

// Multiply is the innermost kernel of matrix products and convolutions. It keeps
// a tile of Rows by Vectors sums in registers while it runs down a [Panel].
type Multiply struct {
	// Type is float32, float64, or int16, whose sums are int32. A step of depth
	// is one float or two int16, and so is as wide as a sum.
	Type          dtype.Type
	Rows, Vectors int
	// Panels is how many adjacent panels the tile spans, each Vectors wide. Several
	// give a tile of few rows enough sums to hide the latency of a multiply-add. Such a
	// tile reads B once, so it prefetches down its own panels, and ignores Ahead and Touch.
	Panels int
	// Depthwise says that each column has its own element of A, next to those of
	// the other columns, where otherwise all columns share one. Each segment is
	// then one step long.
	Depthwise bool
}

// Sum returns the type of the sums.
func (m Multiply) Sum() dtype.Type { return m.Type.Wide() }

// Panel is the work for one call of a [Multiply]: Tiles tiles, one below another,
// of the product of rows of A with a packed panel of B. Distances count bytes.
type Panel struct {
	A     unsafe.Pointer
	Rows  *int // The offset in A of each row.
	Tiles int

	// The depth is a list of runs in each row, which is how a convolution reads
	// its window in place.
	Segments *Segment
	Count    int

	// B has one whole row of a panel for each step of depth.
	B       unsafe.Pointer
	BStride int // From one panel to the next, if the tile spans several.
	// Ahead is memory that is needed next. It is prefetched, AheadStep further for
	// each [PrefetchDepth] steps of depth.
	Ahead     unsafe.Pointer
	AheadStep int

	C          unsafe.Pointer
	CStride    int
	Accumulate int // If it is not 0, the sums are added to C.

	// Touch has the memory, beside each row of C, that is needed when the sums are
	// done: first to write, then to read. A tile prefetches its part as it starts.
	// Only RowStride counts.
	Touch [2]Operand
}

// PrefetchDepth is the steps of depth for which a [Multiply] prefetches once.
const PrefetchDepth = 4

// Segment is a run of steps of depth, which starts Skip bytes after the end of
// the last one, or after the start of the row.
type Segment struct{ Skip, Steps int }

// Geometry is the tiles that a backend's [Multiply] kernels can have.
type Geometry struct {
	VectorBytes int
	Rows        []int // The most rows for 1, 2, ... vectors.
	Vectors     int   // The best width.
	Panels      []int // The most panels of that width for 1, 2, ... rows. More rows take one.
}
