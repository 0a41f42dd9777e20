package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/internal/format/tensorjson"
	"github.com/weft/weft/tensorio"
)

const inputHelp = `An INPUT is one of:
  name=[1,2,3]    a literal, in JSON or as an expression: 'x=ones([2, 3])'
  name=FILE       a .npy, .csv, .tsv, .json, .pb, .png, .jpg or .webp file
  name=FILE:key   one tensor of a .npz, .safetensors or .json file, or a CSV column
  name=IMAGE:how  an image read as upright (by EXIF), 16bit or indices (of its palette)
  FILE            a file that names its tensors, or the tensor for the only input

A FILE of - is standard input, which is CSV unless --input-format says otherwise.`

// need is an input that an expression or a model has.
type need struct {
	name     string
	dtype    dtype.Type // Invalid if any will do.
	optional bool
	port     weft.Type // Of a model, which may take a sequence or an optional.
}

// needs reads INPUT arguments.
type needs []need

// read returns the tensors that the arguments name, and those that whole files
// hold. The former replace the latter.
func (ns needs) read(args []string) (named, found weft.Values, err error) {
	named, found = weft.Values{}, weft.Values{}
	for _, arg := range args {
		values, into := weft.Values{}, found
		if name, source, ok := ns.split(arg); ok {
			into = named
			if values[name], err = ns.find(name).read(source); err != nil {
				return nil, nil, fmt.Errorf("input %q: %w", name, err)
			}
		} else if values, err = ns.readFile(arg); err != nil {
			return nil, nil, err
		}
		if err := ns.merge(into, values); err != nil {
			return nil, nil, err
		}
	}
	return named, found, nil
}

func (ns needs) merge(into, values weft.Values) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if into[name] != nil && ns.has(name) {
			return fmt.Errorf("input %q is given twice", name)
		}
		into[name] = values[name]
	}
	return nil
}

func (ns needs) has(name string) bool {
	return slices.ContainsFunc(ns, func(n need) bool { return n.name == name || n.isItem(name) })
}

func (ns needs) find(name string) need {
	if i := slices.IndexFunc(ns, func(n need) bool { return n.name == name }); i >= 0 {
		return ns[i]
	}
	if i := slices.IndexFunc(ns, func(n need) bool { return n.isItem(name) }); i >= 0 {
		return need{name: name, dtype: ns[i].dtype}
	}
	return need{name: name}
}

// split separates name=source. Both may hold "=", so a known name decides, and
// then the existence of a file.
func (ns needs) split(arg string) (name, source string, ok bool) {
	for _, n := range ns {
		if rest, found := strings.CutPrefix(arg, n.name+"="); found && len(n.name) > len(name) {
			name, source, ok = n.name, rest, true
		}
	}
	if _, _, whole := findFile(arg); whole {
		_, _, both := findFile(source)
		return name, source, ok && both
	}
	if ok {
		return name, source, true
	}
	return strings.Cut(arg, "=")
}

// findFile separates FILE:key. Both may hold ":", so the longest path that exists is the file.
func findFile(source string) (path, key string, ok bool) {
	for end := len(source); end > 0; end = strings.LastIndexByte(source[:end], ':') {
		if source[:end] == standard || exists(source[:end]) {
			return source[:end], source[min(end+1, len(source)):], true
		}
	}
	return "", "", false
}

var imageOptions = map[string]tensorio.ReadOption{
	"upright": tensorio.Upright(), "16bit": tensorio.FullDepth(), "indices": tensorio.PaletteIndices(),
}

// keyOptions returns what the key of FILE:key asks for: a tensor, or ways to read an image.
func keyOptions(f tensorio.Format, key string) (opts []tensorio.ReadOption, err error) {
	if key == "" || f != tensorio.PNG && f != tensorio.JPEG && f != tensorio.WebP {
		return []tensorio.ReadOption{tensorio.Select(key)}, nil
	}
	for word := range strings.SplitSeq(key, ",") {
		if imageOptions[word] == nil {
			return nil, fmt.Errorf("%s is not a way to read an image: there are %s",
				format.Quote(word), format.List(slices.Sorted(maps.Keys(imageOptions))))
		}
		opts = append(opts, imageOptions[word])
	}
	return opts, nil
}

