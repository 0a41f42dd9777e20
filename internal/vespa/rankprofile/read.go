package rankprofile

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/vespa/syntax"
)

// Read returns a profile that [Profile.Write] wrote, from its files alone. It is
// not a parser for all that Vespa's schemas allow, and it refuses what package named
// takes but Vespa would refuse or misread.
func Read(dir, schema, name string) (*Profile, error) {
	path := Path(dir, schema, name)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := reader{Profile: &Profile{Schema: schema, Name: name}, dir: dir}
	r.depths = map[string]int{"query": 1, "constant": 1}
	for i, line := range strings.Split(string(text), "\n") {
		if err := r.line(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	return r.Profile, nil
}

type reader struct {
	*Profile
	dir   string
	block string // The head of the block that is open.
	port  *Port  // From the latest comment, until it is used.
	// depths has the length of the longest chain of features that each function or feature starts.
	depths map[string]int
}

func (r *reader) line(line string) error {
	expression, isExpression := strings.CutPrefix(line, "expression: ")
	function, inFunction := strings.CutPrefix(r.block, "function ")
	switch {
	case line == "" || line == "}":
	case strings.HasPrefix(line, "#"):
		var port Port
		var element, role string
		if _, err := fmt.Sscanf(line, "# The model's %s %s %q", &element, &role, &port.Name); err == nil {
			port.DType, _ = dtype.Parse(element)
			r.port = &port
		}
	case strings.HasSuffix(line, " {"):
		r.block = strings.TrimSuffix(line, " {")
	case r.block == "inputs" && r.port != nil:
		feature, typ, _ := strings.Cut(line, ") ")
		t, err := syntax.ParseType(typ)
		r.Inputs, r.port = append(r.Inputs, Input{strings.TrimPrefix(feature, "query("), t, *r.port}), nil
		return err
	case r.block == "constants":
		return r.constant(line)
	case inFunction && isExpression:
		f := Function{strings.TrimSuffix(function, "()"), expression, r.port}
		r.Functions, r.port = append(r.Functions, f), nil
		return r.check(f)
	case r.block == "first-phase" && isExpression:
		r.Score = expression
	case r.block != "summary-features":
		return fault.New(fault.Format, "%.40q is not a line of an exported profile", line)
	}
	return nil
}

func (r *reader) constant(line string) error {
	name, rest, _ := strings.Cut(line, " ")
	typ, file, _ := strings.Cut(rest, ": file:")
	if !filepath.IsLocal(file) {
		return fault.New(fault.Format, "constant %.40q needs a file inside the package", name)
	}
	data, readErr := os.ReadFile(filepath.Join(r.dir, file))
	cells, err := syntax.ParseJSON(typ, data)
	r.Constants = append(r.Constants, Constant{name, cells})
	return cmp.Or(readErr, err, checkZeros(string(data)))
}

var (
	secondAddress = regexp.MustCompile(`[}\]]\s*[{\[]`)
	wholeZero     = regexp.MustCompile(`-0([^.0-9]|$)`)
	identifier    = regexp.MustCompile(`\w+`)
)

func checkZeros(text string) error {
	if wholeZero.MatchString(text) {
		return fault.New(fault.Format, "Vespa reads -0 as 0: write -0.0")
	}
	return nil
}

func (r *reader) check(f Function) error {
	depth := 0
	for _, word := range identifier.FindAllString(f.Expression, -1) {
		depth = max(depth, r.depths[word])
	}
	r.depths[f.Name] = depth + 1
	switch {
	case secondAddress.MatchString(f.Expression):
		return fault.New(fault.Format, "Vespa cannot parse one address after another")
	case r.depths[f.Name] > MaxDepth:
		return fault.New(fault.Limit, "functions nest beyond Vespa's limit of %d", MaxDepth)
	}
	return checkZeros(f.Expression)
}
