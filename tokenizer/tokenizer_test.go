package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/weft/weft"
)

// styles are the small tokenizers in testdata.
var styles = []string{"bert", "roberta", "t5", "llama2", "mistral", "llama3", "qwen"}

const sentence = "The quick brown fox doesn't jump; it's 2048 o'clock in İstanbul, 今天 👍🏽."

// must is for steps that only prepare a test.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func style(name string) *Tokenizer { return must(Load("testdata/" + name + ".json")) }

// fileWith returns a file with some sections, and a model of two words if they have none.
func fileWith(sections string) []byte {
	return []byte(`{"model": {"type": "WordLevel", "vocab": {"?": 0, "a": 1}, "unk_token": "?"}, ` + sections + `}`)
}

func repeated(component string, count int) string {
	return "[" + strings.Repeat(component+",", count-1) + component + "]"
}

func expectError(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %q with %q", err, kind, words)
	}
}

func streamed(t *Tokenizer, context, ids []int64, opts ...Option) string {
	var text strings.Builder
	s := t.NewStream(context, opts...)
	for _, id := range ids {
		text.WriteString(s.Next(id))
	}
	return text.String() + s.Flush()
}

func TestBadFilesAreRefusedByName(t *testing.T) {
	const bpe = `"model": {"type": "BPE", "vocab": {"a": 0, "b": 1}, `
	for _, c := range []struct {
		sections string
		kind     error
		words    string
	}{
		{`"normalizer": {"normalizers": [{"type": "NFC"}, {"type": "Stem"}]}`, weft.ErrUnsupported,
			`normalizer.normalizers[1] has the type "Stem"`},
		{`"pre_tokenizer": {"type": "Jieba"}`, weft.ErrUnsupported, `pre_tokenizer has the type "Jieba"`},
		{`"post_processor": {"type": "Wrap"}`, weft.ErrUnsupported, `post_processor has the type "Wrap"`},
		{`"decoder": {"type": "Morse"}`, weft.ErrUnsupported, `decoder has the type "Morse"`},
		{`"model": {"type": "Char"}`, weft.ErrUnsupported, `model has the type "Char"`},
		{`"version": "2.0"`, weft.ErrUnsupported, `version "2.0"`},
		{bpe + `"merges": [], "dropout": 0.1}`, weft.ErrUnsupported, "dropout 0.1"},
		{`"pre_tokenizer": {"type": "Punctuation", "behavior": "Kept"}`, weft.ErrUnsupported, `behavior "Kept"`},
		{`"normalizer": {"pattern": {"Regex": "a\\Kb"}, "content": ""}`, weft.ErrUnsupported, `the escape \K`},
		{`"model": null`, weft.ErrFormat, `has no "model"`},
		{`"model": {`, weft.ErrFormat, "not JSON"},
		{"\"\xff\": 0", weft.ErrFormat, "not UTF-8"},
		{bpe + `"merges": ["a b"]}`, weft.ErrFormat, `merges "a" and "b"`},
		{bpe + `"merges": [["a"]]}`, weft.ErrFormat, "not two tokens"},
		{`"model": {"vocab": {"a": -1}}`, weft.ErrFormat, "the id -1"},
		{`"model": {"vocab": [["a", "b"]]}`, weft.ErrFormat, "not a token and a score"},
		{`"model": {"vocab": [["a", 0]], "unk_id": 1}`, weft.ErrFormat, "unk_id 1"},
		{`"normalizer": {"precompiled_charsmap": "/////w=="}`, weft.ErrFormat, "damaged"},
		{`"normalizer": {"type": "Strip", "strip_left": 1}`, weft.ErrFormat, `bad "strip_left"`},
		{`"pre_tokenizer": {"type": "FixedLength", "length": 0}`, weft.ErrFormat, "length 0"},
		{`"decoder": {"type": "Metaspace", "replacement": ""}`, weft.ErrFormat, "not one character"},
		{`"model": {"vocab": {"a": 4000000000}}`, weft.ErrLimit, "the id 4000000000"},
		{`"decoder": {"decoders": ` + repeated(`{"type": "Fuse"}`, 300) + `}`, weft.ErrLimit, "more than 256"},
	} {
		_, err := LoadBytes(fileWith(c.sections))
		expectError(t, err, c.kind, c.words)
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	bert := style("bert")
	_, err := bert.Encode("né\xe9e")
	expectError(t, err, weft.ErrArgument, "byte 3 is 0xe9")
	_, err = bert.EncodePair("a", "\xff")
	expectError(t, err, weft.ErrArgument, "the second text")
	_, err = bert.EncodeBatch([]string{"a", strings.Repeat("a ", 99) + "\xff"}, Truncate(4))
	expectError(t, err, weft.ErrArgument, "text 1")
	_, err = bert.EncodePair("a", "b", Truncate(2))
	expectError(t, err, weft.ErrArgument, "3 special")
	_, err = bert.Encode("a", Truncate(-1))
	expectError(t, err, weft.ErrArgument, "truncate to -1")
	_, err = bert.Encode("a", Pad(-2))
	expectError(t, err, weft.ErrArgument, "pad to -2")
	_, err = bert.Encode("a", Pad(1<<30))
	expectError(t, err, weft.ErrLimit, "cannot pad")
}

func TestFilesCannotGrowATextWithoutEnd(t *testing.T) {
	doubling := repeated(`{"pattern": {"String": "a"}, "content": "aa"}`, 60)
	tokenizer := must(LoadBytes(fileWith(`"normalizer": {"normalizers": ` + doubling + `}, "decoder": {"decoders": ` +
		doubling + `}`)))
	_, err := tokenizer.Encode("a")
	expectError(t, err, weft.ErrLimit, "bytes of this text")
	_, err = tokenizer.Decode([]int64{1})
	expectError(t, err, weft.ErrLimit, "too much text")
	s := tokenizer.NewStream(nil)
	s.Next(1)
	expectError(t, s.Err(), weft.ErrLimit, "too much text")
}

func TestOptionsReplaceTheFilesLengths(t *testing.T) {
	tokenizer := must(LoadBytes(fileWith(`"pre_tokenizer": {"type": "Whitespace"}, "truncation": {"max_length": 2},
		"padding": {"strategy": {"Fixed": 3}, "direction": "Left",
		"pad_id": 7, "pad_type_id": 0, "pad_to_multiple_of": 2}`)))
	for _, c := range []struct {
		opts []Option
		want string
	}{
		{nil, "[7 7 1 0] [7 7 7 1]"},
		{[]Option{Pad(0)}, "[1 0] [1]"},
		{[]Option{Pad(0), TruncateLeft()}, "[0 0] [1]"},
		{[]Option{Pad(Longest), Truncate(0)}, "[1 0 0] [7 7 1]"},
		{[]Option{Pad(2), Truncate(3)}, "[1 0 0] [7 1]"},
	} {
		batch := must(tokenizer.EncodeBatch([]string{"a b c", "a"}, c.opts...))
		if got := fmt.Sprint(batch[0].IDs, batch[1].IDs); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
	bert := style("bert")
	e := must(bert.Encode("", Pad(3)))
	if token, _ := bert.Token(e.IDs[2]); token != "<pad>" || !slices.Equal(e.Mask, []int64{1, 1, 0}) {
		t.Errorf("padded with %q and the mask %v", token, e.Mask)
	}
}

func TestOnlySpecialTokensInTheGivenRangesAreText(t *testing.T) {
	bert, text := style("bert"), "<pad> <unk> <pad>"
	pad, _ := bert.ID("<pad>")
	// The normaliser lowers the case, so this is the text of the second token.
	want := slices.Concat([]int64{pad}, must(bert.Encode("<UNK>", NoSpecial(), Pad(0))).IDs, []int64{pad})
	for _, ranges := range [][][2]int{{{10, 11}}, {{7, 8}, {5, 12}}, {{17, 99}, {6, 7}}} {
		if got := must(bert.Encode(text, NoSpecial(), Pad(0), AsText(ranges...))).IDs; !slices.Equal(got, want) {
			t.Errorf("with %v as text, got %v, want %v", ranges, got, want)
		}
	}
}

func TestTokensAndIDsAreInverses(t *testing.T) {
	tokenizer := must(LoadBytes(fileWith(`"model": {"vocab": {"": 0, "\u00e9": 3}, "unk_token": ""}`)))
	for id, want := range map[int64]bool{-1: false, 0: true, 1: false, 3: true, 4: false} {
		token, ok := tokenizer.Token(id)
		if back, _ := tokenizer.ID(token); ok != want || ok && back != id {
			t.Errorf("the id %d gives %q and %t, and that gives %d", id, token, ok, back)
		}
	}
	if _, ok := tokenizer.ID("e"); ok {
		t.Error("e has an id")
	}
}

func TestStreamGoesOnFromAnyPointOfATextInWholeCharacters(t *testing.T) {
	for _, name := range styles {
		tokenizer := style(name)
		ids := must(tokenizer.Encode(sentence + "\U0001f9a9")).IDs
		all := must(tokenizer.Decode(ids))
		s, before := tokenizer.NewStream(nil), ""
		for i, id := range ids {
			if got := before + streamed(tokenizer, ids[:i], ids[i:]); got != all {
				t.Errorf("%s: from token %d the text is %q, want %q", name, i, got, all)
			}
			before += s.Next(id)
			if !utf8.ValidString(before) || strings.Contains(before, "\ufffd") {
				t.Fatalf("%s: a character is broken in %q", name, before)
			}
		}
		if before != all {
			t.Errorf("%s: before the flush the text is %q, want %q", name, before, all)
		}
	}
}

func TestStreamDoesNotRepeatWhatTheContextHeldBack(t *testing.T) {
	tokenizer := must(LoadBytes(fileWith(`"decoder": {"decoders": [{"type": "Fuse"},
		{"pattern": {"Regex": "\\?+"}, "content": "!"}]}`)))
	if got := streamed(tokenizer, []int64{1, 1}, []int64{0, 0, 1}); got != "!a" {
		t.Errorf("got %q, want %q", got, "!a")
	}
}

func TestConcurrentCallsAgree(t *testing.T) {
	for _, name := range styles {
		tokenizer := style(name)
		want := must(style(name).Encode(sentence))
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				for i := range 50 {
					must(tokenizer.Encode(fmt.Sprint("other words ", i)))
					if got := must(tokenizer.Encode(sentence)); !reflect.DeepEqual(got, want) {
						t.Errorf("%s: got %v, want %v", name, got, want)
					}
				}
			})
		}
		group.Wait()
	}
}

