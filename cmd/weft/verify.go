package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/onnx/cases"
	"github.com/weft/weft/internal/vespa/roundtrip"
	"github.com/weft/weft/onnx"
)

// route returns the graph that stands for a model in a check.
type route func(*weft.Graph) (*weft.Graph, error)

// routes has one for each value of --via.
var routes = map[string]route{
	"":      func(g *weft.Graph) (*weft.Graph, error) { return g, nil },
	"onnx":  viaONNX,
	"vespa": roundtrip.Graph,
}

func viaONNX(g *weft.Graph) (*weft.Graph, error) {
	var file bytes.Buffer
	if err := onnx.Write(&file, g); err != nil {
		return nil, err
	}
	return onnx.LoadBytes(file.Bytes(), onnx.KeepInputs(portNames(g.Inputs())...))
}

func newVerify(s *shared) *cobra.Command {
	var via string
	cmd := withAction(&cobra.Command{
		Use:   "verify FOLDER...",
		Short: "Check ONNX models against their expected outputs",
		Long: `Check ONNX models against their expected outputs.

Each FOLDER is searched, at any depth, for cases in ONNX's test layout:

  model.onnx
  test_data_set_0/input_0.pb, output_0.pb, ...
  data.json   optional: "rtol" (1e-3), "atol" (1e-7) and "atol_by_output"

A case passes, is wrong, or is refused. The exit status is 1 unless all pass.`,
		Example: `  weft verify models/
  weft verify models/mnist --via vespa --json`,
	}, 1, -1, func(ctx context.Context, folders []string) error {
		through, ok := routes[via]
		if !ok {
			return fmt.Errorf("--via must be onnx or vespa, not %q", via)
		}
		r, err := findCases(folders)
		if err != nil {
			return err
		}
		bar := progressbar.NewOptions(len(r.Cases),
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowCount(),
			progressbar.OptionClearOnFinish(), progressbar.OptionSetVisibility(isTerminal(os.Stderr)))
		for i, c := range r.Cases {
			bar.Describe(printable(filepath.Base(c.Folder)))
			r.record(i, verify(ctx, c.Folder, through, s))
			if ctx.Err() != nil {
				return ctx.Err()
			}
			_ = bar.Add(1) // The outcome does not depend on the bar.
		}
		if err := s.writeReport(r); err != nil || r.Passed == len(r.Cases) {
			return err
		}
		return fmt.Errorf("%d of %d cases did not pass", len(r.Cases)-r.Passed, len(r.Cases))
	})
	cmd.Flags().StringVar(&via, "via", "",
		"export each model as `FORMAT` (onnx or vespa), read that back and check it instead")
	return cmd
}

func findCases(roots []string) (*verifyReport, error) {
	r := new(verifyReport)
	for _, root := range roots {
		if filepath.Base(root) == cases.ModelFile {
			root = filepath.Dir(root)
		}
		folders, err := cases.Find(os.DirFS(root), ".")
		if e, ok := errors.AsType[*fs.PathError](err); ok {
			e.Path = filepath.Join(root, e.Path)
		}
		if err != nil {
			return nil, err
		}
		if len(folders) == 0 {
			return nil, fmt.Errorf("there is no %s in or below %s", cases.ModelFile, root)
		}
		for _, folder := range folders {
			r.Cases = append(r.Cases, outcome{Folder: filepath.Join(root, folder)})
		}
	}
	return r, nil
}

func verify(ctx context.Context, folder string, via route, s *shared) error {
	c, err := cases.Open(os.DirFS(folder), ".")
	if err != nil {
		return err
	}
	g, err := onnx.Load(filepath.Join(folder, cases.ModelFile), onnx.KeepInputs(c.InputNames()...))
	if err != nil {
		return err
	}
	if g, err = via(g); err != nil {
		return err
	}
	return c.Check(ctx, g, s.compileOptions()...)
}

type outcome struct {
	Folder string `json:"folder"`
	Status string `json:"status"`
	Reason string `json:"reason,omitempty"`
}

type verifyReport struct {
	Passed  int       `json:"passed"`
	Wrong   int       `json:"wrong"`
	Refused int       `json:"refused"`
	Cases   []outcome `json:"cases"`
}

func (r *verifyReport) record(i int, err error) {
	c := &r.Cases[i]
	switch {
	case err == nil:
		c.Status = "pass"
		r.Passed++
	case errors.Is(err, cases.ErrWrong):
		c.Status, c.Reason = "wrong", err.Error()
		r.Wrong++
	default:
		c.Status, c.Reason = "refused", err.Error()
		r.Refused++
	}
}

func (r *verifyReport) text(w io.Writer) {
	for _, c := range r.Cases {
		fmt.Fprintf(w, "%-8s %s\n", c.Status, printable(c.Folder))
		for line := range strings.Lines(c.Reason) {
			fmt.Fprintf(w, "%-10s %s\n", "", printable(strings.TrimRight(line, "\n")))
		}
	}
	fmt.Fprintf(w, "%d passed, %d wrong, %d refused\n", r.Passed, r.Wrong, r.Refused)
}
