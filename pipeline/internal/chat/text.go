package chat

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// isStringMethod holds for all of Python's, since even one that is not supported is defined.
func isStringMethod(name string) bool {
	const names = ` capitalize casefold center count encode endswith expandtabs find format format_map index isalnum
		isalpha isascii isdecimal isdigit isidentifier islower isnumeric isprintable isspace istitle isupper join ljust
		lower lstrip maketrans partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit rstrip
		split splitlines startswith strip swapcase title translate upper zfill`
	return strings.Contains(names, name) && slices.Contains(strings.Fields(names), name)
}

func (r *render) stringMethod(s, name string, a arguments) any {
	r.spend(len(s), 1)
	operand := func() string { return need(asString, a.bind("text", omitted)[0]) }
	switch name {
	case "strip", "lstrip", "rstrip":
		return r.strip(s, name, a.bind("chars", nil)[0])
	case "startswith", "endswith":
		affixes := a.bind("affix", omitted)
		if t, ok := affixes[0].(*sequence); ok && t.kind == tuple {
			affixes = r.items(t)
		}
		return slices.ContainsFunc(affixes, func(v any) bool {
			affix := need(asString, v)
			r.spend(len(affix), 1)
			return name == "startswith" && strings.HasPrefix(s, affix) ||
				name == "endswith" && strings.HasSuffix(s, affix)
		})
	case "removeprefix":
		return strings.TrimPrefix(s, operand())
	case "removesuffix":
		return strings.TrimSuffix(s, operand())
	case "count":
		return strings.Count(s, operand())
	case "find", "rfind", "index", "rindex":
		return r.find(s, name, a)
	case "replace":
		v := a.bind("old", omitted, "new", omitted, "count", -1)
		return r.replace(s, need(asString, v[0]), need(asString, v[1]), need(asInt, v[2]))
	case "split", "rsplit":
		v := a.bind("sep", nil, "maxsplit", -1)
		return r.split(s, v[0], need(asInt, v[1]), name == "rsplit")
	case "partition", "rpartition":
		separator := operand()
		parts := r.split(s, separator, 1, name == "rpartition").items
		if len(parts) == 2 {
			return tupleOf(parts[0], separator, parts[1])
		} else if name == "partition" {
			return tupleOf(s, "", "")
		}
		return tupleOf("", "", s)
	case "splitlines":
		return listOf(each(r.lines(s, truth(a.bind("keepends", false)[0])), func(s string) any { return s })...)
	case "join":
		var parts []string
		for _, item := range r.items(a.bind("iterable", omitted)[0]) {
			parts = append(parts, need(asString, item))
		}
		return r.join(s, parts...)
	case "format":
		return r.format(s, a)
	}
	if result := r.plainStringMethod(s, name); result != nil {
		a.bind()
		return result
	}
	return unsupported("the method %q", name)
}

// plainStringMethod has those that take no arguments. It returns nil for any other.
func (r *render) plainStringMethod(s, name string) any {
	all := func(f func(rune) bool) bool { return s != "" && strings.TrimFunc(s, f) == "" }
	r.spend(len(s), 4)
	switch name {
	case "upper":
		return cases.Upper(language.Und).String(s)
	case "lower":
		return r.lower(s)
	case "capitalize":
		return r.capitalize(s, cases.Title(language.Und))
	case "title":
		return r.capitalizeWords(s, isCased, cases.Title(language.Und))
	case "isspace":
		return all(isSpace)
	case "isalpha":
		return all(unicode.IsLetter)
	case "isalnum":
		return all(func(c rune) bool { return unicode.IsLetter(c) || unicode.IsNumber(c) })
	case "isdigit", "isdecimal":
		if name == "isdigit" && all(unicode.IsNumber) && !all(unicode.IsDigit) {
			unsupported("isdigit of %.20q", s) // Unicode's tables in Go do not say which of these are digits.
		}
		return all(unicode.IsDigit)
	case "islower", "isupper":
		wanted := map[string]func(rune) bool{"islower": isLower, "isupper": isUpper}[name]
		return strings.ContainsFunc(s, wanted) && all(func(c rune) bool { return wanted(c) || !isCased(c) })
	}
	return nil
}

func isLower(c rune) bool { return unicode.In(c, unicode.Ll, unicode.Other_Lowercase) }
func isUpper(c rune) bool { return unicode.In(c, unicode.Lu, unicode.Other_Uppercase) }
func isCased(c rune) bool { return isLower(c) || isUpper(c) || unicode.IsTitle(c) }