func TestWordCacheIsBounded(t *testing.T) {
	var c wordCache
	for i := range 100_000 {
		c.add(fmt.Append(nil, i), make([]part, 4))
	}
	if len(c.parts)*cacheEntrySize > maxCacheBytes {
		t.Errorf("the cache has %d words", len(c.parts))
	}
}

// Quadratic work on a quarter of a megabyte would take many seconds.
func TestLongRunsTakeLinearTime(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector and emulators are too slow for the bound")
	}
	t.Parallel()
	tokenizers := map[string]*Tokenizer{"stripping": must(LoadBytes(fileWith(`"added_tokens": [{"content": " ",
		"single_word": false, "lstrip": true, "rstrip": true, "normalized": false, "special": false}]`)))}
	for _, name := range styles {
		tokenizers[name] = style(name)
	}
	for name, tokenizer := range tokenizers {
		for _, unit := range []string{"a", " ", "\u0301\u0323", "thequick", "🇫", "<s>", " \n", "\U0001f9a9"} {
			began := time.Now()
			ids := must(tokenizer.Encode(strings.Repeat(unit, 1<<18/len(unit)))).IDs
			streamed(tokenizer, nil, ids)
			if took := time.Since(began); took > 5*time.Second {
				t.Errorf("%s takes %v for a run of %q", name, took, unit)
			}
		}
	}
}

