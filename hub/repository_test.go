package hub

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx"
)

func (o outcome) isAbsent(t *testing.T, want bool) {
	t.Helper()
	if o.err == nil || errors.Is(o.err, fs.ErrNotExist) != want {
		t.Errorf("got %q, %v; want an error that is fs.ErrNotExist: %t", o.text, o.err, want)
	}
}

func TestAFolderStaysOnItsCommit(t *testing.T) {
	for _, style := range []style{full, unlisted} {
		s := newServer(t, style, files{"a": "old", "same": "same", "model.onnx": "old model"})
		old := must(Open(t.Context(), "hf:org/name"))
		got(read(t, old, "same")).is(t, "same")
		s.push(files{"a": "new", "b": "new", "same": "same", "onnx/model.onnx": "new model"})
		got(fetch(t, "hf:org/name", "a")).is(t, "new")
		got(fetch(t, "hf:org/name", "same")).is(t, "same")
		got(read(t, old, "a")).is(t, "old")
		got(read(t, old, "")).is(t, "old model")
		got(read(t, old, "b")).isAbsent(t, true)
		if names := s.downloads(); !slices.Equal(names, []string{"same", "a", "a", "model.onnx"}) {
			t.Errorf("downloaded %q", names)
		}
		t.Setenv("HF_HUB_OFFLINE", "1")
		got(fetch(t, "hf:org/name", "a")).is(t, "new")
	}
}

func TestABranchThatMovesDuringADownloadGivesTheFirstCommit(t *testing.T) {
	s := newServer(t, full, files{"a": "old"})
	folder := must(Open(t.Context(), "hf:org/name"))
	s.use(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.Path, "/contents/") {
			s.push(files{"a": "new"})
		}
		return false
	})
	got(read(t, folder, "a")).is(t, "old")
}

