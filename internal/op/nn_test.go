package op_test

func init() {
	sample("cross_correlation", floats(2, 2, 4, 3), floats(4, 1, 2, 2),
		[]int{2, 1}, []int{1, 2}, []int{1, 0}, []int{0, 1}, 2)
	sample("conv", floats(1, 2, 6), floats(2, 2, 2), floats(2), 2, []int{1, 2}, 2)
	sample("conv_transpose", floats(1, 2, 3), floats(2, 2, 3), floats(4), 2, []int{1, 0}, 3, 2, 1)
	sample("conv conv_transpose", floats(1, 1, 3, 3), floats(1, 1, 2, 2))
	sample("max_pool avg_pool", floats(1, 2, 4, 3), 2, []int{2, 1}, []int{1, 0, 0, 1}, 1, true)
	sample("argmax_pool norm_pool", floats(1, 2, 4, 3), 2, []int{2, 1}, []int{1, 0, 0, 1}, 1, true)
	sample("max_pool avg_pool", floats(1, 1, 6, 5), 5, 1, 1)
	sample("avg_pool", floats(1, 1, 6), 3, 2, 1, 1, true, true)

	sample("layer_norm rms_norm", floats(2, 4), floats(4), floats(4))
	sample("batch_norm", floats(2, 3, 2), floats(3), positives(3), floats(3), floats(3))
	sample("batch_moments", floats(2, 3, 2))
	sample("group_norm", floats(2, 4, 2), 2, floats(4), floats(4))

	sample("attention", floats(4, 2, 2), floats(2, 3, 2), floats(2, 3, 1), floats(2, 3))
	sample("attention", floats(2, 2), floats(3, 2), floats(3, 2), of([]bool{false, true, true}), 0.7, true)
	sample("linear", floats(2, 3), floats(4, 3), floats(4))
	sample("dropout", floats(2, 4), 0.4, of(3))
	sample("silu mish gelu_tanh hard_sigmoid hard_swish leaky_relu elu", between(-4, 4, 2, 4))

	sample("cross_entropy", floats(3, 4), of([]int{3, -1, 0}), 0.1, -1)
	sample("cross_entropy binary_cross_entropy_with_logits mean_squared_error huber_loss",
		floats(2, 3), between(0, 1, 2, 3))
}
