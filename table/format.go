package table

import (
	"path/filepath"
	"strings"

	"github.com/weft/weft/internal/base/fault"
)

// Format is a kind of table, spelled as its usual extension without the dot.
type Format string

// The formats.
const (
	CSV       Format = "csv"
	TSV       Format = "tsv"
	JSONLines Format = "jsonl" // An object on each line.
	Parquet   Format = "parquet"
)

// FormatOf returns the format that a path's extension stands for, in any case.
func FormatOf(path string) (Format, error) {
	switch f := Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))); f {
	case CSV, TSV, JSONLines, Parquet:
		return f, nil
	case "ndjson":
		return JSONLines, nil
	case "pq":
		return Parquet, nil
	default:
		return "", fault.New(fault.Unsupported, "%s: a table's name must end in .csv, .tsv, .jsonl or .parquet", path)
	}
}

func (f Format) unknown() error {
	return fault.New(fault.Argument, "%q is not the format of a table", string(f))
}
