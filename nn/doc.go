// Package nn has the layers and losses of neural networks, as plain functions of
// tensors. All of them are differentiable, and work under [weft.Compile].
//
// There are no layer objects. Keep the parameters in a struct of tensors, write
// the model as a function of that struct, and give it to [weft.Grad]. [HeNormal] and
// its like draw the first weights, and package optim updates them.
//
// Layouts are PyTorch's, so its weights load as they are: images are [batch,
// channels, space...], with any number of spatial axes. The exception is
// [CrossEntropy], whose classes are on the last axis.
//
// As in package weft, a function that fails returns a tensor that carries the
// error. Each function lists its options, and any other option is an error.
package nn
