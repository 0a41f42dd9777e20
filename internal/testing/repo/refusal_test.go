//go:build unix

package repo

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/onnx/pb"
)

// model returns a file in which the nodes compute y from a float32 x.
func model(nodes ...*pb.Node) string {
	floats := &pb.Type{Tensor: &pb.TensorType{Element: pb.DataTypeOf(dtype.Float32)}}
	g := &pb.Graph{
		Inputs:  []*pb.ValueInfo{{Name: "x", Type: floats}},
		Outputs: []*pb.ValueInfo{{Name: "y"}},
		Nodes:   nodes,
	}
	return string((&pb.Model{IRVersion: 8, Opsets: []*pb.Opset{{Version: 17}}, Graph: g}).Encode())
}

func node(output, op string, inputs ...string) *pb.Node {
	return &pb.Node{OpType: op, Inputs: inputs, Outputs: []string{output}}
}

func npy(descr, shape, data string) string {
	header := "{'descr': '" + descr + "', 'fortran_order': False, 'shape': (" + shape + ")}\n"
	return string(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))) + header + data
}

// capped returns the command built in dir, with 4 GiB of address space where the system enforces that.
func capped(t *testing.T, dir string, args ...string) *exec.Cmd {
	script := `exec ./weft "$@"`
	if runtime.GOOS == "linux" {
		script = "ulimit -v 4194304; " + script
	}
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = dir
	return cmd
}

func TestTheCommandRefusesInOneShortLine(t *testing.T) {
	sources(t)
	dir := t.TempDir()
	output(t, root, nil, "go", "build", "-o", filepath.Join(dir, "weft"), "./cmd/weft")
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
	whole := read("examples/serve/model.onnx")
	nested := func(in, out string) string { return strings.Repeat(in, 50_000) + "1" + strings.Repeat(out, 50_000) }
	for name, content := range map[string]string{
		"half.onnx":    whole[:len(whole)/2],
		"circle.onnx":  model(node("y", "Add", "x", "z"), node("z", "Neg", "y")),
		"pointer.onnx": pointer,
		"pointer.npy":  pointer,
		"objects.npy":  npy("|O", "1,", "\x80\x04N."),
		"claim.npy":    npy("<f8", "1000000, 1000000", "12345678"),
		"deep.json":    nested("[", "]"),
	} {
		write(t, dir, name, content)
	}
	const outer = "a[:, None] + a"
	for _, test := range []struct {
		name, phrase string
		args         []string
	}{
		{"8 TB result", "memory limit", []string{"eval", outer, "a=ones([1000000], float64)"}},
		{"8 TB eager result", "memory limit", []string{"eval", outer, "a=ones([1000000], float64)", "--eager"}},
		{"8 TB header", "truncated", []string{"eval", "a", "a=claim.npy"}},
		{"truncated model", "truncated", []string{"run", "half.onnx"}},
		{"cyclic model", "cycle", []string{"run", "circle.onnx", "x=1"}},
		{"pointer for a model", "Git LFS pointer", []string{"run", "pointer.onnx"}},
		{"pointer for an array", "Git LFS pointer", []string{"eval", "a", "a=pointer.npy"}},
		{"pickled array", "pickled", []string{"eval", "a", "a=objects.npy"}},
		{"nested expression", "nest", []string{"eval", nested("(", ")")}},
		{"nested literal", "nest", []string{"eval", "a", "a=" + nested("[", "]")}},
		{"nested JSON", "nest", []string{"eval", "a", "a=deep.json"}},
		{"nested ranking expression", "nest", []string{"named", "eval", nested("(", ")")}},
	} {
		t.Run(test.name, func(t *testing.T) {
			cmd, stderr := capped(t, dir, test.args...), new(strings.Builder)
			cmd.Stderr = stderr
			stdout, err := cmd.Output()
			message := stderr.String()
			if cmd.ProcessState.ExitCode() != 1 || len(stdout) > 0 {
				t.Errorf("got %v and %d bytes of output, want exit status 1 and none", err, len(stdout))
			}
			if !strings.Contains(message, test.phrase) || strings.Count(message, "\n") != 1 || len(message) > 250 {
				t.Errorf("got %.400q, want one short line with %q", message, test.phrase)
			}
			t.Logf("%.400s", message)
		})
	}

	t.Run("interrupted endless loop", func(t *testing.T) {
		loop := node("y", "Loop", "", "", "x")
		ports := []*pb.ValueInfo{{Name: "i"}, {Name: "going"}, {Name: "v"}}
		loop.Attributes = []*pb.Attribute{
			{Name: "body", Kind: pb.KindGraph, Graph: &pb.Graph{Inputs: ports, Outputs: ports[1:]}},
		}
		write(t, dir, "endless.onnx", model(loop))
		write(t, dir, "wide.npy", npy("<f8", "1,", "12345678"))
		cmd := capped(t, dir, "run", "endless.onnx", "x=wide.npy")
		stderr := bufio.NewReader(must(cmd.StderrPipe()))
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		// The note that the input is narrowed shows that the command is under way.
		note, _ := stderr.ReadString('\n')
		if err := cmd.Process.Signal(os.Interrupt); err != nil {
			t.Fatal(note, err)
		}
		message := string(must(io.ReadAll(stderr)))
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 || message != "weft: interrupted\n" {
			t.Errorf("got %v and %q, want exit status 130 and a note", err, note+message)
		}
	})
}
