package conformance

import (
	_ "embed"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed testdata/numpy.jsonl
var numpyCases []byte

// Family is the cases of one subject.
type Family struct {
	Name  string
	Cases []Case
}

// Families returns the package's own cases, and then any in the folder that WEFT_CASES names.
func Families(t *testing.T) []Family {
	t.Helper()
	families := ownFamilies(t)
	root := os.Getenv("WEFT_CASES")
	if root == "" {
		t.Log("WEFT_CASES is not set, so only the cases in the repository run")
		return families
	}
	files, _ := filepath.Glob(filepath.Join(root, "ops", "*.jsonl")) // A bad pattern matches nothing.
	if len(files) == 0 {
		t.Fatalf("%s has no ops/*.jsonl", root)
	}
	for _, folder := range []string{"pitfalls", "faults"} {
		files = append(files, filepath.Join(root, folder, "cases.jsonl"))
	}
	files = append(files, filepath.Join(root, "numerics.jsonl"))
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		name := filepath.Base(filepath.Dir(file)) + "-" + strings.TrimSuffix(filepath.Base(file), ".jsonl")
		families = append(families, Family{name, parse(t, file, data)})
	}
	return families
}

// ownFamilies groups the embedded cases, whose IDs are a family and a number, as in "indexing/3".
func ownFamilies(t *testing.T) []Family {
	t.Helper()
	var families []Family
	for _, c := range parse(t, "numpy.jsonl", numpyCases) {
		name := "numpy-" + path.Dir(c.ID)
		if len(families) == 0 || families[len(families)-1].Name != name {
			families = append(families, Family{Name: name})
		}
		last := &families[len(families)-1]
		last.Cases = append(last.Cases, c)
	}
	return families
}
