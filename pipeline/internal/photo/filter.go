package photo

import (
	"context"
	"math"

	"github.com/weft/weft"
)

// filter gives the weight of a pixel by its distance from a point, up to support.
type filter struct {
	name    string
	support float64
	weight  func(x float64) float64 // Nil for the nearest pixel.
}

// filters is indexed by Pillow's numbers, which a processor's resample holds.
var filters = []*filter{
	{name: "nearest"},
	{"lanczos", 3, lanczos},
	{"bilinear", 1, func(x float64) float64 { return max(0, 1-math.Abs(x)) }},
	{"bicubic", 2, bicubic},
	{"box", 0.5, box},
	{"hamming", 1, hamming},
}

func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(x*math.Pi) / (x * math.Pi)
}

func lanczos(x float64) float64 {
	if math.Abs(x) >= 3 {
		return 0
	}
	return sinc(x) * sinc(x/3)
}

// bicubic is Keys' kernel with a = -0.5.
func bicubic(x float64) float64 {
	switch x = math.Abs(x); {
	case x < 1:
		return (1.5*x-2.5)*x*x + 1
	case x < 2:
		return (((x-5)*x+8)*x - 4) * -0.5
	default:
		return 0
	}
}

func box(x float64) float64 {
	if x > -0.5 && x <= 0.5 {
		return 1
	}
	return 0
}

func hamming(x float64) float64 {
	const level, swing = float64(float32(0.54)), float64(float32(0.46)) // Pillow has them in 32 bits.
	switch {
	case x == 0:
		return 1
	case math.Abs(x) >= 1:
		return 0
	default:
		return sinc(x) * (level + swing*math.Cos(x*math.Pi))
	}
}

// fractionBits is the precision of weights. It leaves a sum of 32 bits room for a sign and an overshoot.
const fractionBits = 22

// axis says that from pixels are resized to to, and that count of those are wanted, from first on.
type axis struct {
	from      int
	to, first int64
	count     int
}

// windows are the runs of adjacent pixels whose weighted sums are the wanted pixels of an axis.
type windows struct {
	starts []int // They never decrease.
	// weights is int32 [windows, length]. Zeros pad the length to a multiple of unrolled, so a window may
	// reach beyond the image.
	weights *weft.Tensor
	length  int
}

func (f *filter) windows(ctx context.Context, a axis) (windows, error) {
	step := float64(a.from) / float64(a.to)
	blur := max(step, 1) // Shrinking widens the filter, which is what prevents aliasing.
	reach, narrow := f.support*blur, 1/blur
	length := (min(int(2*reach)+2, a.from) + unrolled - 1) / unrolled * unrolled
	w := windows{weights: weft.Zeros(weft.Int32, a.count, length), length: length}
	weights, err := weft.View[int32](w.weights)
	if err != nil {
		return w, err
	}
	if f.weight == nil {
		w.starts = nearest(a, step)
		return w, w.weights.Slice(weft.All(), weft.At(0)).Assign(1 << fractionBits)
	}
	w.starts = make([]int, a.count)
	for i := range w.starts {
		if err := ctx.Err(); err != nil {
			return w, err
		}
		// The conversion keeps the product from being fused with the sums, which could move a window.
		center := float64((float64(a.first+int64(i)) + 0.5) * step)
		start, end := max(int(center-reach+0.5), 0), min(int(center+reach+0.5), a.from)
		weight := func(x int) float64 { return f.weight((float64(x) - center + 0.5) * narrow) }
		total := 0.0
		for x := start; x < end; x++ {
			total += weight(x)
		}
		for x := start; x < end && total != 0; x++ {
			weights[i*length+x-start] = int32(math.Round(weight(x) / total * (1 << fractionBits)))
		}
		w.starts[i] = start
	}
	return w, nil
}

// nearest returns the pixel that each wanted one copies. It adds up its steps as Pillow does, since their
// rounding decides between two that are equally near, but leaps over more than Pillow could resize.
func nearest(a axis, step float64) []int {
	const mostSteps = 1 << 24
	leap := max(a.first-mostSteps, 0)
	center := (float64(leap) + 0.5) * step
	for range a.first - leap {
		center += step
	}
	pixels := make([]int, a.count)
	for i := range pixels {
		pixels[i] = min(int(center), a.from-1)
		center += step
	}
	return pixels
}

// trim returns the range of pixels that the windows cover, out of n, and makes them count from its start.
func (w windows) trim(n int) weft.Index {
	first, end := w.starts[0], min(w.starts[len(w.starts)-1]+w.length, n)
	for i := range w.starts {
		w.starts[i] -= first
	}
	return weft.Range(first, end)
}
