package compile

import (
	"math"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
)

// alignment keeps buffers on cache lines of their own.
const alignment = 64

func aligned(bytes int) int { return (bytes + alignment - 1) / alignment * alignment }

// place gives offsets in one block of memory to the buffers that sizes lists, in
// bytes, so that those which are live together do not overlap. It returns the
// offsets and the size of the block.
func place(steps []*step, sizes map[*buffer]int) (map[*buffer]int, int) {
	lastUse := map[*buffer]int{}
	for i, s := range steps {
		for _, buf := range s.buffers {
			lastUse[buf] = i
		}
	}
	var used []*buffer // By the step, and by one that runs beside it.
	var space freeList
	offsets := map[*buffer]int{}
	for i, s := range steps {
		for j, buf := range s.buffers {
			size, ours := sizes[buf]
			if _, placed := offsets[buf]; placed || !ours {
				continue
			}
			donor := slices.IndexFunc(s.buffers, func(in *buffer) bool {
				_, placed := offsets[in]
				return j == 0 && placed && lastUse[in] == i && sizes[in] == size && s.mayOverwrite(in)
			})
			if donor < 0 {
				offsets[buf] = space.take(aligned(size))
				continue
			}
			offsets[buf], lastUse[s.buffers[donor]] = offsets[s.buffers[donor]], -1
		}
		if used = append(used, s.buffers...); s.leadsPair {
			continue
		}
		for _, buf := range used {
			if size, ours := sizes[buf]; ours && lastUse[buf] >= 0 && lastUse[buf] <= i {
				space.give(offsets[buf], aligned(size))
				lastUse[buf] = -1
			}
		}
		used = used[:0]
	}
	return offsets, space.peak
}

// mayOverwrite reports whether the step can write its output over an input.
func (s *step) mayOverwrite(in *buffer) bool {
	if s.chain != nil || s.late || s.task.Kind != device.Map || in.dtype.Size() != s.buffers[0].dtype.Size() {
		return false
	}
	for i, buf := range s.buffers {
		if buf == in && !s.task.Operands[i].Equal(s.task.Operands[0].Layout) {
			return false
		}
	}
	return true
}

// freeList hands out ranges of a block that grows as needed.
type freeList struct {
	gaps      []gap // In order of offset, and never adjacent.
	end, peak int
}

type gap struct{ offset, size int }

func (f *freeList) take(size int) int {
	best := -1
	for i, g := range f.gaps {
		if g.size >= size && (best < 0 || g.size < f.gaps[best].size) {
			best = i
		}
	}
	if best < 0 {
		f.end = min(f.end+size, math.MaxInt/2)
		f.peak = max(f.peak, f.end)
		return f.end - size
	}
	g := &f.gaps[best]
	offset := g.offset
	g.offset, g.size = offset+size, g.size-size
	if g.size == 0 {
		f.gaps = slices.Delete(f.gaps, best, best+1)
	}
	return offset
}

func (f *freeList) give(offset, size int) {
	i, _ := slices.BinarySearchFunc(f.gaps, offset, func(g gap, offset int) int { return g.offset - offset })
	if i < len(f.gaps) && f.gaps[i].offset == offset+size {
		size += f.gaps[i].size
		f.gaps = slices.Delete(f.gaps, i, i+1)
	}
	if i > 0 && f.gaps[i-1].offset+f.gaps[i-1].size == offset {
		i--
		offset, size = f.gaps[i].offset, size+f.gaps[i].size
		f.gaps = slices.Delete(f.gaps, i, i+1)
	}
	if offset+size == f.end {
		f.end = offset
	} else if size > 0 {
		f.gaps = slices.Insert(f.gaps, i, gap{offset, size})
	}
}

// arena is host memory that one run uses for its temporaries, and hands on.
type arena struct {
	base unsafe.Pointer
	size int
}

// shortfall returns the bytes that reserving so many would allocate.
func (a *arena) shortfall(bytes int) int {
	if a.size > bytes {
		return 0
	}
	return bytes
}

// reserve makes the arena hold so many bytes, and one more, which keeps the address
// of an empty buffer inside the block.
func (a *arena) reserve(d device.Device, bytes int) error {
	if a.size > bytes {
		return nil
	}
	// Sizes that creep up, as in decoding, would otherwise need a new block in each run.
	size := bytes + 1
	if a.size > 0 && size < a.size+a.size/8 {
		size = a.size + a.size/8
	}
	*a = arena{}
	storage, err := d.Alloc(dtype.Uint8, size)
	if err == nil {
		a.base, a.size = storage.Ptr, size
	}
	return err
}
