package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/vespa/rankprofile"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/vespa"
)

type export struct {
	*shared
	to, name, schema string
	sizes            map[string]int
	outputs          []string
}

func newExport(s *shared) *cobra.Command {
	e := &export{shared: s}
	cmd := withAction(&cobra.Command{
		Use:   "export MODEL|EXPR [INPUT...] --to onnx|vespa -o PATH",
		Short: "Write a model or an expression as ONNX, or as a Vespa rank profile",
		Long: `Write a model or an expression as an ONNX file, or as a rank profile with its
constants in the folder of a Vespa application package.

--size fixes a symbolic size by its name. An INPUT fixes the type and the shape of
its input; its values are not used. "weft verify --via" checks an export.

` + modelHelp,
		Example: `  weft export model.onnx --to vespa --size batch=1 -o application
  weft export 'softmax(x * 2)' 'x=zeros([1, 4], float32)' --to onnx -o layer.onnx`,
	}, 1, -1, e.run)
	flags := cmd.Flags()
	flags.StringVar(&e.to, "to", "", "the `FORMAT` to write: onnx or vespa")
	flags.StringToIntVar(&e.sizes, "size", nil, "fix a symbolic size, as `NAME=N`; may be repeated")
	flags.Lookup("size").DefValue = ""
	flags.StringArrayVar(&e.outputs, "select", nil, "keep only the output with this `NAME`; may be repeated")
	flags.StringVar(&e.name, "name", "", "the `NAME` of the rank profile (default: from the model's file)")
	flags.StringVar(&e.schema, "schema", "", "the `NAME` of the rank profile's schema (default: doc)")
	return cmd
}

const fixSizes = "fix sizes with --size NAME=N, or with an INPUT"

type exportReport struct {
	Path string `json:"path"`
}

func (r exportReport) text(w io.Writer) { fmt.Fprintln(w, r.Path) }

func (e *export) run(ctx context.Context, args []string) error {
	switch {
	case e.to != "onnx" && e.to != "vespa":
		return errors.New("give --to onnx or --to vespa")
	case e.output == "":
		return errors.New("give -o PATH: a file for onnx, or a folder for vespa")
	case e.outputFormat != "":
		return errors.New("--to names the format of an export, not --output-format")
	case e.to == "vespa" && e.output == standard:
		return errors.New("--to vespa writes a folder, which cannot go to standard output")
	case e.to == "onnx" && e.name+e.schema != "":
		return errors.New("--name and --schema apply only to --to vespa")
	}
	g, err := e.load(ctx, args)
	if err != nil {
		return err
	}
	path := e.output
	switch {
	case e.to == "vespa":
		path, err = e.toVespa(ctx, g)
	case e.toFile():
		err = onnx.Save(path, g)
	default:
		err = toStdout(func(w io.Writer) error { return onnx.Write(w, g) })
	}
	if errors.Is(err, weft.ErrShape) && slices.ContainsFunc(g.Inputs(), hasOpenSize) {
		return fmt.Errorf("%w; %s", err, fixSizes)
	} else if err != nil || !e.toFile() {
		return err
	}
	return toStdout(func(w io.Writer) error { return writeAs(w, exportReport{path}, e.json) })
}

func hasOpenSize(p weft.Port) bool { return slices.Contains(p.Type.Shape(), -1) }

func (e *export) load(ctx context.Context, args []string) (g *weft.Graph, err error) {
	var like weft.Values
	if isModel(ctx, args) {
		g, like, err = e.loadModel(ctx, args[0], args[1:])
	} else {
		g, err = expressionGraph(args)
	}
	if err == nil && len(e.outputs) > 0 {
		g, err = g.SelectOutputs(e.outputs...)
	}
	if err == nil && len(e.sizes) > 0 {
		g, err = g.BindSizes(e.sizes)
	}
	if err == nil && len(like) > 0 {
		g, err = g.Bind(typesOf(like))
	}
	return g, err
}

func (e *export) toVespa(ctx context.Context, g *weft.Graph) (string, error) {
	var opts []vespa.Option
	if e.name != "" {
		opts = append(opts, vespa.Name(e.name))
	}
	if e.schema != "" {
		opts = append(opts, vespa.Schema(e.schema))
	}
	path, err := vespa.Export(ctx, g, e.output, opts...)
	if err != nil {
		return "", err
	}
	profile, err := os.ReadFile(path)
	if bytes.Contains(profile, []byte("# "+rankprofile.UnboundWarning+"\n")) {
		fmt.Fprintf(os.Stderr, "weft: %s, and this profile has one; %s\n", rankprofile.UnboundWarning, fixSizes)
	}
	return path, err
}