func exists(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// readFile reads an argument that gives no name.
func (ns needs) readFile(arg string) (weft.Values, error) {
	path, key, ok := findFile(arg)
	if !ok {
		return nil, fmt.Errorf("%s is neither a file nor name=VALUE", format.Quote(arg))
	}
	required := slices.DeleteFunc(slices.Clone(ns), func(n need) bool { return n.optional })
	if len(required) == 1 && required[0].isContainerIn(path) {
		t, err := required[0].readContainer(path)
		return weft.Values{required[0].name: t}, err
	}
	var opts []tensorio.ReadOption
	for _, n := range ns {
		opts = append(opts, n.parseAs(n.name))
	}
	if len(required) == 1 {
		opts = append(opts, required[0].parseAs())
	}
	values, err := loadFile(path, key, opts...)
	if err != nil || len(values) != 1 {
		return values, err
	}
	switch name := slices.Collect(maps.Keys(values))[0]; {
	case len(required) == 1 && !ns.has(name):
		return weft.Values{required[0].name: values[name]}, nil
	case name == tensorio.Unnamed:
		return nil, fmt.Errorf("%s does not name its tensor: write name=%[1]s, or name=%[1]s:column", arg)
	default:
		return values, nil
	}
}

func (n need) parseAs(names ...string) tensorio.ReadOption {
	if n.dtype == dtype.Invalid {
		return nil
	}
	return tensorio.ParseAs(weft.DType(n.dtype), names...)
}

// read returns the tensor for what follows "name=".
func (n need) read(source string) (*weft.Tensor, error) {
	if n.port.IsSequence() || n.isContainerIn(source) {
		return n.readContainer(source)
	}
	if tensorjson.Valid([]byte(source)) {
		values, err := tensorio.Read(strings.NewReader(source), tensorio.JSON, n.parseAs())
		if err == nil && values[tensorio.Unnamed] == nil {
			err = errors.New(`a JSON object must have the form {"dtype": ..., "shape": ..., "data": ...}`)
		}
		return values[tensorio.Unnamed], err
	}
	if path, key, ok := findFile(source); ok {
		values, err := loadFile(path, key, n.parseAs())
		if err != nil {
			return nil, err
		}
		names := slices.Sorted(maps.Keys(values))
		if len(names) != 1 {
			return nil, inPath(path,
				fmt.Errorf("one tensor is needed, and the file holds %s: pick one by name", format.List(names)))
		}
		return values[names[0]], nil
	}
	e, err := expr.Parse(source)
	switch {
	case err == nil && len(e.Inputs()) == 0:
		return n.convert(e.Eval(nil))
	case source == "":
		return nil, errors.New(`nothing follows "="`)
	case strings.ContainsAny(source, "[("):
		if err == nil {
			err = e.Eval(nil).Err()
		}
		return nil, fmt.Errorf("%s is neither a file nor a literal: %w", format.Quote(source), err)
	default:
		return nil, fmt.Errorf("there is no file %q", source)
	}
}

// convert gives a literal the input's type. Floats are rounded, and no other value may change.
func (n need) convert(t *weft.Tensor) (*weft.Tensor, error) {
	if n.dtype == dtype.Invalid || t.Err() != nil {
		return t, t.Err()
	}
	cast := t.Cast(weft.DType(n.dtype))
	same, err := weft.Item[bool](cast.Equal(t).All())
	if err != nil || !same && (!n.dtype.IsFloat() || dtype.Type(t.DType()).IsComplex()) {
		return nil, fmt.Errorf("the values do not fit %s", n.dtype)
	}
	return cast, nil
}

// modelInputs reads the inputs for a model, in its types where the data leaves that open.
func modelInputs(ns needs, args []string) (weft.Values, error) {
	in, found, err := ns.read(args)
	if err != nil {
		return nil, err
	}
	for _, n := range ns {
		take := func(name string) *weft.Tensor {
			t := cmp.Or(in[name], found[name])
			delete(in, name)
			// NumPy and pandas make float64 unless they are told otherwise.
			if t != nil && t.DType() == weft.Float64 && n.dtype.IsFloat() && n.dtype != dtype.Float64 {
				fmt.Fprintf(os.Stderr, "weft: input %q is narrowed from float64 to the model's %s\n", name, n.dtype)
				t = t.Cast(weft.DType(n.dtype))
			}
			return t
		}
		t := take(n.name)
		if t == nil && n.port.IsSequence() {
			t = n.gatherItems(take)
		}
		if t != nil {
			in[n.name] = t
		}
	}
	return in, nil
}
