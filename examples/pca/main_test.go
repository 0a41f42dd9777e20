package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestColumnsThatAreOneLineHaveOneComponentThatFitsExactly(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.csv")
	if err := os.WriteFile(path, []byte("name,a,b,y\np,1,8,5\nq,2,6,8\nr,4,2,14\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := run(&out, path, "y", 1); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); !strings.Contains(got, "[1.000 0.000]") || !strings.HasSuffix(got, "R² of y: 1.000\n") {
		t.Errorf("printed %q", got)
	}
}

func TestTwoComponentsExplainTheMadeUpPrice(t *testing.T) {
	var out strings.Builder
	if err := run(&out, "", "price", 2); err != nil || !strings.Contains(out.String(), "R² of price: 0.99") {
		t.Errorf("printed %q, with the error %v", out.String(), err)
	}
}
