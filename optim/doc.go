// Package optim has the optimisers that train a model, as pure functions of a struct of
// tensors. So a whole step compiles, also inside [weft.Scan].
//
//	adam := optim.AdamW[model](optim.WarmUp(100, optim.Cosine(1e-3, 0, 900)))
//	state := adam.Init(params)
//	for range 1000 {
//		_, grads := weft.Grad(loss, params)
//		grads, _ = optim.ClipNorm(grads, 1)
//		params, state = adam.Step(params, grads, state)
//	}
//
// The updates are PyTorch's, and so are the defaults.
//
// # Rates
//
// A learning rate is a Go number, a scalar tensor or a [Schedule]. A schedule reads the
// count of steps in the [State], and a tensor may be an input of the compiled step, so
// neither is traced again when the rate changes.
//
// # Parameters
//
// The parameters are a *weft.Tensor, or a struct, slice or map of tensors, as for
// [weft.Grad]. Only floats and complex numbers are updated. Other tensors, nil tensors and
// other fields pass through.
//
// Floats of fewer than 32 bits are updated in float32, and the state keeps what rounding
// takes from them, so that small updates add up. The gradient of a complex number holds
// the slopes along its two parts, and Adam scales both by its magnitude.
//
// # Errors
//
// As in package weft, a function that fails returns tensors that carry the error.
package optim
