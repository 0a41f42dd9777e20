package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/named"
)

func newNamed(s *shared) *cobra.Command {
	eval := withAction(&cobra.Command{
		Use:   "eval EXPR [NAME=LITERAL|FILE...]",
		Short: "Evaluate a Vespa ranking expression",
		Long: `Evaluate a Vespa ranking expression. --json prints Vespa's long form.

An input is one of:
  NAME=LITERAL     a number, a tensor literal, or Vespa's JSON with a "type"
  NAME=FILE        a file that holds one of those
  NAME=TYPE:FILE   a file in one of Vespa's JSON forms that has no "type"
  FILE             a JSON object from names to literals`,
		Example: `  weft named eval 'sum(a * b)' 'a=tensor(k{}):{x:1,y:2}' 'b=tensor(k{}):{y:10}'
  weft named eval 'sum(query(q) * constant(w), x)' 'query(q)=q.json' 'constant(w)=tensor(x[2],y[3]):w.json'`,
	}, 1, -1, func(ctx context.Context, args []string) error {
		if !s.onHost() {
			return fmt.Errorf("ranking expressions run on cpu or portable, not on %s", s.deviceName)
		}
		in, err := namedInputs(args[1:])
		if err != nil {
			return err
		}
		result, err := named.Eval(ctx, args[0], in)
		if err != nil {
			return err
		}
		return s.writeReport(namedReport{result})
	})
	return group(&cobra.Command{
		Use:     "named eval",
		Short:   "Evaluate an expression over named dimensions, in Vespa's language",
		Example: eval.Example,
	}, eval)
}

type namedReport struct{ *named.Tensor }

func (r namedReport) text(w io.Writer) { fmt.Fprintln(w, printable(r.String())) }

func namedInputs(args []string) (named.Values, error) {
	in := named.Values{}
	add := func(name string, t *named.Tensor, err error) error {
		switch {
		case in[name] != nil:
			return fmt.Errorf("input %q is given twice", name)
		case err == nil:
			in[name], err = t, t.Err()
		}
		if err != nil {
			return fmt.Errorf("input %q: %w", name, err)
		}
		return nil
	}
	for _, arg := range args {
		if name, source, ok := strings.Cut(arg, "="); ok && !exists(arg) {
			t, err := readNamed(source)
			if err = add(name, t, err); err != nil {
				return nil, err
			}
			continue
		}
		text, err := readText(arg)
		if err != nil {
			return nil, err
		}
		var members map[string]json.RawMessage
		if err := json.Unmarshal(text, &members); err != nil {
			return nil, fmt.Errorf("%s is not a JSON object from names to literals: write NAME=%[1]s", arg)
		}
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if err := add(name, parseNamed(members[name]), nil); err != nil {
				return nil, err
			}
		}
	}
	return in, nil
}

// readNamed returns the tensor for what follows "NAME=".
func readNamed(source string) (*named.Tensor, error) {
	typ, path, typed := strings.Cut(source, "):")
	if typed && exists(path) {
		text, err := readText(path)
		if err != nil {
			return nil, err
		}
		return named.ParseJSON(typ+")", text), nil
	}
	if _, err := strconv.ParseFloat(source, 64); err == nil || !exists(source) && strings.ContainsAny(source, "({[") {
		return parseNamed([]byte(source)), nil
	}
	text, err := readText(source)
	if err != nil {
		return nil, err
	}
	return parseNamed(text), nil
}

// parseNamed reads Vespa's JSON, or a literal, which may be a JSON string.
func parseNamed(text []byte) *named.Tensor {
	literal := string(bytes.TrimSpace(text))
	if strings.HasPrefix(literal, "{") {
		return named.ParseJSON("", text)
	}
	_ = json.Unmarshal(text, &literal) // Anything but a JSON string stays as it is.
	return named.Parse(literal)
}

func readText(path string) ([]byte, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return format.ReadText(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))))
}
