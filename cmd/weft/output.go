package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/atomicfile"
	"github.com/weft/weft/tensorio"
)

// checkTensorOutput refuses a bad -o before any time is spent on the result.
func (s *shared) checkTensorOutput() (err error) {
	if s.output != "" {
		_, err = tensorio.FormatOf(s.output)
	}
	return err
}

// writeTensors saves or prints tensors, in the order of names.
func (s *shared) writeTensors(values weft.Values, names []string) error {
	// An optional that is empty has no value.
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return values[name] == nil })
	if s.output != "" {
		if err := saveTensors(s.output, values, names); err != nil || !s.json {
			return err
		}
	}
	return toStdout(func(w io.Writer) error {
		if s.json {
			return tensorio.Write(w, tensorio.JSON, values, tensorio.InOrder(names...))
		}
		for _, name := range names {
			if name != tensorio.Unnamed {
				fmt.Fprintf(w, "%s: ", printable(name))
			}
			fmt.Fprintln(w, values[name])
		}
		return nil
	})
}

// report is what a command has to say: its fields as JSON, or else its text, in
// which tabs separate columns.
type report interface{ text(w io.Writer) }

func (s *shared) outputExtension() string { return strings.ToLower(filepath.Ext(s.output)) }

// writeReport saves or prints a report. others are the extensions that the command
// deals with itself.
func (s *shared) writeReport(r report, others ...string) error {
	write := func(w io.Writer) error { return writeAs(w, r, s.json || s.outputExtension() == ".json") }
	switch s.outputExtension() {
	case ".json", ".txt", "":
	default:
		return fmt.Errorf("%s: this command writes only %s",
			s.output, strings.Join(append(others, ".txt", ".json"), ", "))
	}
	if s.output == "" {
		return toStdout(write)
	}
	return atomicfile.Write(s.output, write)
}

func writeAs(w io.Writer, r report, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	r.text(table)
	return table.Flush()
}

// toStdout buffers what write prints, and returns any failure to print it.
func toStdout(write func(io.Writer) error) error {
	w := bufio.NewWriter(os.Stdout)
	if err := write(w); err != nil {
		return err
	}
	return w.Flush()
}

// printable keeps the names in a file from sending control codes to a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
