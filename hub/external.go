package hub

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"maps"
	"os"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// nested gives, for each of ONNX's messages that can lead to a tensor, the fields that do and their messages.
var nested = map[string]map[protowire.Number]string{
	"model":     {7: "graph", 25: "function"},
	"function":  {7: "node", 11: "attribute"},
	"graph":     {1: "node", 5: "tensor", 15: "sparse"},
	"node":      {5: "attribute"},
	"attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
	"sparse":    {1: "tensor", 2: "tensor"},
	"tensor":    {13: "entry"},
	"entry":     {1: "key", 2: "value"},
}

// externalData lists the files that a model names for its tensors. It steps over the weights without reading them,
// and stops at what is malformed, which is for the loader to report.
func externalData(ctx context.Context, model string) ([]string, error) {
	f, err := os.Open(model)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	s := scanner{ctx: ctx, file: f, in: bufio.NewReader(f), locations: map[string]bool{}}
	s.message("model", info.Size(), 0)
	return slices.Sorted(maps.Keys(s.locations)), ctx.Err()
}

type scanner struct {
	ctx       context.Context
	file      io.ReadSeeker
	in        *bufio.Reader
	offset    int64
	locations map[string]bool
}

func (s *scanner) ReadByte() (byte, error) {
	s.offset++
	return s.in.ReadByte()
}

func (s *scanner) skip(n int64) (err error) {
	s.offset += n
	if n <= int64(s.in.Buffered()) {
		_, err = s.in.Discard(int(n))
		return err
	}
	_, err = s.file.Seek(s.offset, io.SeekStart)
	s.in.Reset(s.file)
	return err
}

// field reads a tag, and returns how many bytes of the field are left. They are a message or a string if delimited.
func (s *scanner) field() (number protowire.Number, length uint64, delimited bool, err error) {
	tag, err := binary.ReadUvarint(s)
	if err != nil {
		return 0, 0, false, err
	}
	number, wire := protowire.DecodeTag(tag)
	switch wire {
	case protowire.VarintType:
		_, err = binary.ReadUvarint(s)
	case protowire.Fixed32Type:
		length = 4
	case protowire.Fixed64Type:
		length = 8
	default:
		length, err = binary.ReadUvarint(s)
	}
	return number, length, wire == protowire.BytesType, err
}

// message reads up to the offset end, and reports whether all was well.
func (s *scanner) message(kind string, end int64, depth int) bool {
	const deepest, longestName = 1000, 4096
	var key, value string
	for s.offset < end {
		number, length, delimited, err := s.field()
		if err != nil || s.offset > end || length > uint64(end-s.offset) || depth > deepest || s.ctx.Err() != nil {
			return false
		}
		inner := nested[kind][number]
		if delimited && nested[inner] != nil {
			if !s.message(inner, s.offset+int64(length), depth+1) {
				return false
			}
			continue
		}
		if kind == "entry" {
			text, _ := s.in.Peek(int(min(length, longestName))) // It is short only if the file has shrunk.
			switch inner {
			case "key":
				key = string(text)
			case "value":
				value = string(text)
			}
		}
		if s.skip(int64(length)) != nil {
			return false
		}
	}
	if key == "location" {
		s.locations[value] = true
	}
	return true
}