func (r *render) lower(s string) string {
	r.spend(len(s)+16*valueCost, 2)
	return cases.Lower(language.Und).String(s)
}

// capitalize lowers the whole of s, since a sigma's form depends on the letter before it.
func (r *render) capitalize(s string, first cases.Caser) string {
	_, n := utf8.DecodeRuneInString(s)
	return first.String(s[:n]) + strings.TrimPrefix(r.lower(s), r.lower(s[:n]))
}

func (r *render) capitalizeWords(s string, inWord func(rune) bool, first cases.Caser) string {
	var out strings.Builder
	for s != "" {
		word := strings.TrimLeftFunc(s, func(c rune) bool { return !inWord(c) })
		rest := strings.TrimLeftFunc(word, inWord)
		r.write(&out, s[:len(s)-len(word)], r.capitalize(word[:len(word)-len(rest)], first))
		s = rest
	}
	return out.String()
}

// titleFilter differs from the method in where a word starts.
func (r *render) titleFilter(s string) string {
	inWord := func(c rune) bool { return !isSpace(c) && !strings.ContainsRune("-({[<", c) }
	return r.capitalizeWords(s, inWord, cases.Upper(language.Und))
}

func (r *render) strip(s, method string, chars any) string {
	cut := isSpace
	if chars != nil {
		set := need(asString, chars)
		cut = func(c rune) bool {
			r.spend(len(set), 1)
			return strings.ContainsRune(set, c)
		}
	}
	if method != "rstrip" {
		s = strings.TrimLeftFunc(s, cut)
	}
	if method != "lstrip" {
		s = strings.TrimRightFunc(s, cut)
	}
	return s
}

func (r *render) replace(s, old, with string, count int) string {
	r.spend(len(s), 1)
	if found := strings.Count(s, old); count < 0 || count > found {
		count = found
	}
	r.spend(count, len(with))
	return strings.Replace(s, old, with, count)
}

func (r *render) find(s, method string, a arguments) int {
	v := a.bind("sub", omitted, "start", 0, "end", nil)
	sub, runes, start := need(asString, v[0]), r.runes(s), need(asInt, v[1])
	part := string(sliced(runes, start, v[2], nil))
	at := strings.Index(part, sub)
	if method[0] == 'r' {
		at = strings.LastIndex(part, sub)
	}
	inRange(&start, len(runes))
	start = max(start, 0)
	if at >= 0 && start <= len(sliced(runes, nil, v[2], nil)) {
		return start + utf8.RuneCountInString(part[:at])
	}
	if strings.HasSuffix(method, "index") {
		invalid("%.20q is not in the string", sub)
	}
	return -1
}

// split cuts at most limit times, unless that is negative. A nil separator stands for any run of spaces.
func (r *render) split(s string, separator any, limit int, fromEnd bool) *sequence {
	if separator == "" {
		invalid("the separator is empty")
	}
	side, index, indexFunc := "lstrip", strings.Index, strings.IndexFunc
	if fromEnd {
		side, index, indexFunc = "rstrip", strings.LastIndex, strings.LastIndexFunc
	}
	var parts []any
	for ; ; limit-- {
		r.spend(2, valueCost)
		var at, width int
		if separator == nil {
			s = r.strip(s, side, nil)
			at = indexFunc(s, isSpace)
			_, width = utf8.DecodeRuneInString(s[max(at, 0):])
		} else {
			text := need(asString, separator)
			at, width = index(s, text), len(text)
		}
		if at < 0 || limit == 0 {
			break
		}
		if fromEnd {
			parts, s = append(parts, s[at+width:]), s[:at]
		} else {
			parts, s = append(parts, s[:at]), s[at+width:]
		}
	}
	if separator != nil || s != "" {
		parts = append(parts, s)
	}
	if fromEnd {
		slices.Reverse(parts)
	}
	return listOf(parts...)
}

func (r *render) lines(s string, keepEnds bool) (lines []string) {
	for s != "" {
		r.spend(2, valueCost)
		end := strings.IndexAny(s, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			return append(lines, s)
		}
		_, width := utf8.DecodeRuneInString(s[end:])
		if strings.HasPrefix(s[end:], "\r\n") {
			width = 2
		}
		next := end + width
		if keepEnds {
			end = next
		}
		lines, s = append(lines, s[:end]), s[next:]
	}
	return lines
}
