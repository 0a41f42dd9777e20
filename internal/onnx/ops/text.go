package ops

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
)

func init() {
	define("StringConcat", 20, "string, string -> string", plain(func(c *call) *value {
		dims := must(graph.Broadcast(c.in...))
		return routine(dtype.String, dims, func(x device.Executor, out array.Array, in []array.Array) error {
			heads, tails := array.Elements[string](in[0]), array.Elements[string](in[1])
			if err := device.Afford(x, totalLength(heads, tails), 1); err != nil {
				return err
			}
			joined := array.Elements[string](out)
			return eachElement(x, len(joined), func(i int) error {
				joined[i] = heads[i] + tails[i]
				return nil
			})
		}, op.BroadcastTo.Of(c.in[0], dims), op.BroadcastTo.Of(c.in[1], dims))
	}))
	define("RegexFullMatch", 20, "string -> bool", func(n *Node) kernel {
		pattern := longestMatcher(n.text("pattern", ""))
		return func(c *call) *value {
			return rowwise(dtype.Bool, c.in[0].Shape(),
				func(x device.Executor, out array.Array, in []array.Array) error {
					matches, texts := array.Elements[bool](out), array.Elements[string](in[0])
					return eachElement(x, len(texts), func(i int) error {
						matches[i] = slices.Equal(pattern.FindStringIndex(texts[i]), []int{0, len(texts[i])})
						return nil
					})
				}, c.in[0])
		}
	})
	define("StringSplit", 20, "string -> string?, int64?", func(n *Node) kernels {
		delimiter, most := n.text("delimiter", ""), n.int("maxsplit", -1)
		return func(c *call) []*value {
			rows := cutEach(c, func(text string) []string { return splitText(text, delimiter, most) })
			counts, dims := scratch[int64](c, len(rows)), c.in[0].Shape()
			for i, row := range rows {
				counts[i] = int64(len(row))
			}
			return []*value{paddedRows(c, rows, dims, ""), reshape(constant(counts), dims...)}
		}
	})
	define(microsoft+"Tokenizer", 1, "string -> string", tokenize)
	define("StringNormalizer", 10, "string -> string", normalizeTexts)
	define("TfIdfVectorizer", 9, "_ -> float32", countGrams)
}

// texts reads the elements of an operand of strings.
func texts(x *value) []string { return array.Elements[string](must(x.Dense())) }

// totalLength returns the bytes of all the texts, or the most that an int holds.
func totalLength(lists ...[]string) (total int) {
	for _, list := range lists {
		for _, text := range list {
			total += min(len(text), math.MaxInt-total)
		}
	}
	return total
}

// cutEach returns the parts of each element of the first input.
func cutEach(c *call, cut func(text string) []string) [][]string {
	// Any byte may become a part, in a list that is copied as it grows.
	const bytesPerPart = 32
	x, list := c.outer.Executor(), texts(c.in[0])
	rows := scratch[[]string](c, len(list))
	check(eachElement(x, len(list), func(i int) error {
		err := device.Afford(x, len(list[i])+1, bytesPerPart)
		if err == nil {
			rows[i] = cut(list[i])
		}
		return err
	}))
	return rows
}

// longestMatcher compiles a pattern that prefers the longest of the leftmost matches.
func longestMatcher(pattern string) *regexp.Regexp {
	matcher, err := regexp.Compile(pattern)
	require(err == nil, fault.Format, "the pattern is not valid: %w", err)
	matcher.Longest()
	return matcher
}

// paddedRows lays out a row for each element of a shape along a new last axis, as long as the longest.
func paddedRows(c *call, rows [][]string, dims []int, filler string) *value {
	width := 0
	for _, row := range rows {
		width = max(width, len(row))
	}
	check(shape.Check([]int{len(rows), width}))
	parts := scratch[string](c, len(rows)*width)
	for i := range parts {
		parts[i] = filler
	}
	for i, row := range rows {
		copy(parts[i*width:], row)
	}
	return constant(parts, slices.Concat(dims, []int{width})...)
}

// tokenize keeps what matches one pattern, or what lies between the matches of several.
func tokenize(n *Node) kernel {
	n.need("mark", "mincharnum", "pad_value")
	mark, shortest, filler := n.flag("mark", false), n.int("mincharnum", 1), n.text("pad_value", "")
	token, separators := n.text("tokenexp", ""), n.texts("separators")
	require(token != "" != (len(separators) > 0), fault.Format, "just one of tokenexp and separators must be given")
	require(shortest > 0, fault.Format, "mincharnum must be positive, not %d", shortest)
	patterns := mapped(either(token != "", []string{token}, separators), longestMatcher)
	cut := either(token != "", (*regexp.Regexp).FindAllString, (*regexp.Regexp).Split)
	tokens := func(text string) []string {
		parts := []string{text}
		for _, pattern := range patterns {
			parts = slices.Concat(mapped(parts, func(part string) []string { return cut(pattern, part, -1) })...)
		}
		parts = slices.DeleteFunc(parts, func(part string) bool { return utf8.RuneCountInString(part) < shortest })
		if mark {
			return slices.Concat([]string{"\x02"}, parts, []string{"\x03"}) // ASCII's start and end of text.
		}
		return parts
	}
	return func(c *call) *value {
		return paddedRows(c, cutEach(c, tokens), ranked(c.in[0], "the input", 1, 2), filler)
	}
}

