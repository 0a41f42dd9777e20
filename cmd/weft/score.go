package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/base/atomicfile"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/pipeline"
	"github.com/weft/weft/score"
	"github.com/weft/weft/table"
)

// scoring is one run of the command score.
type scoring struct {
	*shared
	keep, feeds []string
	rejects     string
	maxLength   int

	paths    []string
	current  int // The position of the table that is being read.
	rejected int
}

func newScore(s *shared) *cobra.Command {
	c := &scoring{shared: s}
	cmd := withAction(&cobra.Command{
		Use:   "score MODEL TABLE... -o FILE",
		Short: "Run a model on each row of tables",
		Long: `Run a model on each row of tables, which are .csv, .tsv, .jsonl or .parquet, or - for standard input.

Columns feed the inputs by name, and in each input's own type. An input without a column takes
all the numbers that are not kept, and a model of texts the one column of texts. The output has
the kept columns, and then one for each element of a row's outputs.

` + modelHelp,
		Example: `  weft score churn.onnx customers.csv --keep id -o scores.parquet
  weft score model.onnx part-*.parquet --columns x=height,width -o scores.csv --rejects bad.csv
  weft score hf:Xenova/all-MiniLM-L6-v2 articles.jsonl --columns text=title -o vectors.parquet`,
	}, 2, -1, func(ctx context.Context, args []string) error {
		c.paths = args[1:]
		return c.run(ctx, args[0])
	})
	flags := cmd.Flags()
	flags.StringArrayVar(&c.keep, "keep", nil, "copy this `COLUMN` to the output; may be repeated")
	flags.StringArrayVar(&c.feeds, "columns", nil, "feed an input from these columns, as `INPUT=A,B`; may be repeated")
	flags.StringVar(&c.rejects, "rejects", "", "write bad rows to the table `FILE`, and go on")
	flags.IntVar(&c.maxLength, "max-length", 0, "cut each text to `N` tokens (default: the model's limit)")
	return cmd
}

// tableFormat returns the format that a path's extension names, or else the one that a flag does.
func tableFormat(path string, flag formatFlag) (table.Format, error) {
	f, err := table.FormatOf(path)
	if err != nil && (path == standard || flag != "") {
		return table.FormatOf("." + string(cmp.Or(flag, formatFlag(table.CSV))))
	}
	return f, err
}

func (c *scoring) outputTable() (table.Format, error) {
	switch {
	case c.outputFormat != "":
		return tableFormat(standard, c.outputFormat)
	case c.json && !c.toFile():
		return table.JSONLines, nil
	default:
		return tableFormat(cmp.Or(c.output, standard), "")
	}
}

// checkPaths refuses what would fail, or lose a table, only after the work is done. It also drops empty files.
func (c *scoring) checkPaths() error {
	if c.toFile() && c.rejects != "" && samePath(c.output, c.rejects) {
		return errors.New("the rejects need another file than the output")
	}
	var empty []string
	for _, path := range c.paths {
		if path == standard {
			continue
		}
		info, err := os.Stat(path)
		if err == nil && info.IsDir() {
			err = fmt.Errorf("%s is a folder: name the tables in it, as in %s", path, filepath.Join(path, "*.parquet"))
		}
		if err == nil {
			_, err = tableFormat(path, streams.format)
		}
		if err != nil {
			return err
		}
		if samePath(path, c.output) || samePath(path, c.rejects) {
			return fmt.Errorf("%s is an input, and would be lost: write to another file", path)
		}
		// Spark leaves an empty part where it has had no rows.
		if info.Mode().IsRegular() && info.Size() == 0 {
			empty = append(empty, path)
		}
	}
	if len(empty) < len(c.paths) {
		c.paths = slices.DeleteFunc(c.paths, func(path string) bool { return slices.Contains(empty, path) })
	}
	return nil
}

