package pattern

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/weft/weft"
)

func TestKnownPatternsMatchAsTheEngineDoes(t *testing.T) {
	alphabet := []rune("   ''\n\r\tsStTrevmlLdDſé天12²٣.-\u00a0\u0085\u0301😀")
	rng := rand.New(rand.NewPCG(1, 2))
	for _, source := range []string{gpt2, llama3, qwen} {
		direct := wellKnown(source)
		general, err := backtracking(source, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		for range 20_000 {
			var text []byte
			for range rng.IntN(12) {
				text = utf8.AppendRune(text, alphabet[rng.IntN(len(alphabet))])
			}
			got, _ := new(Search).Find(direct, text)
			want, _ := new(Search).Find(general, text)
			if !slices.Equal(got, want) {
				t.Fatalf("%s on %q: got %v, want %v", source, text, got, want)
			}
		}
	}
}

func TestEndlessBacktrackingIsAnError(t *testing.T) {
	p, err := backtracking(`(a|aa)+\d`, 10*time.Millisecond)
	if err == nil {
		_, err = new(Search).Find(p, []byte(strings.Repeat("a", 200)+"!1"))
	}
	if !errors.Is(err, weft.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for kind, sources := range map[error][]string{
		weft.ErrFormat:      {`(a`, `a)`, `[a`, `a\`, `*`, `[b-a]`, `\p{L`, `\x{41`, `\2`},
		weft.ErrUnsupported: {`\p{Klingon}`, `\p{bert/control}`, `(?~a)`, `(?W)a`, `\X`, `\xe9`, `a{3,2}`, `\g<1>`},
		weft.ErrLimit:       {strings.Repeat("(", 200), strings.Repeat(`\w`, 1000), strings.Repeat("a", 1<<17)},
	} {
		for _, source := range sources {
			if _, err := Regexp(source); !errors.Is(err, kind) {
				t.Errorf("%.20s: got %v, want %v", source, err, kind)
			}
		}
	}
}

func FuzzRegexp(f *testing.F) {
	f.Add(`(?i)[^a-c&&[[:alpha:]]]{1,2}+|(?<x>\h*?)\k<x>$|(?<!\x{41})\R`, "Ab 12\r\né")
	f.Fuzz(func(t *testing.T, source, text string) {
		p, err := backtracking(source, 100*time.Millisecond)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		matches, _ := new(Search).Find(p, []byte(text))
		end := 0
		for _, m := range matches {
			if m.Start < end || !utf8.ValidString(text[m.Start:m.End]) {
				t.Fatalf("%q matches %v in %q", source, matches, text)
			}
			end = m.End
		}
	})
}
