// Package diagram draws a directed acyclic graph, from the top down, as SVG or in
// Graphviz's DOT language.
//
// It lays the SVG out itself because Graphviz for Go compiles a WebAssembly module
// when a program starts, which would delay every command that draws nothing.
package diagram

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Node is a box of text. A graph is a list of nodes, each after its sources.
type Node struct {
	Title   string
	Details []string // Smaller lines under the title.
	Fill    string   // A colour, such as "#ffffff".
	From    []int    // The nodes from which an arrow leads here.
}

const longestLine = 36

// lines returns the title and the details, printable and short. A long line keeps
// its end too, which is where the names in a model differ.
func (n Node) lines() []string {
	lines := append([]string{n.Title}, n.Details...)
	for i, line := range lines {
		runes := []rune(strings.Map(func(r rune) rune {
			if unicode.IsPrint(r) {
				return r
			}
			return unicode.ReplacementChar
		}, line))
		lines[i] = string(runes)
		if len(runes) > longestLine {
			lines[i] = string(runes[:longestLine/3-1]) + "…" + string(runes[len(runes)-2*longestLine/3:])
		}
	}
	return lines
}

var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

// WriteDOT writes the graph for Graphviz to lay out.
func WriteDOT(w io.Writer, nodes []Node) error {
	b := bufio.NewWriter(w)
	fmt.Fprintln(b, "digraph {\n  node [shape=box, style=\"rounded,filled\", fontname=monospace]")
	for i, n := range nodes {
		fmt.Fprintf(b, "  %d [label=\"%s\", fillcolor=%q]\n",
			i, dotEscaper.Replace(strings.Join(n.lines(), "\n")), n.Fill)
		for _, from := range n.From {
			fmt.Fprintf(b, "  %d -> %d\n", from, i)
		}
	}
	fmt.Fprintln(b, "}")
	return b.Flush()
}
