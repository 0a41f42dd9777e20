package server_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/toy"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/server"
)

func save(path string, fn func(*weft.Tensor) *weft.Tensor) {
	g := must(weft.NewGraph(weft.Types{"x": weft.Shaped(weft.Int64, "n")}, func(in weft.Values) weft.Values {
		return weft.Values{"y": fn(in["x"])}
	}))
	must(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), onnx.Save(path, g)))
}

func adding(n int) func(*weft.Tensor) *weft.Tensor {
	return func(x *weft.Tensor) *weft.Tensor { return x.Add(n) }
}

var zero = input("INT64", "[1]", "[0]")

func TestVersionsReplaceEachOtherWithNoFailedRequest(t *testing.T) {
	root, r := t.TempDir(), newRig(t, server.Config{Poll: time.Millisecond})
	file := func(model string, version int) string {
		return filepath.Join(root, model, fmt.Sprint(version), "model.onnx")
	}
	spoil := func(path string) {
		must(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("half a fi"), 0o600)))
	}
	save(file("m", 1), adding(1))
	save(file("m", 2), adding(2))
	spoil(file("m", 3))
	spoil(file("broken", 1))
	must(0, r.Load(t.Context(), root))
	r.gives("GET /v2/health/ready", "", 200, "")

	var clients sync.WaitGroup
	var done atomic.Bool
	defer clients.Wait()
	defer done.Store(true)
	for range 2 {
		clients.Go(func() {
			for ; !done.Load(); time.Sleep(50 * time.Microsecond) {
				r.gives(inferOn("m"), zero, 200, "")
			}
		})
	}
	serves := func(model string, version, result int) {
		t.Helper()
		eventually(t, fmt.Sprint(model, " gives ", result), func() bool {
			answer := r.ask(t.Context(), inferOn(model), zero)
			return strings.Contains(answer, fmt.Sprintf(`_version":"%d"`, version)) &&
				strings.Contains(answer, fmt.Sprintf(`"data":[%d]`, result))
		})
	}
	// settle returns when a change to "m" has been acted on, which two changes to a later model show.
	turn := 0
	settle := func() {
		for range 2 {
			turn++
			save(file("z", turn), adding(turn))
			serves("z", turn, turn)
		}
	}
	serves("m", 2, 2)
	save(file("m", 10), adding(10))
	serves("m", 10, 10)

	spoil(file("m", 11))
	save(file("m", 12), func(x *weft.Tensor) *weft.Tensor { return weft.From([]int{0}).Take(x.Add(5), 0) })
	spoil(file("m", 10))
	settle()
	r.gives(inferOn("m"), zero, 200, `"data":[10]`)
	if failures := r.metric(`weft_load_failures_total{model="m"}`); failures < 4 {
		t.Errorf("%v failures are counted", failures)
	}

	save(file("m", 11), adding(11))
	serves("m", 11, 11)
	save(file("m", 11), adding(-11))
	serves("m", 11, -11)
	must(0, errors.Join(os.RemoveAll(filepath.Dir(file("m", 10))), os.RemoveAll(filepath.Dir(file("m", 11)))))
	serves("m", 2, 2)

	save(file("broken", 1), adding(7))
	serves("broken", 1, 7)
	must(0, os.RemoveAll(filepath.Join(root, "broken")))
	eventually(t, "it is gone", func() bool {
		return strings.HasPrefix(r.ask(t.Context(), inferOn("broken"), zero), "404")
	})
}

func TestAModelIsNamedAfterItsFolder(t *testing.T) {
	root := t.TempDir()
	in := func(path string) string { return filepath.Join(root, path) }
	const files = "a/model.onnx b/onnx/x.onnx pair/c.onnx pair/d.onnx e/7/model.onnx x/a/m.onnx"
	for i, path := range strings.Fields(files) {
		save(in(path), adding(i))
	}
	r := newRig(t, server.Config{})
	must(0, r.Load(t.Context(), in("a"), in("b/onnx/x.onnx"), in("pair/c.onnx"), in("pair/d.onnx"), in("e"),
		`"f"=`+in("x/a")))
	for i, name := range strings.Fields("a b c d e %22f%22") {
		r.gives(inferOn(name), zero, 200, fmt.Sprintf(`"data":[%d]`, i))
	}
	if r.metric(`weft_model_info{model="\"f\"",version="1"}`) != 1 ||
		r.metric(`weft_model_info{model="e",version="7"}`) != 1 {
		t.Error("the versions are not in the metrics")
	}
	must(0, os.WriteFile(in("e/7/model.onnx"), nil, 0o600))
	for source, want := range map[string]string{
		in("x/a"): `two models are named "a"`, in("none"): "no such file",
		"g=" + in("e"): "no model loads: g, version 7",
	} {
		if err := r.Load(t.Context(), source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", source, err)
		}
	}
}

func TestAVersionThatLacksItsTokenizerDoesNotReplaceAnEmbedder(t *testing.T) {
	root, r := t.TempDir(), newRig(t, server.Config{Poll: time.Millisecond})
	whole, partial := filepath.Join(root, "1"), t.TempDir()
	for _, dir := range []string{whole, partial} {
		must(0, toy.Write(dir, toy.Tokens("input_ids"), toy.Encoder, nil))
	}
	must(0, r.Load(t.Context(), "m="+root))
	must(0, os.Remove(filepath.Join(partial, "tokenizer.json")))
	must(0, os.Rename(partial, filepath.Join(root, "2")))
	eventually(t, "it is refused", func() bool { return r.metric(`weft_load_failures_total{model="m"}`) == 1 })
	r.gives(embeddings, `{"input": "a"}`, 200, "embedding")
	must(0, os.Link(filepath.Join(whole, "tokenizer.json"), filepath.Join(root, "2", "tokenizer.json")))
	eventually(t, "it serves", func() bool { return r.metric(`weft_model_info{model="m",version="2"}`) == 1 })
}
