// Package tokenizer turns text into token ids and back, as a Hugging Face
// tokenizer.json says. Its ids, offsets and decoded text are those of Python's
// tokenizers, except that offsets count bytes.
//
//	t, err := tokenizer.Load("tokenizer.json")
//	e, err := t.Encode("Hello, world", tokenizer.Truncate(512))
//	text, err := t.Decode(e.IDs)
//
// A damaged file is an error that matches [weft.ErrFormat], and a component that
// is not implemented is one that names it and matches [weft.ErrUnsupported].
package tokenizer
