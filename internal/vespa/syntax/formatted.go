package syntax

import "fmt"

// Formatted is [Cells.String] with each value printed by a directive of package fmt.
func (c *Cells) Formatted(directive string) []byte {
	return c.appendLiteral(nil, func(text []byte, offset int) []byte {
		return fmt.Appendf(text, directive, c.Values[offset])
	})
}
