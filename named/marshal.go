package named

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/weft/weft/internal/base/fault"
)

// Format implements [fmt.Formatter]. The verbs for strings print [Tensor.String], and
// any other, such as %.2f, applies to each cell of that literal.
func (t *Tensor) Format(f fmt.State, verb rune) {
	directive := fmt.FormatString(f, verb)
	content, err := t.unwrap().Cells()
	switch {
	case verb == 'v' && f.Flag('#') && err == nil:
		fmt.Fprintf(f, "named.Parse(%q)", content.String())
	case verb == 'v' || verb == 's' || verb == 'q' || verb == 'x' || verb == 'X':
		fmt.Fprintf(f, directive, t.String())
	case err != nil:
		_, _ = io.WriteString(f, t.String()) // A Formatter cannot report an error.
	default:
		_, _ = f.Write(content.Formatted(directive))
	}
}

// MarshalText returns the literal that [Parse] reads. Package json falls back on it
// for a Tensor that is not behind a pointer.
func (t Tensor) MarshalText() ([]byte, error) {
	content, err := t.unwrap().Cells()
	if err != nil {
		return nil, err
	}
	return []byte(content.String()), nil
}

// UnmarshalText replaces t with the tensor that [Parse] reads.
func (t *Tensor) UnmarshalText(literal []byte) error { return t.replace(Parse(string(literal))) }

// UnmarshalJSON replaces t with the tensor that [ParseJSON] reads from an object with
// a "type", or [Parse] from a string. For null it does nothing.
func (t *Tensor) UnmarshalJSON(data []byte) error {
	var literal *string
	if json.Unmarshal(data, &literal) != nil {
		return t.replace(ParseJSON("", data))
	}
	if literal == nil {
		return nil
	}
	return t.replace(Parse(*literal))
}

func (t *Tensor) replace(read *Tensor) error {
	if t == nil {
		return fault.New(fault.Argument, "the tensor is nil")
	}
	if read.Err() == nil {
		*t = *read
	}
	return read.Err()
}
