package hub

import (
	"context"
	"fmt"
	"path"

	"github.com/weft/weft"
)

// commonVariants are those that Transformers.js publishes. Without a listing, only they can be suggested.
var commonVariants = []string{"", "fp16", "int8", "uint8", "quantized", "q4", "q4f16", "bnb4"}

func (r *repository) model(ctx context.Context) (string, error) {
	name, err := r.search(ctx)
	if err != nil {
		return "", err
	}
	file, err := r.file(ctx, name)
	if err != nil {
		return "", err
	}
	locations, err := externalData(ctx, file)
	if err != nil {
		return "", err
	}
	for _, location := range locations {
		if !isFileName(path.Clean(location)) {
			return "", failure(weft.ErrFormat, "%s: %s: the external data %q is outside the model's folder",
				r.label, name, location)
		}
		if _, err := r.file(ctx, path.Join(path.Dir(name), location)); err != nil {
			return "", fmt.Errorf("the external data of %s: %w", name, err)
		}
	}
	return file, nil
}

// candidates lists the names that the model may have, best first.
func (r *repository) candidates() []string {
	if isONNX(r.variant) {
		return []string{r.variant}
	}
	return usualNames(r.variant, stems...)
}

// search returns the name of the repository's ONNX file.
func (r *repository) search(ctx context.Context) (string, error) {
	if isONNX(r.variant) {
		return r.variant, nil
	}
	c := choice{r.label, r.id, r.variant}
	if !r.answered.Load() || r.revision == r.commit {
		cutOff, cached := r.cutOff.Load() != nil, r.cache.models(r.commit)
		name, err := c.among(cached)
		// A quantised file that happens to be the only one in the cache does not stand in for the plain one.
		plain, variant := variantOf(name)
		switch {
		case err == nil && (r.variant != "" || variant == "" || r.cache.isAbsent(r.commit, plain)):
			return name, nil
		case cutOff && len(cached) == 0:
			return "", r.notCached("its ONNX file")
		case cutOff:
			return "", fmt.Errorf("%w; the cache has %s", r.notCached("that variant of its ONNX file"), list(cached))
		}
	}
	models, err := r.models(ctx)
	if err != nil {
		return "", err
	}
	name, err := c.among(models)
	if plain, variant := variantOf(name); variant != "" && r.variant == "" {
		r.cache.setAbsent(r.commit, plain) // So that the same file is chosen offline.
	}
	return name, err
}

// models lists the commit's ONNX files or, without a listing, enough of the usual ones to choose among.
func (r *repository) models(ctx context.Context) (found []string, err error) {
	l := r.list(ctx, r.revision)
	if l != nil && l.Commit != r.commit {
		l = r.list(ctx, r.commit)
	}
	if l != nil && l.Commit == r.commit {
		for _, file := range l.Files {
			if isONNX(file.Name) && isFileName(file.Name) {
				found = append(found, file.Name)
			}
		}
		return found, nil
	}
	// probe adds the first of the names that exists.
	probe := func(names []string) bool {
		for i := 0; i < len(names) && err == nil; i++ {
			var e entry
			if e, err = r.stat(ctx, names[i]); err == nil && e.exists {
				found = append(found, names[i])
				return true
			}
		}
		return false
	}
	switch {
	case probe(usualNames(r.variant, stems[0])):
	case probe(usualNames(r.variant, stems[1:]...)):
		probe(usualNames(r.variant, "encoder_model"))
	default:
		for _, variant := range commonVariants {
			probe(usualNames(variant, stems[0]))
		}
	}
	return found, err
}
