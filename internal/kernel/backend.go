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
	// Transpose returns a kernel for tiles that are whole steps, or nil if there is none faster than a plain loop.
	Transpose(Transpose) Kernel
	// Shuffle returns a kernel for tiles whose rows are whole vectors, or nil likewise.
	Shuffle(Shuffle) Kernel
	// Exchange returns a kernel that leaves the lesser of each two unsigned numbers of 4 or 8
	// bytes in operand 0, and the greater in operand 1. They have one stride between rows, and
	// a row is whole vectors. The kernel is nil if there are no vectors.
	Exchange(size int) Kernel
	// Butterfly returns a kernel for tiles whose rows are whole vectors, or nil if there are no vectors.
	Butterfly(Butterfly) Kernel
}

// PieceBytes is the size of the pieces of a vector, within which every machine moves bytes quickly.
const PieceBytes = 16

// Transpose is a copy from operand 1 of a tile, whose elements are adjacent down its columns,
// to operand 0, whose elements are adjacent along its rows.
type Transpose struct {
	Size int  // Of an element.
	Tall bool // A step is a vector high and a piece wide, and not the other way round.
}

// Step returns the rows and the columns that the kernel takes at once.
func (t Transpose) Step(vectorBytes int) (rows, cols int) {
	if t.Tall {
		return vectorBytes / t.Size, PieceBytes / t.Size
	}
	return PieceBytes / t.Size, vectorBytes / t.Size
}

// Shuffle is a copy from operand 1 of a tile to operand 0 that follows a short pattern. For
// each column it takes one element from each of Parts runs, and writes them side by side.
type Shuffle struct {
	Size  int // Of an element.
	Step  int // The elements from one column to the next in a run. It is not 0.
	Parts int
	// The runs start Spacing elements apart, or if they are Apart, the source's ColStride.
	Spacing int
	Apart   bool
}

// MaxShuffled bounds the parts of a [Shuffle], and the magnitudes of its step and its spacing.
const MaxShuffled = 8
