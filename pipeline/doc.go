// Package pipeline goes from a text or a photo to an answer: it prepares the input,
// runs an ONNX model, and makes vectors, rankings, labels or text of the result.
//
//	model, err := pipeline.OpenEmbedder(ctx, "hf:Xenova/all-MiniLM-L6-v2")
//	...
//	vectors, err := model.Embed(ctx, []string{"A cat sleeps.", "Rates fell again."})
//
// A model is a folder in Hugging Face's layout, an .onnx file in such a folder, or
// hf:ORG/NAME, which package hub downloads. Its own files say how long a text may be,
// how to pool, what the labels are, how to prepare an image and how to write a chat.
// A setting in them that is not implemented gives an error that matches
// [weft.ErrUnsupported].
//
// An [Embedder], a [Reranker], a [Classifier] and a [Generator] are safe for concurrent
// use. Open one once, and keep it: opening it and its first call take far longer than later ones.
package pipeline
