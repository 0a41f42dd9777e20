package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/tensorio"
)

// standard is the path of standard input and of standard output.
const standard = "-"

// streams is what the process knows of the inputs that can be read only once.
var streams = struct {
	format formatFlag
	read   map[string][]byte
	// sourceOnStdin says that standard input has given the expression, and so has no data.
	sourceOnStdin bool
}{read: map[string][]byte{}}

// formatFlag is a flag that names a format by its extension.
type formatFlag string

func (f *formatFlag) Set(name string) error {
	*f = formatFlag(strings.ToLower(strings.TrimPrefix(name, ".")))
	return nil
}

func (f *formatFlag) String() string { return string(*f) }

func (*formatFlag) Type() string { return "format" }

// tensorFormat returns the format of tensors that the flag names.
func (f formatFlag) tensorFormat() (tensorio.Format, error) {
	named, err := tensorio.FormatOf("." + string(f))
	return named, errors.Unwrap(err) // There is no path to report.
}

// formatOf returns the format that a path's extension names, or else --input-format.
func formatOf(path string) (tensorio.Format, error) {
	f, err := tensorio.FormatOf(path)
	if err != nil && (path == standard || streams.format != "") {
		return cmp.Or(streams.format, formatFlag(tensorio.CSV)).tensorFormat()
	}
	return f, err
}

// withContent calls use with the bytes of a file, a pipe or standard input, and adds the path to its error.
func withContent(path string, use func(*io.SectionReader) error) error {
	file := os.Stdin
	content, held := streams.read[path]
	if path != standard && !held {
		var err error
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			return inPath(path, use(io.NewSectionReader(file, 0, info.Size())))
		}
	}
	if !held {
		var err error
		if content, err = format.ReadAll(file); err != nil {
			return inPath(path, err)
		}
		streams.read[path] = content
	}
	return inPath(path, use(io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))))
}

// withData is [withContent] for tensors.
func withData(path string, use func(*io.SectionReader) error) error {
	if path == standard && streams.sourceOnStdin {
		return errors.New("standard input cannot give both the expression and data")
	}
	err := withContent(path, use)
	if errors.Is(err, weft.ErrFormat) && path == standard && streams.format == "" {
		return fmt.Errorf("%w (without --input-format, it is read as CSV)", err)
	}
	return err
}

func inPath(path string, err error) error {
	if err == nil {
		return nil
	}
	if path == standard {
		path = "standard input"
	}
	return fmt.Errorf("%s: %w", path, err)
}

// loadFile reads FILE:key, where FILE may be standard input.
func loadFile(path, key string, opts ...tensorio.ReadOption) (values weft.Values, err error) {
	f, err := formatOf(path)
	if err != nil {
		return nil, err
	}
	picks, err := keyOptions(f, key)
	if err != nil {
		return nil, inPath(path, err)
	}
	opts = append(opts, picks...)
	if f == tensorio.JSON && strings.EqualFold(filepath.Ext(path), ".json") {
		return tensorio.Load(path, opts...) // It may be the index of other files.
	}
	err = withData(path, func(r *io.SectionReader) error {
		values, err = tensorio.Read(r, f, opts...)
		return err
	})
	return values, err
}

// parseExpression parses EXPR, which may stand for standard input.
func parseExpression(arg string) (*expr.Expr, error) {
	if arg != standard {
		return expr.Parse(arg)
	}
	streams.sourceOnStdin = true
	var source []byte
	err := withContent(arg, func(r *io.SectionReader) (err error) {
		source, err = format.ReadText(r)
		return err
	})
	if err != nil {
		return nil, err
	}
	return expr.Parse(string(source))
}
