package main

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weft/weft/beam/internal/worker"
	"github.com/weft/weft/score"
	"github.com/weft/weft/table"
)

// A runner may work on an input twice, even at once. So each attempt writes a draft under a name of its own.
// The runner passes on the result of just one attempt, and only that draft gets the shard's name.

// draft is a whole file under a hidden name, with the name that it is to have.
type draft struct{ Path, Final string }

func init() {
	beam.RegisterType(reflect.TypeFor[shard]())
	beam.RegisterType(reflect.TypeFor[draft]())
	register.DoFn3x1[context.Context, shard, func(draft), error](new(scoreFn))
	register.DoFn3x1[context.Context, int, func(*draft) bool, error](new(publishFn))
	register.Emitter1[draft]()
	register.Iter1[draft]()
}

func (j *job) draftPrefix(folder string) string { return folder + ".draft-" + j.ID + "-" }

// write makes a draft in a folder.
func (j *job) write(ctx context.Context, folder, name string, fill func(io.Writer) error) (draft, error) {
	d := draft{j.draftPrefix(folder) + rand.Text(), folder + name}
	return d, withFiles(ctx, folder, func(files filesystem.Interface) error {
		file, err := files.OpenWrite(ctx, d.Path)
		if err != nil {
			return err
		}
		w := bufio.NewWriterSize(file, 64<<10)
		return cmp.Or(fill(w), w.Flush(), file.Close())
	})
}

type scoreFn struct{ Job job }

func (f *scoreFn) ProcessElement(ctx context.Context, s shard, emit func(draft)) error {
	j, config := &f.Job, f.Job.config()
	config.Progress = func(rows int, _ float64) { worker.Rows.Inc(ctx, int64(rows)) }
	config.Warn = func(message string) { log.Warnf(ctx, "%s: %s", s.Input, message) }
	scoreShard := func() error {
		scored, err := j.write(ctx, j.Output, s.Name, func(w io.Writer) error {
			return j.withTable(ctx, s.Input, w, config, func(scoring *score.Job, rows *table.Reader) error {
				if err := scoring.Score(ctx, rows); err != nil {
					return err
				}
				return scoring.Close(ctx)
			})
		})
		if err == nil {
			emit(scored)
		}
		return err
	}
	if j.Rejects == "" {
		return scoreShard()
	}
	format, _ := table.FormatOf(s.Name) // The name has been made of one.
	rejected, err := j.write(ctx, j.Rejects, s.Name, func(w io.Writer) error {
		rejects := score.NewRejects(w, format)
		config.Reject = func(row score.BadRow) error {
			worker.FailedRows.Inc(ctx, 1)
			return rejects.Add(s.Input, row)
		}
		return cmp.Or(scoreShard(), rejects.Close())
	})
	if err == nil {
		emit(rejected)
	}
	return err
}

type publishFn struct{ Job job }

// ProcessElement gets all the drafts of a job. If it is repeated, it passes over those that it has renamed.
func (f *publishFn) ProcessElement(ctx context.Context, _ int, next func(*draft) bool) error {
	for d := new(draft); next(d); {
		err := withFiles(ctx, d.Final, func(files filesystem.Interface) error {
			if _, gone := files.Size(ctx, d.Path); gone != nil {
				_, err := files.Size(ctx, d.Final)
				return err
			}
			return filesystem.Rename(ctx, files, d.Path, d.Final)
		})
		if err != nil {
			return err
		}
	}
	return f.Job.removeDrafts(ctx)
}

func (j *job) removeDrafts(ctx context.Context) (err error) {
	for _, folder := range j.folders() {
		err = errors.Join(err, withFiles(ctx, folder, func(files filesystem.Interface) error {
			drafts, err := files.List(ctx, worker.Literal(j.draftPrefix(folder))+"*")
			if remover, ok := files.(filesystem.Remover); ok {
				for _, path := range drafts {
					err = errors.Join(err, remover.Remove(ctx, path))
				}
			}
			return err
		}))
	}
	return err
}
