package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline"
	"github.com/weft/weft/tensorio"
)

func newClassify(s *shared) *cobra.Command {
	var flags textFlags
	var top int
	cmd := flags.add(withAction(&cobra.Command{
		Use:   "classify MODEL [TEXT|IMAGE...]",
		Short: "Give labels to texts or to images",
		Long: `Give labels to texts or to images, whichever the model takes, the likeliest first. An IMAGE is a
JPEG, PNG or WebP file, which is turned upright. --input may list such files.

` + modelHelp,
		Example: `  weft classify ./sst-2 'A fine film.' 'A waste of two hours.'
  weft classify ./resnet-50 photos/*.jpg --top 1 --json`,
	}, 1, -1, func(ctx context.Context, args []string) error {
		inputs, err := flags.texts(args[1:])
		if err = cmp.Or(err, s.checkReportOutput()); err != nil {
			return err
		}
		if top < 0 {
			return errors.New("--top cannot be negative")
		}
		model, err := pipeline.OpenClassifier(ctx, args[0], s.pipelineOptions(flags.maxLength)...)
		if err != nil {
			return err
		}
		c := classified{inputs: inputs}
		if model.TakesImages() {
			c.labels, err = classifyFiles(ctx, model, inputs)
		} else {
			c.labels, err = model.Classify(ctx, inputs)
		}
		if err != nil {
			return err
		}
		for i, labels := range c.labels {
			if top > 0 && top < len(labels) {
				c.labels[i] = labels[:top]
			}
		}
		return s.writeReport(c)
	}))
	cmd.Flags().IntVar(&top, "top", 5, "give the `N` likeliest labels, or with 0 all")
	return cmd
}

// classifyFiles holds only as many images at a time as there are cores to decode them.
func classifyFiles(ctx context.Context, model *pipeline.Classifier, paths []string) ([][]pipeline.Label, error) {
	all := [][]pipeline.Label{}
	for some := range slices.Chunk(paths, runtime.GOMAXPROCS(0)) {
		images, errs := make([]*weft.Tensor, len(some)), make([]error, len(some))
		var readers sync.WaitGroup
		for i, path := range some {
			readers.Go(func() { images[i], errs[i] = readImage(path) })
		}
		readers.Wait()
		if err := errors.Join(errs...); err != nil {
			return nil, fmt.Errorf("the model takes images: %w", err)
		}
		labels, err := model.ClassifyImages(ctx, images)
		if err != nil {
			return nil, fmt.Errorf("of %q, %w", some, err)
		}
		all = append(all, labels...)
	}
	return all, nil
}

// readImage goes by the file's content, whatever its name.
func readImage(path string) (*weft.Tensor, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", path, errors.Unwrap(err))
	}
	defer file.Close()
	values, err := tensorio.Read(file, tensorio.JPEG, tensorio.Upright())
	return values[tensorio.Unnamed], inPath(path, err)
}

type classified struct {
	inputs []string
	labels [][]pipeline.Label
}

func (c classified) MarshalJSON() ([]byte, error) { return json.Marshal(c.labels) }

func (c classified) text(w io.Writer) {
	for i, labels := range c.labels {
		fmt.Fprintln(w, excerpt(c.inputs[i]))
		for _, label := range labels {
			fmt.Fprintf(w, "  %.4f  %s\n", label.Score, excerpt(label.Name))
		}
	}
}
