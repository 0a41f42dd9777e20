package graph

import (
	"fmt"
	"strconv"
	"strings"
)

// Usage returns a call of the op as Python would declare it, such as
// "sum(x, axis=None, keepdims=False)".
func (o *Op) Usage() string {
	params := make([]string, len(o.Params))
	for i, p := range o.Params {
		params[i] = p.Name
		if p.Optional {
			params[i] += "=" + pythonLiteral(p.Default)
		}
	}
	return o.Name + "(" + strings.Join(params, ", ") + ")"
}

func pythonLiteral(value any) string {
	switch x := value.(type) {
	case nil:
		return "None"
	case bool:
		if x {
			return "True"
		}
		return "False"
	case string:
		return strconv.Quote(x)
	case []int:
		return strings.ReplaceAll(fmt.Sprint(x), " ", ", ")
	default:
		return fmt.Sprint(x)
	}
}