// samePath reports whether two paths lead to one file, which need not exist yet.
func samePath(a, b string) bool {
	same := func(a, b string) bool {
		first, _ := os.Stat(a) // What is missing is the same as nothing.
		second, _ := os.Stat(b)
		return os.SameFile(first, second)
	}
	return same(a, b) || filepath.Base(a) == filepath.Base(b) && same(filepath.Dir(a), filepath.Dir(b))
}

func (c *scoring) run(ctx context.Context, name string) error {
	f, err := c.outputTable()
	if err == nil {
		err = c.checkPaths()
	}
	if err != nil {
		return err
	}
	config := score.Config{Keep: c.keep, Feeds: map[string][]string{}}
	for _, feed := range c.feeds {
		input, columns, found := strings.Cut(feed, "=")
		if !found {
			return fmt.Errorf("--columns %s: write the input's name first, as in x=a,b", feed)
		}
		config.Feeds[input] = append(config.Feeds[input], strings.Split(columns, ",")...)
	}
	opened, err := pipeline.Open(ctx, name, c.pipelineOptions(c.maxLength)...)
	if err != nil {
		return err
	}
	if opened.NoText != nil {
		fmt.Fprintln(os.Stderr, "weft: the model takes tokens, and not texts:", printable(opened.NoText.Error()))
	}
	model, err := score.New(ctx, opened, c.compileOptions()...)
	if err != nil {
		return err
	}
	// The output is put in place last, so the rejects are whole wherever it is.
	err = c.toOutput(func(w io.Writer) error {
		return c.withRejects(&config, func() error {
			bar := newRowBar(c.toFile())
			defer bar.end()
			config.Warn = func(message string) {
				fmt.Fprintln(os.Stderr, "weft:", printable(inPath(c.paths[c.current], errors.New(message)).Error()))
			}
			config.Progress = func(rows int, share float64) {
				bar.add(rows, (float64(c.current)+share)/float64(len(c.paths)))
			}
			return c.scoreAll(ctx, model.NewJob(w, f, config), config.Feeds)
		})
	})
	if err == nil && c.rejected > 0 {
		fmt.Fprintf(os.Stderr, "weft: rejected rows: %d, which are in %s\n", c.rejected, printable(c.rejects))
	}
	return err
}

// withRejects calls do while the bad rows of a configuration go to --rejects, if that is given.
func (c *scoring) withRejects(config *score.Config, do func() error) error {
	if c.rejects == "" {
		return do()
	}
	f, err := table.FormatOf(c.rejects)
	if err != nil {
		return err
	}
	return atomicfile.Write(c.rejects, func(w io.Writer) error {
		rejects := score.NewRejects(w, f)
		config.Reject = func(row score.BadRow) error {
			c.rejected++
			return rejects.Add(c.paths[c.current], row)
		}
		return cmp.Or(do(), rejects.Close())
	})
}

func (c *scoring) scoreAll(ctx context.Context, job *score.Job, given map[string][]string) error {
	for c.current = range c.paths {
		if err := c.scoreTable(ctx, job, c.paths[c.current], given); err != nil {
			return err
		}
	}
	return job.Close(ctx)
}

func (c *scoring) scoreTable(ctx context.Context, job *score.Job, path string, given map[string][]string) error {
	f, err := tableFormat(path, streams.format)
	file := os.Stdin
	if err == nil && path != standard {
		file, err = os.Open(path)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	rows, err := job.Open(interruptible(ctx, file), f)
	if err != nil {
		return inPath(path, err)
	}
	for _, input := range slices.Sorted(maps.Keys(job.Feeds())) {
		if columns := job.Feeds()[input]; c.current == 0 && given[input] == nil && columns[0] != input {
			fmt.Fprintf(os.Stderr, "weft: input %q takes %s\n", input, format.List(columns))
		}
	}
	return inPath(path, job.Score(ctx, rows))
}

// interruptible lets a read from a pipe end with ctx, so that the output's draft is removed before the process ends.
func interruptible(ctx context.Context, file *os.File) io.Reader {
	if info, err := file.Stat(); err != nil || info.Mode().IsRegular() {
		return file
	}
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, file)
		w.CloseWithError(err)
	}()
	return r
}
