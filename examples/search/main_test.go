package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/internal/testing/toy"
)

func TestTheRerankerOrdersTheNearestLines(t *testing.T) {
	j := job{embedder: t.TempDir(), reranker: t.TempDir(), lines: filepath.Join(t.TempDir(), "lines"), count: 2}
	err := errors.Join(
		toy.Write(j.embedder, toy.Tokens("input_ids", "attention_mask"), toy.Encoder, nil),
		toy.Write(j.reranker, toy.Tokens("input_ids", "token_type_ids"), toy.Counter(10), nil),
		os.WriteFile(j.lines, []byte("a a a\r\nh\r\n\r\ng\r\n"), 0o600))
	var out strings.Builder
	if err = errors.Join(err, j.run(t.Context(), &out, "h")); err != nil || out.String() != "0.73  g\n0.50  h\n" {
		t.Errorf("printed %q, with the error %v", out.String(), err)
	}
}

func TestAQuestionFindsTheLineThatSharesItsMeaningAndNotItsWords(t *testing.T) {
	if os.Getenv("WEFT_HUB_PYTHON") == "" {
		t.Skip("it downloads a model, which only tests with WEFT_HUB_PYTHON do")
	}
	var out strings.Builder
	err := job{embedder: "hf:Xenova/all-MiniLM-L6-v2", lines: "help.txt", count: 1}.
		run(t.Context(), &out, "I get too many emails")
	if err != nil || !strings.Contains(out.String(), "newsletters") {
		t.Errorf("printed %q, with the error %v", out.String(), err)
	}
}
