package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"

	"github.com/weft/weft/beam/internal/worker"
	"github.com/weft/weft/score"
	"github.com/weft/weft/table"
)

// job is what each worker is told.
type job struct {
	Model           worker.Spec
	Keep            []string
	Feeds           map[string][]string
	Output, Rejects string // Folders, which end in a slash. Rejects may be empty.
	// ID tells this job's drafts from those of any other.
	ID string
}

// shard is an input, with the name of what is made of it.
type shard struct{ Input, Name string }

// plan lists the shards. It also finds the columns in the first input, so that all
// inputs feed the model alike, and a mistake shows before any worker starts.
func (j *job) plan(ctx context.Context, glob string) ([]shard, error) {
	j.ID = rand.Text()
	if _, err := os.Stat(j.Model.Path); err == nil {
		j.Model.Path = anchored(j.Model.Path)
	}
	j.Output = strings.TrimSuffix(anchored(j.Output), "/") + "/"
	if j.Rejects != "" {
		j.Rejects = strings.TrimSuffix(anchored(j.Rejects), "/") + "/"
	}
	if j.Rejects == j.Output {
		return nil, errors.New("the rejects need another folder than the output")
	}
	inputs, err := tablesIn(ctx, glob)
	if err != nil {
		return nil, err
	}
	if len(inputs) == 0 {
		return nil, fmt.Errorf("no table matches %s", glob)
	}
	shards := make([]shard, len(inputs))
	for i, input := range inputs {
		f, err := table.FormatOf(input)
		if err != nil {
			return nil, err
		}
		shards[i] = shard{anchored(input), fmt.Sprintf("part-%05d-of-%05d.%s", i, len(inputs), f)}
	}
	for _, folder := range j.folders() {
		if err := checkNoShards(ctx, folder); err != nil {
			return nil, err
		}
	}
	return shards, j.withTable(ctx, inputs[0], io.Discard, j.config(), func(scoring *score.Job, _ *table.Reader) error {
		for _, input := range slices.Sorted(maps.Keys(scoring.Feeds())) {
			if columns := scoring.Feeds()[input]; j.Feeds[input] == nil && columns[0] != input {
				fmt.Fprintf(os.Stderr, "weft-beam: input %q takes %q\n", input, columns)
			}
		}
		j.Feeds = scoring.Feeds()
		return nil
	})
}

// anchored keeps the meaning of a path on the disk for a worker that has another working folder.
func anchored(path string) string {
	if absolute, err := filepath.Abs(path); err == nil && !worker.IsRemote(path) {
		return filepath.ToSlash(absolute)
	}
	return path
}

func (j *job) folders() []string {
	return slices.DeleteFunc([]string{j.Output, j.Rejects}, func(folder string) bool { return folder == "" })
}

func (j *job) config() score.Config { return score.Config{Keep: j.Keep, Feeds: j.Feeds} }

// tablesIn leaves out the markers and the empty parts that Spark and Hadoop leave beside their tables.
func tablesIn(ctx context.Context, glob string) (paths []string, err error) {
	err = withFiles(ctx, glob, func(files filesystem.Interface) error {
		if paths, err = files.List(ctx, glob); err != nil {
			return err
		}
		paths = slices.DeleteFunc(paths, func(name string) bool {
			if strings.IndexAny(path.Base(name), "._") == 0 {
				return true
			}
			size, unknown := files.Size(ctx, name)
			return size == 0 && unknown == nil
		})
		return nil
	})
	slices.Sort(paths)
	return paths, err
}

func checkNoShards(ctx context.Context, folder string) error {
	return withFiles(ctx, folder, func(files filesystem.Interface) error {
		old, err := files.List(ctx, worker.Literal(folder)+"part-*")
		if len(old) > 0 {
			return fmt.Errorf("%s has shards already, which would mix with the new: use an empty folder", folder)
		}
		return err
	})
}

func withFiles(ctx context.Context, path string, use func(filesystem.Interface) error) error {
	files, err := filesystem.New(ctx, path)
	if err != nil {
		return err
	}
	defer files.Close()
	return use(files)
}

// withTable opens an input for a job that writes to w in the input's format.
func (j *job) withTable(ctx context.Context, input string, w io.Writer, config score.Config,
	use func(*score.Job, *table.Reader) error) error {
	model, err := worker.Load(ctx, j.Model)
	f, unknown := table.FormatOf(input)
	if err = cmp.Or(err, unknown); err != nil {
		return err
	}
	err = withFiles(ctx, input, func(files filesystem.Interface) (err error) {
		var file io.ReadCloser
		if f == table.Parquet && worker.IsRemote(input) {
			// Parquet is read from its end, and Beam's file systems cannot seek.
			local := filepath.Join(os.TempDir(), "weft-table-"+rand.Text())
			defer os.Remove(local)
			if err = worker.Fetch(ctx, files, input, local); err == nil {
				file, err = os.Open(local)
			}
		} else {
			file, err = files.OpenRead(ctx, input)
		}
		if err != nil {
			return err
		}
		defer file.Close()
		scoring := model.NewJob(w, f, config)
		rows, err := scoring.Open(file, f)
		if err != nil {
			return err
		}
		return use(scoring, rows)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", input, err)
	}
	return nil
}
