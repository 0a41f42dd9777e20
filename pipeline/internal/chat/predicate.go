package chat

var comparisons = map[string]string{
	"==": "==", "eq": "==", "equalto": "==", "!=": "!=", "ne": "!=", "<": "<", "lt": "<", "lessthan": "<",
	"<=": "<=", "le": "<=", ">": ">", "gt": ">", "greaterthan": ">", ">=": ">=", "ge": ">=", "in": "in",
}

// test is "v is name(a)".
func (r *render) test(name string, v any, a arguments) (holds bool) {
	other := func() any { return a.bind("other", omitted)[0] }
	if op, ok := comparisons[name]; ok {
		return r.compare(op, v, other())
	}
	_, isString := asString(v)
	s, isSequence := v.(*sequence)
	switch name {
	case "divisibleby":
		return r.equal(calculate("%", v, other()), 0)
	case "sameas":
		if v != nil && !is[bool](v) && other() != nil && !is[bool](other()) {
			unsupported("sameas of anything but none, true and false")
		}
		return v == other()
	case "defined", "undefined":
		holds = is[undefined](v) == (name == "undefined")
	case "none", "true", "false":
		holds = v == literals[name]
	case "boolean":
		holds = is[bool](v)
	case "integer":
		holds = is[int](v)
	case "float":
		holds = is[float64](v)
	case "number":
		_, holds = asFloat(v)
	case "string":
		holds = isString
	case "escaped":
		holds = is[markup](v)
	case "mapping":
		holds = is[*dict](v)
	case "sequence":
		holds = isString || is[*dict](v) || is[undefined](v) || isSequence && s.hasIndices()
	case "iterable":
		holds = isString || is[*dict](v) || is[undefined](v) || isSequence || is[*loop](v)
	case "callable":
		holds = is[function](v) || is[undefined](v) || is[*loop](v)
	case "even":
		holds = r.equal(calculate("%", v, 2), 0)
	case "odd":
		holds = r.equal(calculate("%", v, 2), 1)
	case "lower", "upper":
		holds = truth(r.plainStringMethod(r.text(v), "is"+name))
	default:
		unsupported("the test %q", name)
	}
	a.bind()
	return holds
}