func TestScoresAreReadAsSerdeReadsThem(t *testing.T) {
	// These are what Python writes back. The first two are not the nearest floats.
	for text, want := range map[string]float64{
		"-2.0122928619384766":        -2.012292861938477,
		"-3.9598512649536133":        -3.9598512649536137,
		"0":                          0.0,
		"-1.5e-3":                    -0.0015,
		"2E+2":                       200.0,
		"-3.14159265358979323846264": -3.141592653589793,
		"123456789012345678901234":   1.2345678901234567e+23,
	} {
		if got, ok := value(text).score(); got != want || !ok {
			t.Errorf("%s is %v, want %v", text, got, want)
		}
	}
}

// checkEncoding holds for any tokenizer and any text.
func checkEncoding(t *testing.T, tokenizer *Tokenizer, text string) {
	e, err := tokenizer.Encode(text, Pad(0))
	if err != nil {
		return
	}
	for _, o := range e.Offsets {
		if o[0] > o[1] || !utf8.ValidString(text[o[0]:o[1]]) {
			t.Errorf("the offsets %v do not cover characters of %q", o, text)
		}
	}
	if decoded, _ := tokenizer.Decode(e.IDs); !utf8.ValidString(decoded + streamed(tokenizer, e.IDs, e.IDs)) {
		t.Errorf("%q decodes to %q, which is not UTF-8", text, decoded)
	}
}

