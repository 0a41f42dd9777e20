package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/memfs"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"github.com/weft/weft"
	"github.com/weft/weft/beam/internal/isolated"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/table"
)

// prismPort is free, because the tests have a network of their own.
const prismPort = 8073

// TestMain also plays the command and the runner, in processes of their own.
func TestMain(m *testing.M) {
	isolated.Enter()
	switch os.Getenv("WEFT_ROLE") {
	case "command":
		main()
	case "runner":
		must(prism.CreateJobServer(context.Background(), prism.Options{Port: prismPort}))
		select {}
	default:
		m.Run()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func playing(t *testing.T, role string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), args...)
	cmd.Env = append(cmd.Environ(), "WEFT_ROLE="+role)
	return cmd
}

// command returns what weft-beam prints, and whether it has succeeded.
func command(t *testing.T, args ...string) (string, bool) {
	args = append([]string{"--model", "model.onnx", "--keep", "id"}, args...)
	out, err := playing(t, "command", args...).CombinedOutput()
	return string(out), err == nil
}

const rowsInFile = 3000

// inFolder makes a working folder with a model for y = 1000 a + b, and a table in each format.
// The columns of all but the first are in another order.
func inFolder(t *testing.T) (formats []table.Format) {
	t.Chdir(t.TempDir())
	g := must(weft.NewGraph(weft.Types{"x": weft.Shaped(weft.Int64, "n", 2)}, func(in weft.Values) weft.Values {
		return weft.Values{"y": in["x"].Mul([]int{1000, 1}).Sum(weft.Axes(1))}
	}))
	must(0, onnx.Save("model.onnx", g))
	must(0, os.Mkdir("in", 0o700))
	must(0, os.WriteFile("in/_SUCCESS", nil, 0o600))
	must(0, os.WriteFile("in/empty.csv", nil, 0o600))
	formats = []table.Format{table.CSV, table.Parquet, table.JSONLines, table.TSV, table.CSV}
	for i, f := range formats {
		ids := weft.Arange(0, rowsInFile, 1)
		a, b := table.CellsOf("a", ids), table.CellsOf("b", weft.FullLike(ids, i))
		if i > 0 {
			a, b = b, a
		}
		file := must(os.Create(fmt.Sprintf("in/%d.%s", i, f)))
		w := table.NewWriter(file)
		must(0, errors.Join(w.Write(must(f.Encode(a, table.CellsOf("id", ids), b))), w.Close(), file.Close()))
	}
	return formats
}

func checkShard(t *testing.T, file io.Reader, f table.Format, input int) {
	t.Helper()
	rows := must(must(table.NewReader(file, f)).Read(2 * rowsInFile))
	got := must(weft.ToNested[[][2]int64](must(rows.Tensor(weft.Int64, 2, "id", "y"))))
	for id := range int64(rowsInFile) {
		if len(got) != rowsInFile || got[id] != [2]int64{id, 1000*id + int64(input)} {
			t.Fatalf("shard %d has %d rows, or another in place %d", input, len(got), id)
		}
	}
}

func checkShards(t *testing.T, folder string, formats []table.Format) {
	t.Helper()
	if entries := must(os.ReadDir(folder)); len(entries) != len(formats) {
		t.Fatalf("the output is %v", entries)
	}
	for i, f := range formats {
		name := fmt.Sprintf("part-%05d-of-%05d.%s", i, len(formats), f)
		checkShard(t, bytes.NewReader(must(os.ReadFile(filepath.Join(folder, name)))), f, i)
	}
}

func TestEachInputGivesAShardOnPrismInThisProcessOrInAnother(t *testing.T) {
	formats, runner := inFolder(t), playing(t, "runner")
	must(0, runner.Start())
	t.Cleanup(func() { _ = runner.Wait() }) // The end of the test kills it.
	address := fmt.Sprint("127.0.0.1:", prismPort)
	for tries := 0; ; tries++ {
		if conn, err := net.Dial("tcp", address); err == nil || tries == 6000 {
			must(conn, err).Close()
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	for folder, flags := range map[string][]string{
		"he[r]e": nil, "there": {"--runner=universal", "--endpoint=" + address, "--environment_type=LOOPBACK"},
	} {
		out, ok := command(t, append(flags, "--input", "in/*", "--output", folder)...)
		if !ok || !strings.Contains(out, "scored rows: 15000, rejected rows: 0") {
			t.Fatal(out)
		}
		checkShards(t, folder, formats)
	}
	out, ok := command(t, "--input", "in/0.csv", "--output", "he[r]e")
	if ok || !strings.Contains(out, "has shards already") {
		t.Error(out)
	}
}

func TestABadRowStopsTheJobWithNoShardOrGoesToTheRejects(t *testing.T) {
	formats := inFolder(t)
	must(0, os.WriteFile("in/4.csv", append(must(os.ReadFile("in/4.csv")), "4,9,x\n"...), 0o600))
	const cause = `column "a": "x" is not a number`
	out, ok := command(t, "--input", "in/*", "--output", "out")
	if left, _ := os.ReadDir("out"); ok || !strings.Contains(out, "4.csv: line 3002: "+cause) || len(left) > 0 {
		t.Fatal(out, left)
	}
	if out, ok := command(t, "--input", "in/*", "--output", "out", "--rejects", "bad"); !ok {
		t.Fatal(out)
	}
	checkShards(t, "out", formats)
	if got := string(must(os.ReadFile("bad/part-00004-of-00005.csv"))); !strings.Contains(got, "4.csv,3002,") {
		t.Error(got)
	}
}

func TestWorkThatARunnerRepeatsIsPublishedOnce(t *testing.T) {
	inFolder(t)
	memfs.Write("memfs://in/a.parquet", must(os.ReadFile("in/1.parquet")))
	j := job{Keep: []string{"id"}, Feeds: map[string][]string{"x": {"a", "b"}}, Output: "out"}
	j.Model.Path = "model.onnx"
	shards := must(j.plan(t.Context(), "memfs://in/*"))
	var drafts []draft
	for range 3 {
		must(0, (&scoreFn{j}).ProcessElement(t.Context(), shards[0], func(d draft) { drafts = append(drafts, d) }))
	}
	for range 2 {
		given := false
		must(0, (&publishFn{j}).ProcessElement(t.Context(), 0, func(d *draft) bool {
			*d, given = drafts[1], !given
			return given
		}))
	}
	if entries := must(os.ReadDir("out")); len(entries) != 1 {
		t.Fatalf("the output is %v", entries)
	}
	checkShard(t, bytes.NewReader(must(os.ReadFile("out/part-00000-of-00001.parquet"))), table.Parquet, 1)
}
