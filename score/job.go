package score

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/table"
)

// Config is the choices for a [Job]. Its functions are called one at a time, in the order of the rows.
type Config struct {
	// Keep names columns that are copied to the output, before the model's.
	Keep []string
	// Feeds names the columns of some inputs. Any other input takes the column of its name, or those named
	// as in "x[0]" and "x[1]". One that has none takes all the numbers, or all the texts, that are not kept.
	Feeds map[string][]string
	// Reject gets each row that cannot be scored. If it is nil, or returns an error, that row stops the job.
	Reject func(BadRow) error
	// Warn gets what may be a mistake in a table: blank rows at its end, and the first text of each input that the
	// model takes for unknown although it is close to one of its categories, as "us" is to "US" or 1234 to 01234.
	Warn func(message string)
	// Progress gets the rows that have just been written, and [table.Reader.Progress].
	Progress func(rows int, share float64)
}

// BadRow is a row that cannot be scored, with its [table.Rows.Line] and its [table.Rows.Text].
type BadRow struct {
	Line int
	Text string
	Err  error
}

// Job scores tables, one after another, into one output. It is not safe for concurrent use.
// After an error, the output is incomplete.
type Job struct {
	model  *Model
	config Config
	format table.Format
	writer *table.Writer
	// feeds is what the first table has decided, and layout what the first good row has.
	feeds  map[string][]string
	layout *layout
	opened map[*table.Reader]binding
	// last is the end of the latest table, whose kept columns give an output without rows its header.
	last *chunk
}

// binding is where one table has the columns of a job.
type binding struct {
	feeds        map[string][]string
	kept, keptAs []string        // The table's names, and the output's.
	warned       map[string]bool // By input.
	unit         string          // What its rows are counted in.
}

// NewJob returns a job that writes to w.
func (m *Model) NewJob(w io.Writer, f table.Format, config Config) *Job {
	return &Job{
		model: m, config: config, format: f, writer: table.NewWriter(w),
		feeds: config.Feeds, opened: map[*table.Reader]binding{},
	}
}

// Open reads the start of a table, and finds the job's columns in it. A later table must have
// those of the first, in any order.
func (j *Job) Open(r io.Reader, f table.Format) (*table.Reader, error) {
	expected := slices.Concat(slices.Collect(maps.Values(j.feeds))...)
	for _, p := range j.model.inputs {
		expected = append(append(expected, p.name), p.labels...)
	}
	reader, err := table.NewReader(r, f, append(expected, j.config.Keep...)...)
	if err != nil {
		return nil, err
	}
	h, b := headingsOf(reader.Columns()), binding{warned: map[string]bool{}, unit: "line"}
	if f == table.Parquet {
		b.unit = "row"
	}
	kept, err := h.findAll(j.config.Keep)
	if err != nil {
		return nil, err
	}
	for i, name := range kept {
		if !slices.Contains(b.kept, name) {
			b.kept, b.keptAs = append(b.kept, name), append(b.keptAs, j.config.Keep[i])
		}
	}
	if b.feeds, err = h.match(j.model.inputs, j.feeds, b.kept); err != nil {
		return nil, err
	}
	j.feeds, j.opened[reader] = b.feeds, b
	return reader, reader.Select(slices.Concat(append(slices.Collect(maps.Values(b.feeds)), b.kept)...)...)
}

// Feeds returns the columns of each input in the latest table that was opened. The caller must not change it.
func (j *Job) Feeds() map[string][]string { return j.feeds }

// Score writes the results for all the rows of a table that [Job.Open] has given.
func (j *Job) Score(ctx context.Context, reader *table.Reader) error {
	b, opened := j.opened[reader]
	if !opened {
		return failf(weft.ErrArgument, "the job has not opened this table, or has scored it")
	}
	delete(j.opened, reader)
	err := j.scoreRows(ctx, reader, b)
	if n := reader.Trailing(); err == nil && n > 0 && j.config.Warn != nil {
		j.config.Warn(fmt.Sprintf("blank rows at the end have been passed over: %d", n))
	}
	return err
}

func (j *Job) scoreRows(ctx context.Context, reader *table.Reader, b binding) error {
	// Rows go one by one until one has shown how wide they all are.
	for j.layout == nil {
		c, err := j.read(reader, b, 1)
		if err != nil {
			return unlessEOF(err)
		}
		c.score(ctx)
		if err := j.write(c); err != nil {
			return err
		}
		j.layout = c.layout
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	pending, written := make(chan *chunk, runtime.GOMAXPROCS(0)), make(chan struct{})
	go func() {
		defer close(written)
		for c := range pending {
			<-c.done
			if ctx.Err() == nil {
				if err := j.write(c); err != nil {
					stop(err)
				}
			}
		}
	}()
	var err error
	for err == nil && ctx.Err() == nil {
		var c *chunk
		if c, err = j.read(reader, b, j.rowsAtOnce()); err == nil {
			pending <- c
			go c.score(ctx)
		}
	}
	close(pending)
	<-written
	return cmp.Or(context.Cause(ctx), unlessEOF(err))
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// elementsAtOnce is enough inputs and outputs to hide the cost of a run, and few enough for the cache.
const elementsAtOnce = 32 << 10

func (j *Job) rowsAtOnce() int {
	return cmp.Or(j.model.rowsAtOnce, 1+elementsAtOnce/(1+j.layout.elements()))
}

func (j *Job) read(reader *table.Reader, b binding, most int) (*chunk, error) {
	rows, err := reader.Read(most)
	c := &chunk{
		model: j.model, format: j.format, binding: b, layout: j.layout,
		rows: rows, share: reader.Progress(), done: make(chan struct{}),
	}
	if errors.Is(err, io.EOF) {
		j.last = c
	}
	return c, err
}

func (j *Job) write(c *chunk) error {
	if c.err != nil {
		return c.err
	}
	written := c.rows.Len()
	for row := range c.rows.Len() {
		err := cmp.Or(c.rows.Err(row), c.failures[row])
		if err == nil {
			continue
		}
		if j.config.Reject == nil {
			return fmt.Errorf("%s %d: %w", c.unit, c.rows.Line(row), err)
		}
		if err := j.config.Reject(BadRow{c.rows.Line(row), c.rows.Text(row), err}); err != nil {
			return err
		}
		written--
	}
	for _, miss := range c.nearMisses {
		if j.config.Warn != nil && !c.warned[miss.input] {
			j.config.Warn(fmt.Sprintf("%s %d: %s", c.unit, c.rows.Line(miss.row), miss.text))
		}
		c.warned[miss.input] = true
	}
	for _, block := range c.blocks {
		if err := j.writer.Write(block); err != nil {
			return err
		}
	}
	if j.config.Progress != nil {
		j.config.Progress(written, c.share)
	}
	return nil
}

// Close ends the output, which has its columns even if it has no rows. It does not close what it has written to.
func (j *Job) Close(ctx context.Context) error {
	if j.layout == nil && j.last != nil {
		if err := j.last.scoreNothing(ctx); err != nil {
			return fmt.Errorf("no row has been scored, and only one shows this model's columns: %w", err)
		}
		if err := j.write(j.last); err != nil {
			return err
		}
	}
	return j.writer.Close()
}
