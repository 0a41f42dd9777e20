// Package rankprofile writes a model as a rank profile in a Vespa application
// package, reads such a profile back, and evaluates it on positional tensors.
package rankprofile

import (
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/base/atomicfile"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/vespa/syntax"
)

// MaxDepth is the longest chain of features that a function may be the start of. Vespa's
// content nodes allow 256, of which the first phase takes one.
const MaxDepth = 255

// UnboundWarning stands in a comment above an input that has an unbound dimension.
const UnboundWarning = "Vespa refuses to deploy an unbound dimension"

// Profile is a rank profile that computes a model's outputs.
type Profile struct {
	Schema    string
	Name      string
	Inputs    []Input
	Constants []Constant
	Functions []Function // Each refers only to those before it.
	Score     string     // The first phase's expression, if there is one.
}

// Port is an input or an output of the model.
type Port struct {
	Name  string
	DType dtype.Type
}

// Input is the feature query(Name). Its axis i is the dimension [Dim](i).
type Input struct {
	Name string
	Type syntax.Type
	Port Port
}

// Constant is the feature constant(Name).
type Constant struct {
	Name  string
	Cells *syntax.Cells
}

// Function is a function without parameters. If it has a port it is an output,
// whose axis i is the dimension [Dim](i).
type Function struct {
	Name, Expression string
	Port             *Port
}

// Dim returns the name of the dimension with a number.
func Dim(i int) string { return "d" + strconv.Itoa(i) }

// Path returns where a profile lies in an application package.
func Path(dir, schema, name string) string {
	return filepath.Join(dir, "schemas", schema, name+".profile")
}

// Write puts the profile and its constants into the application package at dir.
// The profile comes last, so that it never names a file that is not there.
func (p *Profile) Write(dir string) error {
	for _, c := range p.Constants {
		if err := writeFile(filepath.Join(dir, p.file(c)), c.Cells.ShortJSON()); err != nil {
			return err
		}
	}
	return writeFile(Path(dir, p.Schema, p.Name), []byte(p.String()))
}

// file gives each profile of each schema a folder, so that no export replaces another's constants.
func (p *Profile) file(c Constant) string {
	return path.Join("constants", p.Schema, p.Name, c.Name+".json")
}

func writeFile(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(name, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// comment says what a feature or a function is in the model. Quoting keeps any
// name on its line.
func (p Port) comment(role string) string {
	return fmt.Sprintf("# The model's %s %s %+q", p.DType, role, p.Name)
}

// String returns the text of the profile.
func (p *Profile) String() string {
	var text strings.Builder
	block := func(head string, lines ...string) {
		if len(lines) > 0 {
			fmt.Fprintf(&text, "    %s {\n        %s\n    }\n", head, strings.Join(lines, "\n        "))
		}
	}
	var inputs, constants, outputs []string
	for _, in := range p.Inputs {
		typ := "double"
		if !in.Type.IsNumber() {
			typ = in.Type.String()
		}
		if slices.Contains(syntax.Sizes(in.Type.Dims), syntax.Unbound) {
			inputs = append(inputs, "# "+UnboundWarning)
		}
		inputs = append(inputs, in.Port.comment("input"), fmt.Sprintf("query(%s) %s", in.Name, typ))
	}
	for _, c := range p.Constants {
		constants = append(constants, fmt.Sprintf("%s %s: file:%s", c.Name, c.Cells.Type, p.file(c)))
	}
	block("inputs", inputs...)
	block("constants", constants...)
	for _, f := range p.Functions {
		if f.Port != nil {
			fmt.Fprintf(&text, "    %s\n", f.Port.comment("output"))
			outputs = append(outputs, f.Name)
		}
		block("function "+f.Name+"()", "expression: "+f.Expression)
	}
	if p.Score != "" {
		block("first-phase", "expression: "+p.Score)
	}
	block("summary-features", outputs...)
	return "rank-profile " + p.Name + " inherits default {\n" + text.String() + "}\n"
}
