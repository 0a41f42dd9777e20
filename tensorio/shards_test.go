package tensorio_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/tensorio"
)

// sharded makes a model's folder with two shards, beside a third, and returns a function that reads an index there.
func sharded(t *testing.T) (folder string, load func(index string, opts ...tensorio.ReadOption) (weft.Values, error)) {
	folder = filepath.Join(t.TempDir(), "model")
	must(0, os.Mkdir(folder, 0o700))
	for name, values := range map[string]weft.Values{
		"1.safetensors":      {"z": weft.From(1), "unlisted": weft.From(0)},
		"2.safetensors":      {"a": weft.From([]float32{2}), "b": weft.From(true)},
		"../out.safetensors": {"a": weft.From(3)},
	} {
		must(0, tensorio.Save(filepath.Join(folder, name), values))
	}
	return folder, func(index string, opts ...tensorio.ReadOption) (weft.Values, error) {
		path := filepath.Join(folder, "model.safetensors.index.json")
		must(0, os.WriteFile(path, []byte(index), 0o600))
		return tensorio.Load(path, opts...)
	}
}

func TestAnIndexIsReadAsOneSetOfTensors(t *testing.T) {
	folder, load := sharded(t)
	const index = `{"metadata": {"total_size": 13},
		"weight_map": {"b": "2.safetensors", "z": "1.safetensors", "a": "2.safetensors"}}`
	var order []string
	got := describe(must(load(index, tensorio.RecordOrder(&order))))
	if got != "a=float32[1] [2]; b=bool[] [true]; z=int64[] [1]" || !slices.Equal(order, []string{"z", "a", "b"}) {
		t.Errorf("got %s in the order %q", got, order)
	}
	must(0, os.Remove(filepath.Join(folder, "1.safetensors")))
	if got := describe(must(load(index, tensorio.Select("b")))); got != "b=bool[] [true]" {
		t.Errorf("from the shard that is left: got %s", got)
	}
	_, err := load(index)
	checkError(t, err, fs.ErrNotExist, `shard "1.safetensors"`)
	_, err = load(index, tensorio.Select("q"))
	checkError(t, err, weft.ErrArgument, `holds "a", "b", "z"`)
}

func TestAShardMayBeALinkButItsNameStaysInTheFolder(t *testing.T) {
	folder, load := sharded(t)
	outside := filepath.Join("..", "out.safetensors")
	for _, name := range []string{outside, filepath.Join(folder, outside), "sub/../../out.safetensors", ""} {
		_, err := load(`{"weight_map": {"a": "` + filepath.ToSlash(name) + `"}}`)
		checkError(t, err, weft.ErrFormat, "not within the index's folder")
	}
	if err := os.Symlink(outside, filepath.Join(folder, "link.safetensors")); err != nil {
		t.Skip(err)
	}
	if got := describe(must(load(`{"weight_map": {"a": "link.safetensors"}}`))); got != "a=int64[] [3]" {
		t.Errorf("got %s", got)
	}
}

func TestAnIndexThatDoesNotFitItsShardsIsRefused(t *testing.T) {
	folder, load := sharded(t)
	must(0, os.WriteFile(filepath.Join(folder, "lfs"), []byte("version https://git-lfs.github.com/spec/v1\n"), 0o600))
	for index, words := range map[string]string{
		`{"weight_map": {"a": "1.safetensors"}}`: `shard "1.safetensors": tensor "a": the file does not hold it`,
		`{"weight_map": {"a": "lfs"}}`:           `shard "lfs": the file is a Git LFS pointer`,
		`{"weight_map": {"a": 1}}`:               "not an index",
		`{"a": "2.safetensors"}`:                 `no "weight_map"`,
	} {
		_, err := load(index)
		checkError(t, err, weft.ErrFormat, words)
	}
}
