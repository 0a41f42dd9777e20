package picture

import (
	"cmp"
	"image"
	"sync"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/kernel"
)

// primaries make red, green and blue of Y, Cb and Cr, with exactly the arithmetic of Go's color.YCbCr.
var primaries = sync.OnceValue(func() (programs []*kernel.Program) {
	// These are JFIF's factors of Cb and Cr, times 65536.
	for _, factors := range [][]int{{0, 91881}, {-22554, -46802}, {116130, 0}} {
		var b kernel.Builder
		input := func() kernel.Value { return b.Input(dtype.Uint8).Cast(dtype.Uint8, dtype.Int32) }
		sum := input().Mul(0x10101)
		for _, factor := range factors {
			if chroma := input(); factor != 0 {
				sum = sum.Add(chroma.Sub(128).Mul(factor))
			}
		}
		programs = append(programs, b.Finish(sum.Shr(16).Max(0).Min(0xff).Cast(dtype.Int32, dtype.Uint8), dtype.Uint8))
	}
	return programs
})

// blocks has the size of the pixels that share a chroma sample, where that is more than one.
var blocks = map[image.YCbCrSubsampleRatio]image.Point{
	image.YCbCrSubsampleRatio422: {2, 1}, image.YCbCrSubsampleRatio420: {2, 2}, image.YCbCrSubsampleRatio440: {1, 2},
	image.YCbCrSubsampleRatio411: {4, 1}, image.YCbCrSubsampleRatio410: {4, 2},
}

// ycbcrReader reads an image that starts at the origin, so that each tile starts with a whole block.
func ycbcrReader(img *image.YCbCr) reader {
	block := cmp.Or(blocks[img.SubsampleRatio], image.Pt(1, 1))
	return func(x device.Executor, tile image.Rectangle, s *scratch) (array.Array, error) {
		height, width := tile.Dy(), tile.Dx()
		dims := []int{height, width, 1}
		in := []array.Array{strided(img.Y, img.YOffset(tile.Min.X, tile.Min.Y), dims, []int{img.YStride, 1, 1})}
		down, across := (height+block.Y-1)/block.Y, (width+block.X-1)/block.X
		for i, plane := range [][]uint8{img.Cb, img.Cr} {
			samples := strided(plane, img.COffset(tile.Min.X, tile.Min.Y),
				[]int{down, block.Y, across, block.X}, []int{img.CStride, 0, 1, 0})
			repeated := array.Wrap(s.chroma[i][:samples.Size()], samples.Shape)
			if err := x.Do(device.Copy(repeated, samples)); err != nil {
				return array.Array{}, err
			}
			in = append(in, strided(s.chroma[i][:], 0, dims, []int{across * block.X, 1, 1}))
		}
		rgb := planes(s.stored[:], height, width, 3)
		for i, program := range primaries() {
			operands := append([]array.Array{channel(rgb, i)}, in...)
			if err := x.Do(&device.Task{Kind: device.Map, Program: program, Operands: operands}); err != nil {
				return array.Array{}, err
			}
		}
		return rgb, nil
	}
}
