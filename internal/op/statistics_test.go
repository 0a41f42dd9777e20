package op_test

import (
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/op"
)

// The values of these ops are checked against NumPy's in package conformance.
func init() {
	sampleStatistics()
	sampleBins()
	sampleSignals()
	sampleShorthands()
	sampleIntrospection()
	multiplying = append(multiplying, "polyval")
	unsaved["nancumprod"], unsaved["bincount"] = "no operator", "depend on the data"
	unsaved["broadcast_shapes"] = "depend on the data"
	sizedToSave = append(sizedToSave, strings.Fields(`array_equal bincount broadcast_shapes convolve correlate diag
		polyval segment_max segment_min segment_prod segment_sum`)...)
}

func sampleStatistics() {
	sample("nansum nanprod nanmean nanvar nanstd nanmax nanmin nanmedian nanargmax nanargmin nancumsum nancumprod ptp",
		floats(2, 3), 1)
	sample("quantile nanquantile", floats(2, 3, 2), []float64{0.3, 1}, []int{0, -1}, true)
	sample("percentile nanpercentile", floats(5), 40, nil, false, "higher")
	sample("nan_to_num", floats(3))
	sample("average", floats(3, 2), 0, positives(3))
	sample("cov corrcoef", floats(2, 4), floats(4))
	sample("cov", floats(3, 2), nil, false, false, nil, []int{1, 3, 2}, positives(3))
	sample("require", of([]bool{true, true}), "never")
}

func sampleBins() {
	sample("histogram", floats(7), 3, nil, nil, positives(7))
	sample("histogram", floats(2, 3), of([]float64{-1, 0.01, 1}), nil, true, positives(2, 3))
	sample("bincount", of([]int{2, 0, 2}), floats(3))
	sample("digitize", floats(2, 2), of([]float64{1, 0, -1}))
	sample("scatter_reduce", floats(2, 3), of([][]int{{2, 0, 2}}), floats(2, 3), 1, "max")
	sample("segment_sum segment_prod segment_max segment_min", floats(4, 2), of([]int{1, -1, 0, 1}), 2)
}

func sampleSignals() {
	sample("interp", floats(2, 3), of([]float64{-1, 0.01, 1}), floats(3), floats())
	sample("trapezoid gradient", floats(4), of([]float64{0, 1, 3, 4}))
	sample("gradient", floats(3, 4), positives(), nil, 2)
	sample("convolve correlate", floats(2), floats(5), "same")
	sample("unwrap", floats(4), nil, 0, 1.7)
	sample("hanning hamming blackman", 4)
	sample("polyval", floats(3), floats(2, 2))
	sample("vander", floats(3))
}

func sampleShorthands() {
	sample("atleast_1d atleast_2d atleast_3d diag deg2rad rad2deg sinc", floats(3))
	sample("cbrt fliplr flipud diag", floats(2, 3))
	sample("hstack vstack dstack column_stack", list(floats(3), floats(3)))
	sample("append kron inner heaviside fmax fmin allclose", floats(2, 3), floats(3))
	sample("vdot array_equal", floats(2, 3), floats(2, 3))
	sample("logspace", 0, []float64{1, 2}, 4)
	sample("geomspace", positives(), positives(2), 4)
}

func sampleIntrospection() {
	sample("result_type", list(floats(2), of(int8(1))))
	sample("can_cast", floats(2), dtype.Float32)
	sample("isdtype", dtype.Int8, "integral")
	sample("finfo", "float32")
	sample("iinfo", op.Iota(2))
	sample("broadcast_shapes", list(of([]int{2, 1}), of([]int{3})))
	sample("__array_namespace_info__")
}
