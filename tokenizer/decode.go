package tokenizer

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft/tokenizer/internal/pattern"
)

// writer takes tokens, each in any number of chunks of whole characters. Some decoders join all tokens into one,
// and chunks are what lets the text flow on before that one ends.
type writer func(chunk string, ends bool)

// sink is a decoder at work. Its flush, if any, writes what it holds back.
type sink struct {
	write writer
	flush func()
}

// decoder starts a sink that writes to the next.
type decoder func(s *Stream, next writer) sink

func (t *Tokenizer) readDecoders(root object) {
	if !root.has("decoder") {
		t.decoders = []decoder{eachToken(func(token string, first bool) string {
			if first {
				return token
			}
			return " " + token
		})}
	}
	for _, o := range components(root, "decoder", "decoders") {
		t.decoders = append(t.decoders, readDecoder(o))
	}
}

func readDecoder(o object) decoder {
	kind := o.kind("suffix", "BPEDecoder", "prefix", "WordPiece", "pad_token", "CTC", "pattern", "Replace",
		"start", "Strip")
	switch kind {
	case "ByteLevel":
		return decodeBytes
	case "ByteFallback":
		return decodeFallback
	case "Fuse":
		return fuse
	case "Metaspace":
		return decodeMetaspace(o.character("replacement"), prependScheme(o) != "never")
	case "WordPiece":
		return decodeWordPiece(field[string](o, "prefix"), field[bool](o, "cleanup"))
	case "BPEDecoder":
		return decodeSuffix(field[string](o, "suffix"))
	case "CTC":
		return decodeCTC(field[string](o, "pad_token"), field[string](o, "word_delimiter_token"),
			field[bool](o, "cleanup"))
	case "Strip":
		return decodeStrip(o.character("content"), o.count("start"), o.count("stop"))
	case "Replace":
		p, literal := o.pattern()
		if literal != "" {
			return replaceLiteral(literal, field[string](o, "content"))
		}
		return replaceMatches(p, field[string](o, "content"))
	}
	o.refuse(kind)
	return nil
}

// whole gathers the chunks of each token.
func whole(take func(token string)) writer {
	var held []byte
	return func(chunk string, ends bool) {
		if !ends || len(held) > 0 {
			held = append(held, chunk...)
		}
		if !ends {
			return
		}
		if len(held) > 0 {
			chunk, held = string(held), held[:0]
		}
		take(chunk)
	}
}

func eachToken(change func(token string, first bool) string) decoder {
	return func(_ *Stream, next writer) sink {
		first := true
		return sink{write: whole(func(token string) {
			next(change(token, first), true)
			first = false
		})}
	}
}

// replaceAll is strings.ReplaceAll within the stream's budget.
func (s *Stream) replaceAll(text, old, content string) string {
	if len(content) > len(old) && !s.affords(strings.Count(text, old)*(len(content)-len(old))) {
		return ""
	}
	return strings.ReplaceAll(text, old, content)
}

func fuse(_ *Stream, next writer) sink {
	return sink{func(chunk string, _ bool) { next(chunk, false) }, func() { next("", true) }}
}

// decodeBytes puts one U+FFFD for each longest run of bytes that could begin a character, and for each other bad byte.
func decodeBytes(_ *Stream, next writer) sink {
	var held, text []byte
	write := func(token string) {
		held, text = appendBytes(held, token), text[:0]
		rest := held
		for utf8.FullRune(rest) {
			r, size := utf8.DecodeRune(rest)
			for r == utf8.RuneError && size < len(rest) && !utf8.FullRune(rest[:size+1]) {
				size++
			}
			text, rest = utf8.AppendRune(text, r), rest[size:]
		}
		held = append(held[:0], rest...)
		next(string(text), false)
	}
	return sink{whole(write), func() {
		next(strings.Repeat("\ufffd", min(len(held), 1)), true)
		held = nil
	}}
}

// decodeFallback joins each run of tokens like <0xE2>. If the run is not UTF-8, each of its bytes becomes U+FFFD,
// except that a stream has by then given out the characters before the fault.
func decodeFallback(s *Stream, next writer) sink {
	var held []byte
	inRun, broken := false, false
	release := func() {
		broken = broken || !utf8.Valid(held)
		if !broken {
			next(string(held), false)
		}
		for i := 0; broken && i < len(held); i++ {
			next("\ufffd", true)
		}
		held = held[:0]
	}
	endRun := func() {
		if inRun {
			release()
		}
		if inRun && !broken {
			next("", true)
		}
		inRun, broken = false, false
	}
	return sink{whole(func(token string) {
		b, ok := fallbackByte(token)
		if !ok {
			endRun()
			next(token, true)
			return
		}
		held, inRun = append(held, b), true
		if s.eager && (broken || utf8.FullRune(held)) {
			release()
		}
	}), endRun}
}

