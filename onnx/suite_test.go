package onnx_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/onnx/cases"
	"github.com/weft/weft/onnx"
)

var update = flag.Bool("update", false, "rewrite the generated lists and tables")

const refusedList = "testdata/refused.txt"

// unseeded starts the names of the cases whose expected values are one draw of a
// generator that the model does not determine. They only have to run.
const unseeded = "node/test_bernoulli"

// inexact starts the names of the cases that expect the rounding error of a float32
// FFT, 1.9e-7 where the exact answer is 0, more closely than that. They only have to run.
const inexact = "node/test_dft_inverse"

// overruled has the cases whose expected values come from ONNX's reference where PyTorch and
// ONNX Runtime agree on others. weft follows those two, so these cases must differ.
var overruled = map[string]string{
	"node/test_resize_downsample_scales_linear_align_corners": "it aligns with the length before that is rounded",
	"node/test_resize_downsample_scales_cubic_align_corners":  "it aligns with the length before that is rounded",
	"node/test_maxunpool_export_with_output_shape":            "it does not count the indices in output_shape",
}

func caseFolder(t testing.TB, name string) string {
	folder := os.Getenv("WEFT_CASES")
	if folder == "" {
		t.Skip("WEFT_CASES does not name the folder of conformance data")
	}
	return filepath.Join(folder, name)
}

// suite returns ONNX's own tests, repacked in the one archive format that is a file system.
func suite(t testing.TB) fs.FS {
	file := must(os.Open(caseFolder(t, "onnx-backend-tests.tar.gz")))
	defer file.Close()
	var packed bytes.Buffer
	from, to := tar.NewReader(must(gzip.NewReader(file))), zip.NewWriter(&packed)
	for header, err := from.Next(); !errors.Is(err, io.EOF); header, err = from.Next() {
		if check(t, err); header.Typeflag == tar.TypeReg {
			_, name, _ := strings.Cut(header.Name, "/")
			must(io.Copy(must(to.CreateHeader(&zip.FileHeader{Name: name})), from))
		}
	}
	check(t, to.Close())
	return must(zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len())))
}

// verify checks the case in a folder on every device: compiled, and then op by op if it is to be eager.
func verify(t *testing.T, fsys fs.FS, folder string, eager bool) error {
	c := must(cases.Open(fsys, folder))
	g, err := onnx.LoadFS(fsys, c.Model, onnx.KeepInputs(c.InputNames()...))
	if err != nil {
		return err
	}
	for name, device := range devices {
		err := c.Check(t.Context(), g, weft.On(device))
		if err == nil && eager {
			err = c.CheckWith(g, func(in weft.Values) (weft.Values, error) {
				for input, x := range in {
					in[input] = x.To(device)
				}
				return g.Call(t.Context(), in)
			})
		}
		if err != nil {
			return fmt.Errorf("on %s: %w", name, err)
		}
	}
	return nil
}

// TestSuiteCasesPassOrAreListedAsRefused holds that no case gives a wrong answer,
// and that the list of those refused at load is exact.
func TestSuiteCasesPassOrAreListedAsRefused(t *testing.T) {
	fsys := suite(t)
	listed := map[string]string{}
	for line := range strings.Lines(string(must(os.ReadFile(refusedList)))) {
		name, reason, _ := strings.Cut(strings.TrimSpace(line), "\t")
		listed[name] = reason
	}
	passed, total := map[string]int{}, map[string]int{}
	for _, folder := range must(cases.Find(fsys, ".")) {
		t.Run(folder, func(t *testing.T) {
			total[path.Dir(folder)]++
			err := verify(t, fsys, folder, false)
			refusal, refused := errors.AsType[*onnx.UnsupportedError](err)
			_, expected := listed[folder]
			switch delete(listed, folder); {
			case overruled[folder] != "":
				fails(t, err, cases.ErrWrong)
			case refused:
				first := refusal.Items[0]
				listed[folder] = strings.TrimPrefix(first.OpType+": "+first.Reason, ": ")
			case err == nil:
				passed[path.Dir(folder)]++
			case !errors.Is(err, cases.ErrWrong) ||
				!strings.HasPrefix(folder, unseeded) && !strings.HasPrefix(folder, inexact):
				t.Fatal(err)
			}
			if refused != expected && !*update {
				t.Errorf("%s is out of date: the case gives %v", refusedList, err)
			}
		})
	}
	t.Logf("passed %v of %v", passed, total)
	if *update {
		var list bytes.Buffer
		for _, name := range slices.Sorted(maps.Keys(listed)) {
			fmt.Fprintf(&list, "%s\t%s\n", name, listed[name])
		}
		check(t, os.WriteFile(refusedList, list.Bytes(), 0o644))
	}
}

func TestModelsGiveTheirExpectedOutputs(t *testing.T) {
	fsys := os.DirFS(caseFolder(t, "."))
	for _, root := range []string{"pitfalls/onnx", "models"} {
		folders := must(cases.Find(fsys, root))
		if len(folders) == 0 {
			t.Errorf("there is no model in %s", root)
		}
		for _, folder := range folders {
			t.Run(folder, func(t *testing.T) { check(t, verify(t, fsys, folder, false)) })
		}
	}
}

// TestFaultCasesAndPublishedFormsPass runs models that an earlier release got wrong or refused,
// and small ones in the forms that hubs and converters publish.
func TestFaultCasesAndPublishedFormsPass(t *testing.T) {
	fsys := os.DirFS(caseFolder(t, "."))
	for _, root := range []string{"faults/onnx", "published"} {
		folders := must(cases.Find(fsys, root))
		if len(folders) == 0 {
			t.Errorf("there is no model in %s", root)
		}
		for _, folder := range folders {
			t.Run(folder, func(t *testing.T) { check(t, verify(t, fsys, folder, true)) })
		}
	}
}
