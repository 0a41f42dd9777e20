package score

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/weft/weft"
	"github.com/weft/weft/table"
)

// headings finds the columns of one table.
type headings struct {
	columns []table.Column
	// byFold has the names that differ only in case, under their lower case.
	byFold map[string][]string
}

func headingsOf(columns []table.Column) headings {
	h := headings{columns, make(map[string][]string, len(columns))}
	for _, c := range columns {
		key := strings.ToLower(c.Name)
		h.byFold[key] = append(h.byFold[key], c.Name)
	}
	return h
}

// find returns the column with a name, or else the only one that differs from it in case.
func (h headings) find(name string) (string, bool) {
	alike := h.byFold[strings.ToLower(name)]
	if len(alike) == 1 {
		return alike[0], true
	}
	return name, slices.Contains(alike, name)
}

func (h headings) findAll(names []string) ([]string, error) {
	found := make([]string, len(names))
	for i, name := range names {
		var ok bool
		if found[i], ok = h.find(name); !ok {
			return nil, failf(weft.ErrArgument, "there is no column %q: %s", name, h)
		}
	}
	return found, nil
}

func namesOf(columns []table.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

func (h headings) String() string {
	names := namesOf(h.columns)
	if len(names) > 0 && names[0] == "0" && names[len(names)-1] == strconv.Itoa(len(names)-1) {
		return "the table has no names, so its columns are 0 to " + names[len(names)-1]
	}
	return "the table has " + list(names)
}

func list(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%.40q and %d more", names[:most], len(names)-most)
	}
	return fmt.Sprintf("%.40q", names)
}

// named returns the columns that an input's own names stand for, or nil.
func (h headings) named(p port) (columns []string, err error) {
	// A matrix X may well be of the columns x, y and z.
	column, found := h.find(p.name)
	isList := slices.ContainsFunc(h.columns, func(c table.Column) bool { return c.Name == column && c.List })
	if _, fits := p.fit(1); found && (fits || isList) {
		return []string{column}, nil
	}
	// A heading that is repeated has its position after it, and so has this form too.
	indexed := regexp.MustCompile(`(?i)^` + regexp.QuoteMeta(p.name) + `\[\d+\]$`)
	alike := slices.DeleteFunc(namesOf(h.columns), func(name string) bool { return !indexed.MatchString(name) })
	for i := range alike {
		columns = append(columns, fmt.Sprintf("%s[%d]", p.name, i))
	}
	columns, err = h.findAll(columns)
	if _, fits := p.fit(len(alike)); len(alike) > 0 && (err != nil || !fits) {
		err = failf(weft.ErrArgument, "its heading is repeated, or its columns do not fit it: %s", list(alike))
	}
	return columns, err
}

// match returns the columns for each input: those that are given, those of its name, or else all that are left.
func (h headings) match(inputs []port, given map[string][]string, kept []string) (map[string][]string, error) {
	feeds, used := make(map[string][]string, len(inputs)), map[string]bool{}
	var unfed []port
	var names, lacking []string
	for _, p := range inputs {
		columns, err := h.findAll(given[p.name])
		if err == nil && len(columns) == 0 {
			columns, err = h.named(p)
		}
		if err == nil && len(columns) == 0 {
			columns, err = h.findAll(p.labels)
		}
		if err != nil {
			return nil, fmt.Errorf("input %q: %w", p.name, err)
		}
		names = append(names, p.name)
		if len(columns) == 0 {
			unfed, lacking = append(unfed, p), append(lacking, p.name)
		}
		feeds[p.name] = columns
		for _, column := range columns {
			used[column] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, found := feeds[name]; !found {
			return nil, failf(weft.ErrArgument, "the model has no input %q: it has %s", name, list(names))
		}
	}
	switch {
	case len(unfed) == 0:
		return feeds, nil
	case len(unfed) > 1 || len(inputs) > 1 && unfed[0].width() == 1:
		// A model that has an input for each column knows them by name, so one that is left over is another.
		return nil, failf(weft.ErrArgument, "the model needs the columns %s: %s", list(lacking), h)
	}
	var err error
	feeds[unfed[0].name], err = h.remaining(unfed[0], used, kept)
	return feeds, err
}

// rowLabels matches the names that pandas gives its index, and that a column without a heading gets.
var rowLabels = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\[\d+\]|Unnamed: \d+|__index_level_\d+__)$`)
})

// remaining returns the unused columns that suit an input, in their order. Those that are kept count
// only if there is no other: an id must not stand in for a feature that is missing.
func (h headings) remaining(p port, used map[string]bool, kept []string) ([]string, error) {
	var unkept, copied []table.Column
	for _, c := range h.columns {
		if used[c.Name] || c.Numeric == (p.dtype == weft.String) || rowLabels().MatchString(c.Name) {
			continue
		}
		if slices.Contains(kept, c.Name) {
			copied = append(copied, c)
		} else {
			unkept = append(unkept, c)
		}
	}
	left := unkept
	if left == nil && (p.dtype == weft.String || len(copied) > 1) {
		left = copied
	}
	if _, fits := p.fit(len(left)); len(left) > 0 && fits || len(left) == 1 && left[0].List {
		return namesOf(left), nil
	}
	kind, wanted := "numbers", fmt.Sprint("the shape ", p.sizes)
	if p.dtype == weft.String {
		kind = "texts"
	}
	if p.width() >= 0 {
		wanted = fmt.Sprint("a width of ", p.width())
	}
	return nil, failf(weft.ErrArgument, "input %q has %s and no column of its name, and the columns of %s "+
		"that are left do not fit it: %s. Keep those that it does not take, or name those that it does",
		p.name, wanted, kind, list(namesOf(left)))
}
