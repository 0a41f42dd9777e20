package compile_test

import (
	"testing"

	"github.com/weft/weft/nn"
)

func TestLongCausalAttentionSkipsMostHiddenScores(t *testing.T) {
	if testing.Short() {
		t.Skip("the sequence is long")
	}
	x := matrix(1, 3072, width)
	written := func(opts ...nn.Option) int {
		s := spyOn(t, gradient(func(x tensor) tensor { return nn.Attention(x, x, x, opts...) }))
		return s.record(x).Written
	}
	if causal, all := written(nn.Causal()), written(); causal == 0 || causal > all*2/3 {
		t.Errorf("the gradient writes %d elements if causal, and otherwise %d", causal, all)
	}
}
