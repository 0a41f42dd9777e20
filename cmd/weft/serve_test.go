package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestServeAnswersARequestThatOutlastsItsSignal(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send SIGTERM")
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	model := filepath.Join(t.TempDir(), "linear.onnx")
	check(os.WriteFile(model, linearModel("Add").Encode(), 0o600))
	cmd := exec.CommandContext(t.Context(), "weft", "serve", "m="+model, "--listen", "127.0.0.1:0", "--json")
	cmd.Env = append(cmd.Environ(), "WEFT_API_KEY=secret\n")
	stderr, err := cmd.StderrPipe()
	check(err)
	check(cmd.Start())
	log := json.NewDecoder(stderr)
	await := func(message string) (entry struct{ Msg, Address string }) {
		for entry.Msg != message {
			check(log.Decode(&entry))
		}
		return entry
	}
	conn, err := net.Dial("tcp", await("listening").Address)
	check(err)
	defer conn.Close()
	await("ready")
	answers := bufio.NewReader(conn)
	exchange := func(sent, want string) {
		t.Helper()
		fmt.Fprint(conn, sent)
		response, err := http.ReadResponse(answers, nil)
		check(err)
		body, err := io.ReadAll(response.Body)
		check(err)
		if got := response.Status + string(body); !strings.Contains(got, want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	const body = `{"inputs": [{"name": "x", "shape": [1, 2], "datatype": "FP32", "data": [1, 2]}]}`
	exchange("GET /v2 HTTP/1.1\r\nHost: a\r\n\r\n", "401")
	exchange(fmt.Sprintf("POST /v2/models/m/infer HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer secret\r\n"+
		"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(body)), "100 Continue")
	check(cmd.Process.Signal(syscall.SIGTERM))
	await("draining")
	time.Sleep(2 * grace)
	exchange(body, `"data":[17.0,30.0]`)
	check(cmd.Wait())
}
