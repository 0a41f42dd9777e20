package kernel

// Backend makes kernels.
type Backend interface {
	// Name is that of the instruction set.
	Name() string
	// Loop returns the kernel for a loop.
	Loop(*Loop) (Kernel, error)
	Geometry() Geometry
	// Multiply returns the kernel for a tile that the geometry allows.
	Multiply(Multiply) (Kernel, error)
	// Transpose returns a kernel that copies operand 1 of a tile, whose elements
	// of the given size are adjacent down its columns, to operand 0, whose elements
	// are adjacent along its rows. The tile's sides are multiples of side. The
	// kernel is nil if there is none faster than a plain loop.
	Transpose(size int) (k Kernel, side int)
	// Shuffle returns a kernel for tiles whose width is a multiple of Transpose's
	// side, or nil if there is none faster than a plain loop.
	Shuffle(Shuffle) Kernel
	// Exchange returns a kernel that leaves the lesser of each two unsigned numbers of 4 or 8
	// bytes in operand 0, and the greater in operand 1. They have one stride between rows, and
	// a row is whole vectors. The kernel is nil if there are no vectors.
	Exchange(size int) Kernel
}

// Shuffle is a copy from operand 1 of a tile to operand 0 that follows a short
// pattern. For each column it takes one element from each of Parts runs, which
// start the source's ColStride apart, and writes them side by side.
type Shuffle struct {
	Size   int  // Of an element: 4 or 8 bytes.
	Step   int  // The elements from one column to the next in a run. It is within MaxStep, and not 0.
	Parts  int  // At most MaxParts.
	Repeat bool // The runs are all the same one.
}

// MaxParts is the most runs that a [Shuffle] interleaves.
const MaxParts = 8