// Fuzzing seldom keeps a file valid JSON, so this puts values of each kind in each place.
func TestAnyValueInAnyPlaceLoadsOrIsRefused(t *testing.T) {
	t.Parallel()
	var try func(file []byte, v value)
	try = func(file []byte, v value) {
		start := cap(file) - cap(v)
		for _, odd := range []string{`null`, `true`, `0`, `-1`, `99999`, `""`, `"é"`, `[]`, `{}`} {
			tokenizer, err := LoadBytes(slices.Concat(file[:start], []byte(odd), file[start+len(v):]))
			if err == nil {
				checkEncoding(t, tokenizer, sentence)
			} else if !errors.Is(err, weft.ErrFormat) && !errors.Is(err, weft.ErrUnsupported) {
				t.Errorf("%s for %.40s: %v", odd, v, err)
			}
		}
		for i, item := range slices.Collect(v.items()) {
			if v.is('[') || i%2 == 1 {
				try(file, item)
			}
		}
	}
	for _, sections := range []string{
		`"model": {"vocab": {"a": 0, "aa": 1}, "merges": [["a", "a"], "a a"], "unk_token": "a", "byte_fallback": true}`,
		`"model": {"type": "Unigram", "vocab": [["a", -1.5], ["?", 0]], "unk_id": 1}`,
		`"model": {"vocab": {"?": 0}, "unk_token": "?", "continuing_subword_prefix": "",
			"max_input_chars_per_word": 9}`,
		`"normalizer": {"normalizers": [{"pattern": {"String": "o"}, "content": "0"}, {"prepend": "_"},
			{"precompiled_charsmap": "BAAAAAAAAAA="}]}`,
		`"pre_tokenizer": {"type": "Metaspace", "replacement": "_", "prepend_scheme": "first"}`,
		`"post_processor": {"cls": ["a", 1], "sep": ["a", 1], "trim_offsets": true, "add_prefix_space": true}`,
		`"post_processor": {"single": [{"Sequence": {"id": "A", "type_id": 0}}],
			"pair": [{"SpecialToken": {"id": "s", "type_id": 0}}], "special_tokens": {"s": {"ids": [1]}}}`,
		`"decoder": {"decoders": [{"content": " ", "start": 1, "stop": 1}, {"suffix": "a"}]}`,
		`"added_tokens": [{"content": "fox", "single_word": true, "lstrip": true, "rstrip": true, "normalized": true,
			"special": true}]`,
		`"truncation": {"max_length": 2}, "padding": {"strategy": {"Fixed": 3}, "pad_id": 0, "pad_type_id": 0}`,
	} {
		file := fileWith(sections)
		must(LoadBytes(file))
		try(file, file)
	}
}

func FuzzFile(f *testing.F) {
	for in := json.NewDecoder(recorded()); in.More(); {
		var s suite
		must(0, in.Decode(&s))
		f.Add([]byte(s.File), sentence)
	}
	f.Fuzz(func(t *testing.T, file []byte, text string) {
		if tokenizer, err := LoadBytes(file); err == nil {
			checkEncoding(t, tokenizer, text)
		}
	})
}

func FuzzText(f *testing.F) {
	var tokenizers []*Tokenizer
	for _, name := range styles {
		tokenizers = append(tokenizers, style(name))
	}
	lossless := style("llama3")
	f.Add(sentence)
	f.Add("\x01\u0301 <s>\xff")
	f.Fuzz(func(t *testing.T, text string) {
		for _, tokenizer := range tokenizers {
			checkEncoding(t, tokenizer, text)
		}
		e, err := lossless.Encode(text, NoSpecial())
		if (err == nil) != utf8.ValidString(text) {
			t.Fatalf("%q gives the error %v", text, err)
		}
		if got := must(lossless.Decode(e.IDs, KeepSpecial())); err == nil && got != text {
			t.Errorf("%q comes back as %q", text, got)
		}
	})
}

func BenchmarkStyles(b *testing.B) {
	for _, name := range styles {
		file := must(os.ReadFile("testdata/" + name + ".json"))
		tokenizer, text := must(LoadBytes(file)), strings.Repeat(sentence+" ", 10)
		ids := must(tokenizer.Encode(text)).IDs
		run := func(what string, bytes int, work func()) {
			b.Run(name+"/"+what, func(b *testing.B) {
				b.ReportAllocs()
				b.SetBytes(int64(bytes))
				for b.Loop() {
					work()
				}
			})
		}
		run("load", len(file), func() { must(LoadBytes(file)) })
		run("encode", len(text), func() { must(tokenizer.Encode(text)) })
		run("decode", len(text), func() { must(tokenizer.Decode(ids)) })
	}
}
