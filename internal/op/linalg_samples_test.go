package op_test

import (
	"math"
	"strings"

	"github.com/weft/weft/internal/device/factor"
	"github.com/weft/weft/internal/op"
)

// regular returns square matrices that are far from singular, and whose lower triangles are positive definite.
func regular(dims ...int) *value {
	n := dims[len(dims)-1]
	return op.Add.Of(floats(dims...), op.Mul.Of(op.Eye.Of(n), op.Add.Of(op.Mul.Of(op.Iota(n), 2), 5)))
}

func init() {
	sampleSolvers()
	sampleDecompositions()
	sampleTransforms()
	for name := range strings.FieldsSeq(`solve solve_triangular inv cholesky matrix_power det slogdet lu lu_solve
		triangular_solve cholesky_factor decomposition qr svd svdvals eigh eigvalsh eig eigvals pinv lstsq matrix_rank
		matrix_norm np.linalg.norm cond fourier fft ifft rfft irfft hfft ihfft fft2 ifft2 rfft2 irfft2
		hfft2 ihfft2 fftn ifftn rfftn irfftn hfftn ihfftn`) {
		unsaved[name] = "can" // ONNX has no operator for them, which shows once the sizes are known.
	}
	sizedToSave = append(sizedToSave, "fftshift", "ifftshift")
}

func sampleSolvers() {
	sample("solve solve_triangular", regular(2, 3, 3), floats(3))
	sample("solve", regular(2, 2), floats(2, 2, 3))
	sample("solve_triangular", regular(3, 3), floats(3, 2), true, true)
	sample("inv det slogdet cholesky cholesky_factor lu", regular(2, 3, 3))
	sample("det slogdet", floats(3, 3))
	sample("cholesky", regular(3, 3), true)
	for _, n := range []int{-2, 0, 1, 5} {
		sample("matrix_power", op.Mul.Of(regular(2, 2), 0.2), n)
	}
	factors := [][]float64{{2, 1}, {0.5, 3}, {1, 1}}
	sample("lu_solve", of([][]float64{{1, 3.5}, {2, 1}}), floats(2, 2, 1), factors, factor.System{Adjoint: true})
	sample("triangular_solve", regular(3, 3), floats(3, 2), factor.Triangle{})
	sample("cross", floats(2, 3), floats(3))
	sample("cross", floats(3, 2), floats(3, 1), 0)
}

func sampleDecompositions() {
	for _, x := range []*value{floats(4, 2), floats(2, 2, 3), floats(3, 3)} {
		sample("qr svdvals pinv matrix_rank matrix_norm np.linalg.norm cond", x)
		sample("svd", x, false)
		sample("qr", x, "r")
	}
	sample("svd", floats(2, 2))
	sample("qr", floats(2, 3), "complete")
	sample("eigh eigvalsh eig eigvals", regular(2, 3, 3))
	sample("eig eigvals", of([][]float64{{0.3, -2, 0.1}, {1.1, 0.2, 0.4}, {0.2, -0.3, 1.5}}))
	sample("eigh", regular(2, 2), "U")
	sample("pinv", regular(2, 2), nil, true)
	sample("lstsq", floats(4, 2), floats(4))
	sample("lstsq", floats(2, 2, 3), floats(2, 2))
	sample("decomposition", floats(3, 2), factor.Decomposition{Kind: factor.SVD})
	for _, order := range []any{"nuc", 1, -2, math.Inf(1)} {
		sample("matrix_norm", floats(2, 2, 3), true, order)
		sample("np.linalg.norm", floats(2, 2, 3), order, []int{2, 0})
		sample("cond", regular(2, 2), order)
	}
	sample("np.linalg.norm", floats(2, 3), 3, 1)
}

func sampleTransforms() {
	sample("fft ifft rfft irfft hfft ihfft fft2 ifft2 rfft2 irfft2 hfft2 ihfft2 fftshift ifftshift", floats(3, 4))
	sample("fft ifft rfft irfft hfft ihfft", floats(4, 2), 5, 0, "ortho")
	sample("fftn ifftn rfftn irfftn hfftn ihfftn", floats(2, 3, 2), []int{3, 2}, []int{0, 1}, "forward")
	sample("fourier", floats(2, 4), 4, false, true, 0.5)
	sample("fftfreq rfftfreq", 5, positives())
}
