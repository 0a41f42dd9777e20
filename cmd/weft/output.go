package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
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

func (s *shared) toFile() bool { return s.output != "" && s.output != standard }

// toOutput calls write with the file that -o names, or with standard output.
func (s *shared) toOutput(write func(io.Writer) error) error {
	if s.toFile() {
		return atomicfile.Write(s.output, write)
	}
	return toStdout(write)
}

// tensorOutput returns the format that the flags give tensors, or none if they are only printed.
// A command calls it first, to refuse bad flags before any time is spent on the result.
func (s *shared) tensorOutput() (tensorio.Format, error) {
	switch {
	case s.json && !s.toFile() && s.outputFormat != "" && s.outputExtension() != ".json":
		return "", errors.New("--json and --output-format cannot both have standard output")
	case s.outputFormat != "":
		return s.outputFormat.tensorFormat()
	case s.toFile():
		return tensorio.FormatOf(s.output)
	case s.output == standard && !s.json:
		return tensorio.CSV, nil
	default:
		return "", nil
	}
}

// writeTensors saves or prints tensors, in the order of names.
func (s *shared) writeTensors(values weft.Values, names []string) error {
	// An optional that is empty has no value.
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return values[name] == nil })
	f, err := s.tensorOutput()
	if f != "" {
		err = s.toOutput(func(w io.Writer) error {
			err := encodeTensors(w, f, values, names)
			if s.toFile() {
				return inPath(s.output, err)
			}
			return err
		})
	}
	if err != nil || f != "" && (!s.json || !s.toFile()) {
		return err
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

func (s *shared) outputExtension() string {
	if s.outputFormat != "" {
		return "." + string(s.outputFormat)
	}
	return strings.ToLower(filepath.Ext(s.output))
}

// checkReportOutput refuses a format that a report cannot have. others are the extensions that the command
// deals with itself.
func (s *shared) checkReportOutput(others ...string) error {
	switch s.outputExtension() {
	case ".json", ".txt", "":
		return nil
	default:
		return fmt.Errorf("%s: this command writes only %s",
			cmp.Or(string(s.outputFormat), s.output), strings.Join(append(others, ".txt", ".json"), ", "))
	}
}

func (s *shared) reportsJSON() bool { return s.json || s.outputExtension() == ".json" }

// writeReport saves or prints a report. others are as for [shared.checkReportOutput].
func (s *shared) writeReport(r report, others ...string) error {
	if err := s.checkReportOutput(others...); err != nil {
		return err
	}
	return s.toOutput(func(w io.Writer) error { return writeAs(w, r, s.reportsJSON()) })
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func writeAs(w io.Writer, r report, asJSON bool) error {
	if asJSON {
		return writeJSON(w, r)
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
