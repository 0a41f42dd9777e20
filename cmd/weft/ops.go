package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/op"
)

type opEntry struct {
	Name     string   `json:"name"`
	Synonyms []string `json:"synonyms"`
	Usage    string   `json:"usage"`
	Doc      string   `json:"doc"`
}

type opsReport []opEntry

func (r opsReport) text(w io.Writer) {
	for _, o := range r {
		fmt.Fprintf(w, "%s\n    %s", o.Usage, o.Doc)
		if len(o.Synonyms) > 0 {
			fmt.Fprintf(w, " Also: %s.", strings.Join(o.Synonyms, ", "))
		}
		fmt.Fprintln(w)
	}
}

func newOps(s *shared) *cobra.Command {
	return withAction(&cobra.Command{
		Use:   "ops [WORD]",
		Short: "List the functions that expressions can call",
		Long: `List the functions that expressions can call, or those whose names hold WORD.

Letter case and underscores in a function's name do not matter.`,
		Example: "  weft ops pool",
	}, 0, 1, func(_ context.Context, args []string) error {
		fold := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
		word := strings.Join(args, "")
		matches := func(name string) bool { return strings.Contains(fold(name), fold(word)) }
		var r opsReport
		for _, o := range op.Registered() {
			if o.Doc != "" && (matches(o.Name) || slices.ContainsFunc(o.Synonyms, matches)) {
				r = append(r, opEntry{o.Name, append([]string{}, o.Synonyms...), o.Usage(), o.Doc})
			}
		}
		if r == nil {
			return fmt.Errorf("no function has %q in its name", word)
		}
		return s.writeReport(r)
	})
}
