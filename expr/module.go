package expr

import (
	"slices"

	"github.com/weft/weft/internal/op"
)

// module is the value of np, unless an input has that name.
type module struct{}

func isModule(name string) bool { return name == "np" || name == "numpy" }

// qualified parses a call of a function of NumPy, after np.
func (p *parser) qualified() {
	p.advance()
	name := p.advance()
	name.text = "np." + name.text
	if slices.Contains(op.Modules, name.text) && p.accept(".") {
		name.text += "." + p.advance().text
	}
	p.expect("(")
	p.expr.code = p.expr.code[:len(p.expr.code)-1]
	p.call(name, 0)
}
