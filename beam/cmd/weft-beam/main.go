// Weft-beam is the job of "weft score" over many files, on any runner of Apache Beam.
//
//	weft-beam --model MODEL --input GLOB --output FOLDER [--keep COLUMN]... [Beam's flags]
//
// Each input gives one shard, in its own format and order. No shard appears until all are written.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx"

	"github.com/weft/weft/beam/internal/worker"
)

func main() {
	j := job{Feeds: map[string][]string{}}
	flag.StringVar(&j.Model.Path, "model", "",
		"the `MODEL`: an .onnx file, a folder in Hugging Face's layout, or hf:ORG/NAME")
	flag.StringVar(&j.Model.Variant, "variant", "", "use the model's file of this `NAME`: q4 is onnx/model_q4.onnx")
	flag.IntVar(&j.Model.MaxLength, "max-length", 0, "cut each text to `N` tokens (default: the model's limit)")
	input := flag.String("input", "", "the tables, as a `GLOB` in quotes: .csv, .tsv, .jsonl or .parquet")
	flag.StringVar(&j.Output, "output", "", "write the shards into this `FOLDER`")
	flag.StringVar(&j.Rejects, "rejects", "", "write bad rows into this `FOLDER`, and go on")
	flag.Func("keep", "copy this `COLUMN` to the output; may be repeated", func(column string) error {
		j.Keep = append(j.Keep, column)
		return nil
	})
	flag.Func("columns", "feed an input from these columns, as `INPUT=A,B`; may be repeated", func(feed string) error {
		name, columns, found := strings.Cut(feed, "=")
		if !found {
			return errors.New("write the input's name first, as in x=a,b")
		}
		j.Feeds[name] = append(j.Feeds[name], strings.Split(columns, ",")...)
		return nil
	})
	flag.Parse()
	beam.Init() // On a worker, this does not return.

	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM) // It lasts until the end.
	if err := run(ctx, j, *input); err != nil {
		fmt.Fprintln(os.Stderr, "weft-beam:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, j job, input string) error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: put the pattern of --input in quotes", flag.Arg(0))
	case j.Model.Path == "" || input == "" || j.Output == "":
		return errors.New("--model, --input and --output are all needed; see --help")
	}
	shards, err := j.plan(ctx, input)
	if err != nil {
		return err
	}
	p, s := beam.NewPipelineWithRoot()
	written := beam.ParDo(s.Scope("Score"), &scoreFn{j}, beam.Reshuffle(s, beam.CreateList(s, shards)))
	beam.ParDo0(s.Scope("Publish"), &publishFn{j}, beam.GroupByKey(s, beam.AddFixedKey(s, written)))
	result, err := beamx.RunWithMetrics(ctx, p)
	if err != nil {
		return errors.Join(lastCause(ctx, err), j.removeDrafts(context.WithoutCancel(ctx)))
	}
	if result != nil {
		counts := map[string]int64{}
		for _, counter := range result.Metrics().AllMetrics().Counters() {
			if counter.Key.Namespace == worker.Namespace {
				counts[counter.Key.Name] += counter.Result()
			}
		}
		if len(counts) > 0 {
			fmt.Fprintf(os.Stderr, "weft-beam: scored rows: %d, rejected rows: %d\n",
				counts["rows"], counts["failed_rows"])
		}
	}
	return nil
}

// lastCause drops the plan that Beam puts before a cause, and that its log has already.
func lastCause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	text := strings.TrimSpace(err.Error())
	return errors.New(strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:]))
}
