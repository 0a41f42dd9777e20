package score

import (
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/weft/weft"
)

// categories are the texts that a model knows in an input. It takes any other for unknown, without
// an error. That is rarely meant for 1234, where a spreadsheet has dropped the zero of 01234.
type categories struct {
	known  map[string]bool
	byFold map[string]string
}

func categoriesOf(texts []string) categories {
	c := categories{map[string]bool{}, map[string]string{}}
	for _, text := range texts {
		c.known[text], c.byFold[fold(text)] = true, text
	}
	delete(c.byFold, "")
	return c
}

// fold drops what typing and saving tend to change.
func fold(text string) string {
	text = strings.TrimRight(strings.ToLower(norm.NFKC.String(strings.TrimSpace(text))), ".")
	whole, fraction, _ := strings.Cut(text, ".")
	if whole != "" && strings.Trim(whole, "0123456789") == "" && strings.Trim(fraction, "0") == "" {
		return "0" + strings.TrimLeft(whole, "0")
	}
	return text
}

// nearMiss is the first text of an input, in some rows, that is unknown but close to a category.
type nearMiss struct {
	input string
	row   int
	text  string
}

// findNearMisses looks at the rows that have been scored.
func (c *chunk) findNearMisses(in weft.Values) {
	for _, p := range c.model.inputs {
		if len(p.categories.known) == 0 {
			continue
		}
		texts, _ := weft.View[string](in[p.name]) // It is a new matrix of strings.
		for i, text := range texts {
			if p.categories.known[text] {
				continue
			}
			row := i / (len(texts) / c.rows.Len())
			if meant, near := p.categories.byFold[fold(text)]; near && cmp.Or(c.rows.Err(row), c.failures[row]) == nil {
				c.nearMisses = append(c.nearMisses, nearMiss{p.name, row,
					fmt.Sprintf("input %q takes %+.60q for unknown, although it knows %+.60q", p.name, text, meant)})
				break
			}
		}
	}
}