func TestTheCacheServesWithoutTheHub(t *testing.T) {
	s := newServer(t, full, named("config.json other onnx/model.onnx onnx/model_q4.onnx"))
	online := must(Open(t.Context(), "hf:org/name@refs/pr/1", Variant("q4")))
	got(read(t, online, "")).is(t, "onnx/model_q4.onnx")
	got(read(t, online, "absent")).isAbsent(t, true)

	s.taken()
	got(fetch(t, "hf:org/name@"+s.main, "", Variant("q4"))).is(t, "onnx/model_q4.onnx")
	got(fetch(t, "hf:org/name@"+s.main, "absent")).isAbsent(t, true)
	t.Setenv("HF_HUB_OFFLINE", "true")
	got(fetch(t, "hf:org/name@refs/pr/1", "other")).isAbsent(t, true)
	got(fetch(t, "hf:org/name@refs/pr/1", "")).fails(t, `the cache has "onnx/model_q4.onnx"`)
	got(fetch(t, "hf:org/name", "")).fails(t, "HF_HUB_OFFLINE")
	if requests := s.taken(); len(requests) > 0 {
		t.Errorf("the hub was asked for %s", requests[0].URL)
	}

	t.Setenv("HF_HUB_OFFLINE", "0")
	s.use(func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	for _, revision := range []string{"refs/pr/1", s.main} {
		got(fetch(t, "hf:org/name@"+revision, "", Variant("q4"))).is(t, "onnx/model_q4.onnx")
		got(fetch(t, "hf:org/name@"+revision, "other")).isAbsent(t, true)
	}
	got(fetch(t, "hf:org/name", "")).fails(t, "the connection to")
	// A hub that has answered once is not taken to lack what it fails to send.
	got(read(t, online, "other")).isAbsent(t, false)
	// Nor is one that was down for a moment given up on.
	unlucky := must(Open(t.Context(), "hf:org/name@refs/pr/1"))
	s.use(nil)
	got(read(t, unlucky, "")).is(t, "onnx/model.onnx")
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	s := newServer(t, full, nil)
	got(fetch(t, "hf:org/other", "a")).fails(t, "check its name, or set HF_TOKEN")
	got(fetch(t, "hf:org/name@v2", "a")).fails(t, "no such revision")
	s.use(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("X-Error-Code", "GatedRepo")
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	t.Setenv("HF_TOKEN", "made-up")
	got(fetch(t, "hf:org/name", "a")).fails(t, "accept its terms at "+s.hub.URL+"/org/name, and check that the token")
	if n := len(s.taken()); n != 3 || s.stored() != nil {
		t.Errorf("three refusals took %d requests, and left %q", n, s.stored())
	}
	newServer(t, mirror, nil)
	got(fetch(t, "hf:org/other", "a")).fails(t, "not found")
}

// message encodes pairs of a field's number and its value, which is an int or a string.
func message(fields ...any) string {
	var b []byte
	for pair := range slices.Chunk(fields, 2) {
		number := protowire.Number(pair[0].(int))
		if n, ok := pair[1].(int); ok {
			b = protowire.AppendVarint(protowire.AppendTag(b, number, protowire.VarintType), uint64(n))
		} else {
			b = protowire.AppendString(protowire.AppendTag(b, number, protowire.BytesType), pair[1].(string))
		}
	}
	return string(b)
}

// sumModel adds a byte that an initializer has in one file to a byte that a Constant node has in another.
func sumModel(first, second string) string {
	const uint8Type, tensorAttribute = 2, 4
	tensor := func(name, location string) string {
		return message(2, uint8Type, 8, name, 13, message(1, "location", 2, location), 14, 1)
	}
	graph := message(
		10, strings.Repeat("A long description. ", 999),
		1, message(2, "b", 4, "Constant", 5, message(1, "value", 20, tensorAttribute, 5, tensor("b", second))),
		1, message(1, "a", 1, "b", 2, "sum", 4, "Add"),
		5, tensor("a", first),
		12, message(1, "sum"))
	return message(1, 8, 8, message(2, 17), 7, graph)
}

func TestExternalDataComesWithItsModelAndLoads(t *testing.T) {
	contents := files{
		"onnx/model.onnx":      sumModel("model.onnx_data", "./weights/b.bin"),
		"onnx/model.onnx_data": "\x03", "onnx/weights/b.bin": "\x04", "onnx/model_q4.onnx_data": "unused",
		"onnx/model_out.onnx": sumModel("model.onnx_data", "../../../../b"),
		"onnx/model_gap.onnx": sumModel("model.onnx_data", "absent"),
	}
	defer func() { symlink = os.Symlink }()
	for _, link := range []func(string, string) error{
		os.Symlink, func(string, string) error { return errors.ErrUnsupported },
	} {
		symlink = link
		s := newServer(t, mirror, contents)
		g := must(onnx.Load(must(must(Open(t.Context(), "hf:org/name")).Model(t.Context()))))
		if sum := must(weft.Item[uint8](must(g.Call(t.Context(), nil))["sum"])); sum != 7 {
			t.Errorf("3 + 4 is not %d", sum)
		}
		if names := s.downloads(); len(names) != 3 {
			t.Errorf("downloaded %q", names)
		}
		got(fetch(t, "hf:org/name", "", Variant("out"))).fails(t, "outside the model's folder")
		got(fetch(t, "hf:org/name", "", Variant("gap"))).fails(t, "holds no onnx/absent")
	}
}

func FuzzExternalData(f *testing.F) {
	f.Add(sumModel("a", "b"))
	path := f.TempDir() + "/model.onnx"
	f.Fuzz(func(t *testing.T, model string) {
		must(0, os.WriteFile(path, []byte(model), 0o600))
		for _, location := range must(externalData(t.Context(), path)) {
			if !strings.Contains(model, location) {
				t.Errorf("the model does not name %q", location)
			}
		}
	})
}

func python(t *testing.T) string {
	path := os.Getenv("WEFT_HUB_PYTHON")
	if path == "" {
		t.Skip("WEFT_HUB_PYTHON is not set")
	}
	return path
}

func TestPythonSharesTheCache(t *testing.T) {
	const script = `
import sys
import huggingface_hub as hub
for name in sys.argv[1:]:
    assert open(hub.hf_hub_download("org/name", name)).read() == name
assert hub.try_to_load_from_cache("org/name", "absent") is hub._CACHED_NO_EXIST
cache = hub.scan_cache_dir()
assert not cache.warnings, cache.warnings
assert [list(repo.refs) for repo in cache.repos] == [["main"]]
`
	path := python(t)
	run := func(names ...string) {
		cmd := exec.CommandContext(t.Context(), path, append([]string{"-c", script}, names...)...)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	s := newServer(t, full, named("ours.json a/b/ours.onnx theirs.json onnx/model.onnx"))
	got(fetch(t, "hf:org/name", "absent")).isAbsent(t, true)
	got(fetch(t, "hf:org/name", "ours.json")).is(t, "ours.json")
	got(fetch(t, "hf:org/name", "a/b/ours.onnx")).is(t, "a/b/ours.onnx")
	t.Setenv("HF_HUB_OFFLINE", "1")
	run("ours.json", "a/b/ours.onnx")

	// In a new commit, Python finds the blobs by their names.
	t.Setenv("HF_HUB_OFFLINE", "0")
	s.push(s.commits[s.main])
	got(fetch(t, "hf:org/name", "absent")).isAbsent(t, true)
	s.taken()
	run("ours.json", "a/b/ours.onnx", "theirs.json", "onnx/model.onnx")
	if names := s.downloads(); !slices.Equal(names, []string{"theirs.json", "onnx/model.onnx"}) {
		t.Errorf("Python downloaded %q", names)
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	got(fetch(t, "hf:org/name", "theirs.json")).is(t, "theirs.json")
	got(fetch(t, "hf:org/name", "")).is(t, "onnx/model.onnx")
}

func TestAPublishedModelIsFetchedByName(t *testing.T) {
	python(t)
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	folder := must(Open(t.Context(), "hf:Xenova/all-MiniLM-L6-v2", Variant("quantized")))
	if config := must(read(t, folder, "config.json")); !strings.Contains(config, "BertModel") {
		t.Errorf("got %s", config)
	}
	if g := must(onnx.Load(must(folder.Model(t.Context())))); g.Inputs()[0].Name != "input_ids" {
		t.Errorf("got the inputs %v", g.Inputs())
	}
	got(read(t, folder, "modules.json")).isAbsent(t, true)
}
