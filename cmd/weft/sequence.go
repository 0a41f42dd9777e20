package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/format/tensorproto"
	"github.com/weft/weft/tensorio"
)

const sequenceHelp = `A sequence x is given as x.0, x.1 and so on, as x=[] if it is empty, or as x=FILE.pb
with an ONNX SequenceProto. An optional input may be left out.`

// isItem reports whether a name is that of a tensor in the sequence that is needed.
func (n need) isItem(name string) bool {
	number, found := strings.CutPrefix(name, n.name+".")
	return n.port.IsSequence() && found && number != "" && strings.Trim(number, "0123456789") == ""
}

func isProto(path string) bool {
	f, _ := tensorio.FormatOf(path) // What has no format is no such file.
	return f == tensorio.TensorProto && exists(path)
}

// isContainerIn reports whether a file is to be read as ONNX's message for a sequence or an optional.
func (n need) isContainerIn(path string) bool {
	return (n.port.IsSequence() || n.port.IsOptional()) && isProto(path)
}

// readContainer reads a sequence or an optional as a whole. An empty optional is nil.
func (n need) readContainer(source string) (*weft.Tensor, error) {
	if source == "[]" {
		return weft.Sequence(), nil
	}
	if !isProto(source) {
		return nil, errors.New("the model takes a sequence. " + strings.ReplaceAll(sequenceHelp, "\n", " "))
	}
	file, err := os.ReadFile(source)
	if err != nil {
		return nil, err
	}
	_, v, err := tensorproto.DecodeContainer(file, n.port.IsSequence(), n.port.IsOptional())
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", source, err)
	case v.IsNone():
		return nil, nil
	default:
		return bridge.Tensor(v), nil
	}
}

// gatherItems returns the sequence whose tensors take finds, or nil if it finds none.
func (n need) gatherItems(take func(name string) *weft.Tensor) *weft.Tensor {
	var items []*weft.Tensor
	for item := take(format.ItemName(n.name, 0)); item != nil; item = take(format.ItemName(n.name, len(items))) {
		items = append(items, item)
	}
	if items == nil {
		return nil
	}
	return weft.Sequence(items...)
}

// encodeTensors is [tensorio.Write], except that a lone sequence goes into a .pb file as a SequenceProto.
func encodeTensors(w io.Writer, f tensorio.Format, values weft.Values, names []string) error {
	if f == tensorio.TensorProto && len(names) == 1 {
		if items, is := bridge.Value(values[names[0]]).Items(); is {
			file, err := tensorproto.EncodeSequence(names[0], items)
			if err == nil {
				_, err = w.Write(file)
			}
			return err
		}
	}
	return tensorio.Write(w, f, values, tensorio.InOrder(names...))
}
