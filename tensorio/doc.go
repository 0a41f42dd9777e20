// Package tensorio reads and writes tensors in the files that other tools use:
// NumPy's .npy and .npz, safetensors, CSV and TSV, JSON and ONNX tensors. It
// also reads sharded safetensors, and PNG, JPEG and WebP images: see
// [Upright], [FullDepth] and [PaletteIndices]. [FromImage] and [ToImage] convert
// images that are in memory.
//
//	x, err := tensorio.LoadTensor("prices.csv", tensorio.Select("close"))
//	table, err := tensorio.Load("prices.csv", tensorio.Columns())
//	weights, err := tensorio.Load("model.safetensors")
//	err = tensorio.Save("out.npy", weft.Values{tensorio.Unnamed: x.Log()})
//
// A file is a set of named tensors. Where a file gives its one tensor no name,
// as .npy, images and a matrix in CSV do not, the name is [Unnamed].
//
// Files need not be trusted. A size in a header is checked against the bytes
// that are there and the memory limit before anything is allocated, and a
// damaged file is an error that matches [weft.ErrFormat].
package tensorio
