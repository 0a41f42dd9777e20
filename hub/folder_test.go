package hub

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
)

// named returns files that each hold their own name.
func named(names string) files {
	contents := files{}
	for name := range strings.FieldsSeq(names) {
		contents[name] = name
	}
	return contents
}

func onDisk(t *testing.T, contents files) string {
	root := filepath.Join(t.TempDir(), "mini")
	for name, text := range contents {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		must(0, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	return root
}

func TestTheSameModelIsChosenOnDiskOnTheHubAndOffline(t *testing.T) {
	for _, c := range []struct {
		names, variant, want, refusal string
		needsListing                  bool
	}{
		{names: "a.onnx model.onnx onnx/model.onnx", want: "model.onnx"},
		{names: "decoder_model_merged.onnx onnx/model.onnx onnx/model_q4.onnx", want: "onnx/model.onnx"},
		{names: "decoder_model.onnx onnx/decoder_model_merged.onnx", want: "onnx/decoder_model_merged.onnx"},
		{names: "decoder_model.onnx decoder_with_past_model.onnx", want: "decoder_model.onnx"},
		{names: "onnx/model_quantized.onnx", want: "onnx/model_quantized.onnx"},
		{names: "onnx/odd#1%.onnx", want: "onnx/odd#1%.onnx", needsListing: true},
		{names: "onnx/model.onnx onnx/model_q4.onnx onnx/model_q4f16.onnx", variant: "q4", want: "onnx/model_q4.onnx"},
		{names: "decoder_model_q4.onnx decoder_model_merged.onnx", variant: "q4", want: "decoder_model_q4.onnx"},
		{names: "a.onnx a_q4.onnx", variant: "q4", want: "a_q4.onnx", needsListing: true},
		{names: "decoder_model.onnx encoder_model.onnx", variant: "encoder_model.onnx", want: "encoder_model.onnx"},
		{names: "decoder_model.onnx encoder_model.onnx", refusal: `"decoder_model.onnx", "encoder_model.onnx"`},
		{names: "model.onnx model_q4.onnx onnx/model_fp16.onnx", variant: "q5", refusal: `it has "fp16", "q4"`},
		{names: "model.onnx", variant: "q4", refusal: `no variant "q4", only "model.onnx"`},
		{names: "model.safetensors", refusal: "optimum-cli export onnx --model "},
	} {
		contents := named(c.names + " config.json")
		check := func(t *testing.T, model string) {
			if o := got(fetch(t, model, "", Variant(c.variant))); c.want != "" {
				o.is(t, c.want)
			} else {
				o.fails(t, c.refusal)
			}
		}
		t.Run(c.names, func(t *testing.T) { check(t, onDisk(t, contents)) })
		for _, style := range []style{full, unlisted, mirror} {
			if c.needsListing && style != full {
				continue
			}
			t.Run(c.names+"/"+string(style), func(t *testing.T) {
				s := newServer(t, style, contents)
				check(t, "hf:org/name")
				if names := s.downloads(); !slices.Equal(names, strings.Fields(c.want)) {
					t.Errorf("downloaded %q", names)
				}
				if c.want != "" {
					t.Setenv("HF_HUB_OFFLINE", "1")
					check(t, "hf:org/name")
				}
			})
		}
	}
}

func TestAFileStandsForItsFolder(t *testing.T) {
	root := onDisk(t, named("config.json tokenizer.json other.json a/b.json onnx/own.json onnx/model.onnx onnx/x.onnx"))
	for _, c := range [][3]string{
		{"", "", "onnx/model.onnx"},
		{"", "a/b.json", "a/b.json"},
		{"onnx/x.onnx", "", "onnx/x.onnx"},
		{"onnx/x.onnx", "config.json", "config.json"},
		{"onnx/x.onnx", "own.json", "onnx/own.json"},
		{"tokenizer.json", "", "onnx/model.onnx"},
		{"other.json", "tokenizer.json", "other.json"},
	} {
		folder := must(Open(t.Context(), filepath.Join(root, c[0])))
		got(read(t, folder, c[1])).is(t, c[2])
		if folder.Name() != "mini" {
			t.Errorf("%q is named %q", c[0], folder.Name())
		}
	}
	for name, want := range map[string]error{
		"absent": fs.ErrNotExist, "a": fs.ErrNotExist, "config.json/a": fs.ErrNotExist,
		"../mini/config.json": weft.ErrArgument, "/a": weft.ErrArgument, `a\b.json`: weft.ErrArgument,
	} {
		if _, err := fetch(t, root, name); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
	t.Chdir(filepath.Join(root, "onnx"))
	got(fetch(t, "x.onnx", "config.json")).is(t, "config.json")
}

func TestBadNamesAreRefusedBeforeAnyRequest(t *testing.T) {
	s := newServer(t, full, nil)
	for _, name := range []string{
		"", "/a", "a/", "a/b/c", "../a", "a/..", "a--b/c", "a-/b", "a/b c", `a\b`, "a/b?c", "é/a",
		"a/b@", "a/b@..", "a/b@../../c", "a/b@/c", `a/b@c\d`, "a/b@c\n",
	} {
		if _, err := Open(t.Context(), "hf:"+name); !errors.Is(err, weft.ErrArgument) {
			t.Errorf("%q: got %v", name, err)
		}
	}
	got(fetch(t, "hf:org/name", "", Variant("../../a.onnx"))).fails(t, "not the name of a variant")
	if len(s.taken()) > 0 {
		t.Error("the hub was asked")
	}
}

func FuzzNameStaysInTheCache(f *testing.F) {
	for _, seed := range []string{"hf:gpt2", "hf:a/b.c@refs/pr/1", "hf:a/..", "hf:a/b@../c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		id, revision, err := parseName(name)
		if err != nil {
			return
		}
		c := cacheOf("root", id)
		folder, isInside := strings.CutPrefix(filepath.ToSlash(string(c)), "root/models--")
		if !isInside || strings.Contains(folder, "/") || strings.ReplaceAll(folder, "--", "/") != id ||
			filepath.ToSlash(c.path("refs", revision)) != "root/models--"+folder+"/refs/"+revision {
			t.Errorf("%q leads to %s", name, c.path("refs", revision))
		}
	})
}

func TestSettingsFollowPythonsOrder(t *testing.T) {
	clearEnvironment(t)
	home := onDisk(t, files{".cache/huggingface/token": "stored\n", "elsewhere": "moved"})
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("PLACE", home)
	for _, c := range []struct{ variable, value, cache, token string }{
		{"UNUSED", "", ".cache/huggingface/hub", "stored"},
		{"XDG_CACHE_HOME", "~/x", "x/huggingface/hub", ""},
		{"HF_HOME", "$PLACE/h", "h/hub", ""},
		{"HUGGINGFACE_HUB_CACHE", "~/old", "old", ""},
		{"HF_HUB_CACHE", "~/$UNSET_PLACE", "$UNSET_PLACE", ""},
		{"HF_HUB_CACHE", "~/new", "new", ""},
		{"HF_TOKEN_PATH", "~/elsewhere", "new", "moved"},
		{"HUGGING_FACE_HUB_TOKEN", "old", "new", "old"},
		{"HF_TOKEN", " new\n", "new", "new"},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN", "yes", "new", ""},
	} {
		t.Setenv(c.variable, c.value)
		s := must(readSettings())
		if filepath.Clean(s.cacheRoot) != filepath.Join(home, c.cache) || s.token != c.token {
			t.Errorf("after %s, got %s and %q", c.variable, s.cacheRoot, s.token)
		}
	}
	t.Setenv("HF_ENDPOINT", "mirror.test")
	if _, err := readSettings(); !errors.Is(err, weft.ErrArgument) {
		t.Errorf("got %v for an endpoint without a scheme", err)
	}
}