// splitText cuts at a delimiter, or without one at runs of white space. A negative limit on the cuts
// is none. An empty text has no parts.
func splitText(text, delimiter string, most int) (parts []string) {
	if most < 0 || most > len(text) {
		most = len(text)
	}
	if delimiter != "" && text != "" {
		return strings.SplitN(text, delimiter, most+1)
	}
	for text = strings.TrimSpace(text); text != ""; {
		end := strings.IndexFunc(text, unicode.IsSpace)
		if end < 0 || len(parts) == most {
			end = len(text)
		}
		parts, text = append(parts, text[:end]), strings.TrimSpace(text[end:])
	}
	return parts
}

func normalizeTexts(n *Node) kernel {
	lower, upper := strings.ToLower, strings.ToUpper
	if locale := n.text("locale", ""); strings.HasPrefix(locale, "tr") || strings.HasPrefix(locale, "az") {
		lower = func(text string) string { return strings.ToLowerSpecial(unicode.TurkishCase, text) }
		upper = func(text string) string { return strings.ToUpperSpecial(unicode.TurkishCase, text) }
	}
	same := func(text string) string { return text }
	action := n.choice("case_change_action", "NONE", "LOWER", "UPPER")
	change := map[string]func(string) string{"NONE": same, "LOWER": lower, "UPPER": upper}[action]
	key, stop := either(n.flag("is_case_sensitive", false), same, lower), map[string]bool{}
	for _, word := range n.texts("stopwords") {
		stop[key(word)] = true
	}
	return func(c *call) *value {
		dims := ranked(c.in[0], "the input", 1, 2)
		require(len(dims) == 1 || dims[0] == 1, fault.Shape, "the input must be a vector or one row, not %v", dims)
		x, words := c.outer.Executor(), texts(c.in[0])
		kept := scratch[string](c, len(words))[:0]
		check(device.Afford(x, totalLength(words), 1))
		check(eachElement(x, len(words), func(i int) error {
			if !stop[key(words[i])] {
				kept = append(kept, change(words[i]))
			}
			return nil
		}))
		if len(kept) == 0 {
			kept = []string{""}
		}
		return along(constant(kept), len(dims)-1, len(dims))
	}
}

// grams is a trie of n-grams of numbered tokens. Its root is node 0.
type grams struct {
	next                    map[[2]int64]int64 // By node and token.
	columns                 map[int64]int      // For each node that ends an n-gram.
	shortest, longest, skip int
}

func (g *grams) add(tokens []int, column int) {
	node := int64(0)
	for _, token := range tokens {
		edge := [2]int64{node, int64(token)}
		if g.next[edge] == 0 {
			g.next[edge] = int64(len(g.next) + 1)
		}
		node = g.next[edge]
	}
	g.columns[node] = column
}

func (g *grams) count(pace *device.Pace, counts []float32, tokens []int64) error {
	for step := 1; step-1 <= g.skip && step <= len(tokens); step++ {
		for start := range tokens {
			if err := pace.Step(max(g.longest, 1)); err != nil {
				return err
			}
			node := int64(0)
			for length, at := 1, start; length <= g.longest && at < len(tokens); length, at = length+1, at+step {
				node = g.next[[2]int64{node, tokens[at]}]
				if node == 0 {
					break
				}
				// A single token is the same at every step, and counts once.
				if column, ends := g.columns[node]; ends && length >= g.shortest && (length > 1 || step == 1) {
					counts[column]++
				}
			}
		}
	}
	return nil
}

func countGrams(n *Node) kernel {
	n.need("mode", "min_gram_length", "max_gram_length", "max_skip_count", "ngram_counts", "ngram_indexes")
	mode, pool := n.choice("mode", "TF", "IDF", "TFIDF"), oneList(n, "pool")
	starts, columns := n.ints("ngram_counts"), n.ints("ngram_indexes")
	g := &grams{
		map[[2]int64]int64{}, map[int64]int{},
		n.int("min_gram_length", 0), n.int("max_gram_length", 0), n.int("max_skip_count", 0),
	}
	find := finder(pool, false)
	tokens, listed := ints(find(pool)), 0
	starts = append(starts, len(tokens))
	require(slices.IsSorted(starts) && starts[0] >= 0, fault.Format, "ngram_counts does not fit the pool")
	for i := range len(starts) - 1 {
		for gram := range slices.Chunk(tokens[starts[i]:starts[i+1]], i+1) {
			require(len(gram) == i+1 && listed < len(columns) && columns[listed] >= 0,
				fault.Format, "ngram_counts and ngram_indexes do not fit the pool")
			g.add(gram, columns[listed])
			listed++
		}
	}
	require(listed > 0, fault.Format, "the pool has no n-grams")
	width, weights := slices.Max(columns)+1, n.floats("weights")
	return func(c *call) *value {
		x := samples(c.in[0])
		rows, length := x.Shape()[0], x.Shape()[1]
		dims := []int{rows, width}
		counts := routine(dtype.Float32, dims, func(x device.Executor, out array.Array, in []array.Array) error {
			totals, tokens := array.Elements[float32](out), array.Elements[int64](in[0])
			clear(totals)
			pace := device.NewPace(x.Context())
			return eachElement(x, rows, func(row int) error {
				return g.count(pace, totals[row*width:], tokens[row*length:][:length])
			})
		}, find(x))
		if mode == "IDF" {
			counts = op.Minimum.Of(counts, 1)
		}
		if mode != "TF" {
			counts = op.Mul.Of(counts, perFeature(weights, 1, counts))
		}
		return reshape(counts, either(c.in[0].Rank() == 1, dims[1:], dims)...)
	}
}
