package server_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/weft/weft/server"
)

func TestTritonsAndOpenAIsClientsWork(t *testing.T) {
	python := os.Getenv("WEFT_CLIENTS_PYTHON")
	if python == "" {
		t.Skip("WEFT_CLIENTS_PYTHON does not name a Python with tritonclient and openai")
	}
	g := newGate()
	r := g.gated(newRig(t, server.Config{APIKey: "secret", MaxBody: 16 << 20}).withToys(), 1, same)
	open := newRig(t, server.Config{}).withToys()
	guarded, _ := r.listen(nil)
	address, _ := open.listen(nil)
	script := filepath.Join("testdata", "clients.py")
	cmd := exec.CommandContext(t.Context(), python, script, address, guarded)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
