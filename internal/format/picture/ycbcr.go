package picture

import (
	"image"
	"sync"
)

// Red, green and blue are converted in one word. Each has a lane with 8 bits of fraction, 8 bits of
// level, and the rest to show that it is out of range.
const (
	lane       = 21
	eachLane   = 1 | 1<<lane | 1<<(2*lane)
	outOfRange = (1<<lane - 1<<16) * eachLane
)

// chromaTerms has what each Cb<<8 | Cr adds to the lanes, which start as 257 times the luma.
var chromaTerms = sync.OnceValue(func() *[1 << 16]int64 {
	// Go's level is (0x10101*luma + term) >> 16, in which the luma counts once, and 257 times more
	// towards a carry. So the fraction of a term matters only in whole 257ths.
	narrow := func(term int) int64 { return int64(term>>16<<8 + (term&0xffff+256)/257) }
	terms := new([1 << 16]int64)
	for i := range terms {
		cb, cr := i>>8-128, i&0xff-128
		// These are JFIF's factors, times 65536.
		terms[i] = narrow(91881*cr) + narrow(-22554*cb-46802*cr)<<lane + narrow(116130*cb)<<(2*lane)
	}
	return terms
})

// ycbcrPainter gives exactly the colors of img.At. The image must start at the origin, and each run at a
// multiple of 4, so that it starts with a chroma sample.
func ycbcrPainter(img *image.YCbCr) painter[uint8] {
	terms, shift := chromaTerms(), uint(0)
	switch img.SubsampleRatio {
	case image.YCbCrSubsampleRatio422, image.YCbCrSubsampleRatio420:
		shift = 1
	case image.YCbCrSubsampleRatio411, image.YCbCrSubsampleRatio410:
		shift = 2
	}
	return func(to run[uint8], p image.Point, n int) {
		luma, chroma := img.Y[img.YOffset(p.X, p.Y):][:n], img.COffset(p.X, p.Y)
		cb, cr := img.Cb[chroma:], img.Cr[chroma:]
		if shift == 1 {
			pairs := n / 2
			paintPairs(to, terms, luma[:2*pairs], cb[:pairs], cr[:pairs])
			to.at, luma, cb, cr = to.at+2*pairs*to.step, luma[2*pairs:], cb[pairs:], cr[pairs:]
		}
		for x, y := range luma {
			put((*[3]uint8)(to.data[to.at+x*to.step:]), y, terms[int(cb[x>>shift])<<8|int(cr[x>>shift])])
		}
	}
}

// paintPairs is the loop for nearly all photos, in which two pixels of a row share their chroma.
func paintPairs(to run[uint8], terms *[1 << 16]int64, luma, cb, cr []uint8) {
	data, at, step := to.data, to.at, to.step
	cr = cr[:len(cb)]
	for x, blue := range cb {
		term := terms[int(blue)<<8|int(cr[x])]
		put((*[3]uint8)(data[at:at+3:at+3]), luma[2*x], term)
		at += step
		put((*[3]uint8)(data[at:at+3:at+3]), luma[2*x+1], term)
		at += step
	}
}

func put(pixel *[3]uint8, luma uint8, term int64) {
	lanes := int64(luma)*(257*eachLane) + term
	if lanes&outOfRange != 0 {
		// With this bias no lane borrows. Its top bit says that it is not negative, and bit 16 that it is too large.
		lanes += 1 << (lane - 1) * eachLane
		positive := lanes >> (lane - 1) & eachLane
		lanes = (lanes | lanes>>16&eachLane*0xffff) & (positive * 0xffff)
	}
	pixel[0], pixel[1], pixel[2] = uint8(lanes>>8), uint8(lanes>>(lane+8)), uint8(lanes>>(2*lane+8))
}
