// Package cases checks models against data in ONNX's test layout:
//
//	model.onnx
//	data.json                    tolerances, optional
//	test_data_set_0/input_0.pb
//	test_data_set_0/output_0.pb
package cases

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/bridge"
	"github.com/weft/weft/internal/format/tensorproto"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/onnx/pb"
)

// ModelFile is the name of a case's model.
const ModelFile = "model.onnx"

// Case is a folder with a model and its data sets.
type Case struct {
	Model     string   // The path of the model in the file system.
	Sets      []string // The paths of the data sets.
	Tolerance Tolerance
	fsys      fs.FS
}

// Find returns the folders at or below root that have a model.
func Find(fsys fs.FS, root string) (folders []string, err error) {
	err = fs.WalkDir(fsys, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if _, err := fs.Lstat(fsys, path.Join(name, ModelFile)); err == nil {
			folders = append(folders, name)
			return fs.SkipDir
		}
		return nil
	})
	return folders, err
}

// Open lists the case in a folder and reads its tolerances.
func Open(fsys fs.FS, folder string) (*Case, error) {
	c := &Case{Model: path.Join(folder, ModelFile), Tolerance: Tolerance{Relative: 1e-3, Absolute: 1e-7}, fsys: fsys}
	entries, err := fs.ReadDir(fsys, folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "test_data_set") {
			c.Sets = append(c.Sets, path.Join(folder, entry.Name()))
		}
	}
	if c.Sets == nil {
		return nil, fault.New(fault.Format, "there is no folder test_data_set_0 beside the model")
	}
	text, err := fs.ReadFile(fsys, path.Join(folder, "data.json"))
	if err == nil {
		err = json.Unmarshal(text, &c.Tolerance)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("data.json: %w", err)
	}
	return c, nil
}

// InputNames returns the names that the data sets give their inputs. Loading the
// model with them as inputs lets the data override initializers.
func (c *Case) InputNames() (names []string) {
	for _, set := range c.Sets {
		tensors, _ := c.read(nil, set, "input") // Check reports a bad file.
		for _, t := range tensors {
			names = append(names, t.name)
		}
	}
	return names
}

// Check compiles the graph and runs it on each data set. A wrong answer matches [ErrWrong].
func (c *Case) Check(ctx context.Context, g *weft.Graph, opts ...weft.CompileOption) error {
	program, err := g.Compile(ctx, opts...)
	if err != nil {
		return err
	}
	return c.CheckWith(g, func(in weft.Values) (weft.Values, error) { return program.Run(ctx, in) })
}

// Runner computes a graph's outputs.
type Runner func(in weft.Values) (weft.Values, error)

// CheckWith is [Case.Check] for any way of running the graph.
func (c *Case) CheckWith(g *weft.Graph, run Runner) error {
	for _, set := range c.Sets {
		if err := c.checkSet(bridge.Graph(g), run, set); err != nil {
			return fmt.Errorf("%s: %w", path.Base(set), err)
		}
	}
	return nil
}

func (c *Case) checkSet(g *graph.Graph, run Runner, set string) error {
	inputs, err := c.readFor(g.Inputs, set, "input")
	if err != nil {
		return err
	}
	wanted, err := c.readFor(g.Outputs, set, "output")
	if err != nil {
		return err
	}
	if len(wanted) == 0 {
		return fault.New(fault.Format, "there is no file output_0.pb to compare with")
	}
	in := weft.Values{}
	for _, t := range inputs {
		if !t.value.IsNone() {
			in[t.name] = bridge.Tensor(t.value)
		}
	}
	out, err := run(in)
	if err != nil {
		return err
	}
	for _, want := range wanted {
		got := cmp.Or(bridge.Value(out[want.name]), graph.None)
		if err := c.Tolerance.Compare(want.name, got, want.value); err != nil {
			return err
		}
	}
	return nil
}

type tensor struct {
	name  string
	value *graph.Value
}

// read returns the tensors in the files kind_0.pb, kind_1.pb and so on. The port at a
// file's position, if there is one, tells whether it holds a sequence or an optional.
func (c *Case) read(ports []graph.Port, set, kind string) (tensors []tensor, err error) {
	for {
		name := fmt.Sprintf("%s_%d.pb", kind, len(tensors))
		file, err := fs.ReadFile(c.fsys, path.Join(set, name))
		if errors.Is(err, fs.ErrNotExist) {
			return tensors, nil
		} else if err != nil {
			return nil, err
		}
		var container *graph.Container
		if len(tensors) < len(ports) {
			container = ports[len(tensors)].Container
		}
		t, err := decode(file, container)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		tensors = append(tensors, t)
	}
}

func decode(file []byte, c *graph.Container) (tensor, error) {
	if c != nil {
		name, v, err := tensorproto.DecodeContainer(file, c.Sequence, c.Optional)
		return tensor{name, v}, err
	}
	proto, err := pb.DecodeTensor(file)
	if err != nil {
		return tensor{}, err
	}
	a, err := proto.Array()
	return tensor{proto.Name, graph.FromArray(a)}, err
}

// readFor is read with the names of ports: the tensors' own if each names a
// different port, and otherwise those at their positions.
func (c *Case) readFor(ports []graph.Port, set, kind string) ([]tensor, error) {
	tensors, err := c.read(ports, set, kind)
	if err != nil {
		return nil, err
	}
	if len(tensors) > len(ports) {
		return nil, fault.New(fault.Format, "there are %d %s files, and the model has %d %ss",
			len(tensors), kind, len(ports), kind)
	}
	matched := slices.DeleteFunc(slices.Clone(ports), func(p graph.Port) bool {
		return !slices.ContainsFunc(tensors, func(t tensor) bool { return t.name == p.Name })
	})
	if len(matched) < len(tensors) {
		for i := range tensors {
			tensors[i].name = ports[i].Name
		}
	}
	return tensors, nil
}
