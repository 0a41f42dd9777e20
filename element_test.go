package weft_test

import (
	"testing"

	"github.com/weft/weft"
)

func TestAssignToOneElementChangesItAloneInEveryView(t *testing.T) {
	x := counted(2, 3)
	turned := x.Transpose().Slice(weft.All().Step(-1))
	noError(t, x.Slice(weft.At(-1), weft.At(-3)).Assign(7))
	noError(t, turned.Slice(weft.At(0), weft.At(0)).Assign(weft.From(float32(0.5))))
	noError(t, x.Slice(weft.Range(0, 1), weft.NewAxis(), weft.At(1)).Assign(turned.Slice(weft.At(0), weft.At(-1))))
	same := x.Slice(weft.At(1), weft.At(1))
	noError(t, same.Assign(same))
	wantNumbers(t, x, 0, 5, 0.5, 7, 4, 5)
	wantNumbers(t, turned, 0.5, 5, 5, 4, 0, 7)
}

func TestARefusedAssignToOneElementWritesNothing(t *testing.T) {
	x := counted(2, 3)
	wantFailure(t, x.Slice(weft.At(2), weft.At(0)).Assign(9), weft.ErrIndex)
	wantFailure(t, x.Slice(weft.At(1), weft.At(-4)).Assign(9), weft.ErrIndex)
	wantFailure(t, x.Slice(weft.At(0), weft.At(0)).Assign(vec(8, 9)), weft.ErrShape)
	wantFailure(t, x.Slice(weft.At(0), weft.At(0)).Assign("9"), weft.ErrDType)
	wantFailure(t, x.BroadcastTo(2, 2, 3).Slice(weft.At(0), weft.At(0), weft.At(0)).Assign(9), weft.ErrReadOnly)
	wantFailure(t, x.Slice(weft.Pick([]int{1})).Slice(weft.At(0), weft.At(0)).Assign(9), weft.ErrReadOnly)
	wantNumbers(t, x, 0, 1, 2, 3, 4, 5)
}

// Eager ops keep their plans, which all the blocks here have in common.
func TestSmallOpsOfOneLayoutReadTheirOwnDataAtTheirOwnOffset(t *testing.T) {
	for _, start := range []float64{0, 100} {
		x := counted(3, 2, 2).Add(start)
		for _, i := range []int{2, 0, 1} {
			block, a := x.Slice(weft.At(i)), start+float64(4*i)
			b, c, d := a+1, a+2, a+3
			flipped := block.Slice(weft.All().Step(-1))
			wantNumbers(t, block.Mul(flipped), a*c, b*d, c*a, d*b)
			wantNumbers(t, block.Sum(weft.Axes(1)), a+b, c+d)
			wantNumbers(t, block.Max(weft.Axes(1)), b, d)
			wantNumbers(t, flipped.Sum(weft.Axes(1)), c+d, a+b)
			wantNumbers(t, block.MatMul(block), a*a+b*c, a*b+b*d, c*a+d*c, c*b+d*d)
			wantNumbers(t, block.MatMul(flipped), a*c+b*a, a*d+b*b, c*c+d*a, c*d+d*b)
		}
	}
}
