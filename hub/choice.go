package hub

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft"
)

// stems are the names that exporters give a model, best first.
var stems = []string{"model", "decoder_model_merged", "decoder_model"}

// choice picks the ONNX file of a folder.
type choice struct {
	folder  string // For messages, as is id.
	id      string
	variant string
}

// usualNames lists where a variant of the models with these stems would be, best first.
func usualNames(variant string, stems ...string) (names []string) {
	for _, stem := range stems {
		if variant != "" {
			stem += "_" + variant
		}
		names = append(names, stem+".onnx", "onnx/"+stem+".onnx")
	}
	return names
}

// variantOf splits onnx/model_q4.onnx into onnx/model.onnx and q4. Other names have the variant "".
func variantOf(name string) (plain, variant string) {
	folder, file := path.Split(strings.TrimSuffix(name, ".onnx"))
	for _, stem := range stems {
		if file == stem {
			break
		}
		if rest, ok := strings.CutPrefix(file, stem+"_"); ok {
			return folder + stem + ".onnx", rest
		}
	}
	return name, ""
}

func isEncoder(name string) bool { return strings.HasPrefix(path.Base(name), "encoder_model") }

// among returns one of a folder's ONNX files.
func (c choice) among(models []string) (string, error) {
	if len(models) == 0 {
		return "", failure(fs.ErrNotExist,
			"%s holds no .onnx file; export one with: optimum-cli export onnx --model %s FOLDER", c.folder, c.id)
	}
	whole := stems
	if slices.ContainsFunc(models, isEncoder) {
		whole = stems[:1]
	}
	for _, name := range usualNames(c.variant, whole...) {
		if slices.Contains(models, name) {
			return name, nil
		}
	}
	var matches, variants []string
	for _, name := range models {
		if c.variant == "" || strings.HasSuffix(name, "_"+c.variant+".onnx") {
			matches = append(matches, name)
		}
		if _, variant := variantOf(name); variant != "" {
			variants = append(variants, variant)
		}
	}
	slices.Sort(variants)
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return "", failure(weft.ErrArgument,
			"%s holds several models; name one of %s, by its path or as the variant", c.folder, list(matches))
	case len(variants) == 0:
		return "", failure(fs.ErrNotExist, "%s has no variant %q, only %s", c.folder, c.variant, list(models))
	}
	return "", failure(fs.ErrNotExist, "%s has no variant %q; it has %s",
		c.folder, c.variant, list(slices.Compact(variants)))
}

func list(names []string) string {
	const most = 24
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
