package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/pipeline"
)

// textFlags are those of a command that gives texts to a model.
type textFlags struct {
	input     string
	maxLength int
}

func (t *textFlags) add(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&t.input, "input", "",
		"take the texts from `FILE`: its lines, a .json list, TABLE:column, or - for standard input")
	cmd.Flags().IntVar(&t.maxLength, "max-length", 0, "cut each text to `N` tokens (default: the model's limit)")
	return cmd
}

func (s *shared) pipelineOptions(maxLength int) []pipeline.Option {
	s.limitProcessors()
	return []pipeline.Option{
		pipeline.Hub(s.hubOptions()...), pipeline.Compile(s.compileOptions()...), pipeline.MaxLength(maxLength),
	}
}

// texts returns the arguments, or else what --input names.
func (t *textFlags) texts(args []string) ([]string, error) {
	switch {
	case t.input == "" && len(args) == 0:
		return nil, errors.New("there is no text: give some as arguments, or with --input")
	case slices.Contains(args, standard):
		return nil, errors.New("to take the texts from standard input, say --input -")
	case t.input == "":
		return args, nil
	case len(args) > 0:
		return nil, fmt.Errorf("unexpected argument %q: --input gives the texts", args[0])
	}
	path, key, found := findFile(t.input)
	if !found {
		path = t.input // Opening it gives the error.
	}
	kind := filepath.Ext(path)
	if path == standard || streams.format != "" && !isTable(path) {
		kind = "." + string(streams.format)
	}
	switch kind = strings.ToLower(kind); {
	case kind == ".jsonl" || kind == ".ndjson":
		return nil, inPath(path, errors.New("give a .json list, a table or plain lines, not JSON Lines"))
	case kind == ".csv" || kind == ".tsv" || key != "" && kind == ".":
		return readColumn(path, key)
	case key != "":
		return nil, inPath(path, errors.New("only a .csv or .tsv table has columns to pick"))
	case kind == ".json":
		return readTexts(path, jsonList)
	default:
		return readTexts(path, lines)
	}
}

func readColumn(path, key string) ([]string, error) {
	t, err := openTable(path, key)
	if err != nil {
		return nil, err
	}
	if key == "" {
		return nil, fmt.Errorf("name a column, as in %s:COLUMN: there are %s", path, format.List(t.Names))
	}
	headings := format.List(t.Names) // Picking a column renames it.
	columns, err := t.Picked(format.Request{Key: key, Types: map[string]dtype.Type{key: dtype.String}})
	if err != nil {
		return nil, inPath(path, err)
	}
	if len(columns) == 0 {
		return nil, inPath(path, fmt.Errorf("column %s has no heading and no cells", key))
	}
	if _, err := strconv.Atoi(key); err == nil && t.HasHeader() {
		fmt.Fprintln(os.Stderr, "weft: the first row is taken for the header:", printable(headings))
	}
	return array.Elements[string](columns[0].Array), nil
}

func readTexts(path string, split func([]byte) ([]string, error)) (texts []string, err error) {
	err = withContent(path, func(r *io.SectionReader) error {
		text, err := format.ReadText(r)
		if err != nil {
			return err
		}
		number := 0
		for line := range bytes.Lines(text) {
			number++
			if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
				return fmt.Errorf("line %d is not UTF-8, or has a NUL: save the file as UTF-8 text", number)
			}
		}
		texts, err = split(text)
		return err
	})
	return texts, err
}

// lines keeps blank lines, so that result i is that of line i, except at the end.
func lines(text []byte) ([]string, error) {
	texts := []string{}
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))) {
		texts = append(texts, strings.TrimSuffix(line, "\n"))
	}
	for len(texts) > 0 && strings.TrimSpace(texts[len(texts)-1]) == "" {
		texts = texts[:len(texts)-1]
	}
	return texts, nil
}

func jsonList(text []byte) ([]string, error) {
	var items any
	err := json.Unmarshal(text, &items)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	}
	if err != nil {
		return nil, err
	}
	list, isList := items.([]any)
	if !isList {
		return nil, errors.New(`the file must hold a list of texts, such as ["one", "two"]`)
	}
	texts := make([]string, len(list))
	for i, item := range list {
		var isText bool
		if texts[i], isText = item.(string); !isText {
			return nil, fmt.Errorf("item %d of the list is not a text", i)
		}
	}
	return texts, nil
}

// excerpt returns the start of a text, for one cell of a table.
func excerpt(text string) string {
	const most = 72
	runes := []rune(printable(strings.Join(strings.Fields(text), " ")))
	if len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return string(runes)
}
