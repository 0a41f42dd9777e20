package tensorjson

import (
	"bytes"
	"fmt"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/format"
)

// decodeLists reads the plain form in two passes: one for the shape and the
// type, and one that parses each scalar into its place.
func decodeLists(text []byte, as dtype.Type) (array.Array, error) {
	m := measure{scanner: scanner{text}, rank: shape.Unknown}
	if err := m.visit(m.token(), 0); err != nil {
		return array.Array{}, err
	}
	if as == dtype.Invalid {
		as = m.inferred()
	}
	a, err := format.Alloc(as, m.dims)
	if err != nil {
		return a, err
	}
	s := scanner{text}
	for i, n := 0, a.Size(); i < n; {
		if token := s.token(); token[0] != '[' && token[0] != ']' {
			if err := store(a, i, token); err != nil {
				return a, fmt.Errorf("element %d: %w", i, err)
			}
			i++
		}
	}
	return a, nil
}

// measure finds the shape of nested lists and the types of their scalars.
type measure struct {
	scanner
	dims []int
	rank int // The depth of the scalars, once that is known.
	seen dtype.Set
}

func (m *measure) visit(token []byte, depth int) error {
	switch {
	case token[0] == '{':
		return fault.New(fault.Format, "a list holds an object, where numbers, bools, strings or lists are needed")
	case token[0] != '[':
		m.seen |= 1 << typeOf(token)
		return m.reach(depth)
	case depth == shape.MaxRank:
		return errTooDeep
	case depth == len(m.dims):
		m.dims = append(m.dims, shape.Unknown)
	}
	n := 0
	for token = m.token(); token[0] != ']'; token = m.token() {
		if err := m.visit(token, depth+1); err != nil {
			return err
		}
		n++
	}
	if m.dims[depth] != shape.Unknown && m.dims[depth] != n {
		return fault.New(fault.Shape, "the nested lists are ragged: one has length %d and another %d", m.dims[depth], n)
	}
	m.dims[depth] = n
	if n == 0 {
		return m.reach(depth + 1)
	}
	return nil
}

// reach notes that the nesting ends at this depth.
func (m *measure) reach(depth int) error {
	if m.rank != shape.Unknown && m.rank != depth {
		return fault.New(fault.Shape, "the nested lists are ragged: they mix lists and single values at one depth")
	}
	m.rank = depth
	return nil
}

func (m *measure) inferred() dtype.Type {
	for _, t := range []dtype.Type{dtype.String, dtype.Float64, dtype.Int64, dtype.Bool} {
		if m.seen.Has(t) {
			return t
		}
	}
	return dtype.Float64
}

func typeOf(token []byte) dtype.Type {
	switch {
	case token[0] == 't' || token[0] == 'f':
		return dtype.Bool
	case token[0] == '"' && nonFinite(token) == "":
		return dtype.String
	case nonFinite(token) != "" || bytes.ContainsAny(token, ".eE"):
		return dtype.Float64
	default:
		return dtype.Int64
	}
}

// nonFinite returns the float that a string or a word stands for, if any.
func nonFinite(token []byte) string {
	switch string(token) {
	case `"nan"`, `"NaN"`, "NaN", "null":
		return "nan"
	case `"inf"`, `"Infinity"`, "Infinity":
		return "inf"
	case `"-inf"`, `"-Infinity"`, "-Infinity":
		return "-inf"
	}
	return ""
}

func store(a array.Array, offset int, token []byte) error {
	quoted := token[0] == '"'
	switch special := nonFinite(token); {
	case a.DType == dtype.String && quoted:
		a.Set(offset, Unquote(token))
		return nil
	case a.DType == dtype.String:
		return fault.New(fault.DType, "%.60s is not a string, and strings never mix with other values", token)
	case special != "" && a.DType.IsFloat():
		return format.Parse(a, offset, special)
	case quoted:
		return fault.New(fault.DType, "the string %s is not a value of %s", format.Quote(Unquote(token)), a.DType)
	default:
		return format.Parse(a, offset, string(token))
	}
}