func fallbackByte(token string) (byte, bool) {
	if len(token) != len("<0x00>") || !strings.HasPrefix(token, "<0x") || token[5] != '>' {
		return 0, false
	}
	b, err := strconv.ParseUint(token[3:5], 16, 8)
	return byte(b), err == nil
}

// decodeMetaspace drops every replacement in the first token, and not just the one that was put before it.
func decodeMetaspace(replacement string, prepends bool) decoder {
	return func(_ *Stream, next writer) sink {
		space := " "
		if prepends {
			space = ""
		}
		return sink{write: func(chunk string, ends bool) {
			next(strings.ReplaceAll(chunk, replacement, space), ends)
			if ends {
				space = " "
			}
		}}
	}
}

// cleanUp removes the spaces that English does not put before punctuation and contractions, within one token.
func cleanUp(token string) string {
	if !strings.Contains(token, " ") {
		return token
	}
	for _, change := range [...][2]string{
		{" .", "."}, {" ?", "?"}, {" !", "!"}, {" ,", ","}, {" ' ", "'"}, {" n't", "n't"}, {" 'm", "'m"},
		{" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"},
	} {
		token = strings.ReplaceAll(token, change[0], change[1])
	}
	return token
}

func decodeWordPiece(prefix string, clean bool) decoder {
	return eachToken(func(token string, first bool) string {
		if rest, continues := strings.CutPrefix(token, prefix); continues && !first {
			token = rest
		} else if !first {
			token = " " + token
		}
		if clean {
			return cleanUp(token)
		}
		return token
	})
}

// decodeSuffix turns the suffix into a space, but drops it from the last token.
func decodeSuffix(suffix string) decoder {
	return func(s *Stream, next writer) sink {
		held, open := "", false
		finish := func(space string) {
			if open {
				next(s.replaceAll(held, suffix, space), true)
			}
			open = false
		}
		return sink{whole(func(token string) {
			finish(" ")
			sure, _, _ := strings.Cut(token, suffix)
			next(sure, false)
			held, open = token[len(sure):], true
		}), func() { finish("") }}
	}
}

func decodeCTC(pad, delimiter string, clean bool) decoder {
	return func(s *Stream, next writer) sink {
		previous, first := "", true
		return sink{write: whole(func(token string) {
			if token == previous && !first {
				return
			}
			previous, first = token, false
			token = strings.ReplaceAll(token, pad, "")
			if clean {
				token = s.replaceAll(cleanUp(token), delimiter, " ")
			}
			if token != "" {
				next(token, true)
			}
		})}
	}
}

// decodeStrip removes a character up to some number of times from each end of each token.
func decodeStrip(content string, start, stop int) decoder {
	return func(_ *Stream, next writer) sink {
		leading, held := start, 0 // How many may still go from the start, and how many may turn out to be the end.
		return sink{write: func(chunk string, ends bool) {
			for ; leading > 0 && strings.HasPrefix(chunk, content); leading-- {
				chunk = chunk[len(content):]
			}
			if chunk != "" {
				leading = 0
				body := strings.TrimRight(chunk, content)
				if body != "" {
					next(strings.Repeat(content, held)+body, false)
					held = 0
				}
				held += (len(chunk) - len(body)) / len(content)
			}
			next(strings.Repeat(content, max(held-stop, 0)), ends)
			held = min(held, stop)
			if ends {
				leading, held = start, 0
			}
		}}
	}
}

// replaceLiteral holds back the end of a chunk for as long as it could begin a match.
func replaceLiteral(old, content string) decoder {
	return func(s *Stream, next writer) sink {
		held := ""
		return sink{write: func(chunk string, ends bool) {
			text := held + chunk
			held = ""
			for rest, found := text, !ends; found; {
				held, rest, found = strings.Cut(rest, old)
			}
			for !strings.HasPrefix(old, held) {
				held = held[1:]
			}
			next(s.replaceAll(text[:len(text)-len(held)], old, content), ends)
		}}
	}
}

func replaceMatches(old pattern.Pattern, content string) decoder {
	return func(s *Stream, next writer) sink {
		var search pattern.Search
		return sink{write: whole(func(token string) {
			matches, err := search.Find(old, []byte(token))
			s.err = cmp.Or(s.err, err)
			kept := 0
			for _, m := range matches {
				if !s.affords(len(content) - (m.End - m.Start)) {
					return
				}
				next(token[kept:m.Start]+content, false)
				kept = m.End
			}
			next(token[kept:], true)
		})}
	}
}
