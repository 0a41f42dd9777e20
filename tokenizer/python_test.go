package tokenizer

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"unicode/utf8"
)

var (
	seed         = flag.Int("seed", 1000, "the first seed of the random tokenizers")
	combinations = flag.Int("combinations", 200, "how many random tokenizers to compare with Python")
	stride       = flag.Int("stride", 251, "check every n-th ideograph, syllable and unassigned character")
)

// suite is a tokenizer with Python's answers, as testdata/peer.py prints it.
type suite struct {
	Name, Path string
	File       json.RawMessage
	Size       int
	Cases      []question
}

type question struct {
	Texts                         []string // With none, the ids are only decoded.
	Batch, NoSpecial, Left, Fails bool
	Truncate, Pad                 *int
	Normalized                    *string
	Want                          []answer
}

type answer struct {
	Encoding
	Decoded []string // Without and with special tokens.
}

func recorded() io.Reader {
	return must(gzip.NewReader(bytes.NewReader(must(os.ReadFile("testdata/answers.jsonl.gz")))))
}

func TestRecordedAnswersOfPython(t *testing.T) { compare(t, recorded()) }

func TestPublishedTokenizersEqualPythons(t *testing.T) {
	cases := os.Getenv("WEFT_CASES")
	if cases == "" {
		t.Skip("WEFT_CASES is not set")
	}
	ask(t, "published", filepath.Join(cases, "texts.json"))
}

func TestRandomComponentsEqualPythons(t *testing.T) {
	ask(t, "random", fmt.Sprint(*seed), fmt.Sprint(*combinations))
}

func TestPatternsMatchAsOnigurumaDoes(t *testing.T) { ask(t, "patterns") }

func TestCharactersAreClassedAsInPython(t *testing.T) { ask(t, "characters", fmt.Sprint(*stride)) }

func ask(t *testing.T, args ...string) {
	python := os.Getenv("WEFT_HUB_PYTHON")
	if python == "" {
		t.Skip("WEFT_HUB_PYTHON is not set")
	}
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), python, append([]string{"-B", "testdata/peer.py"}, args...)...)
	cmd.Env = append(cmd.Environ(), "TOKENIZERS_PARALLELISM=false", "RUST_BACKTRACE=0")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out := must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	compare(t, out)
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, stderr.Bytes()[max(0, stderr.Len()-2000):])
	}
}

func compare(t *testing.T, suites io.Reader) {
	count := 0
	for in := json.NewDecoder(suites); in.More(); count++ {
		var s suite
		if err := in.Decode(&s); err != nil {
			t.Fatal(err)
		}
		if s.Path != "" {
			s.File = must(os.ReadFile(s.Path))
		}
		if err := s.check(); err != nil {
			// Python's trainer breaks ties at random, so a seed does not quite give the same vocabulary again.
			t.Errorf("%s: %v\n%.8000s", s.Name, err, s.File)
		}
	}
	if count == 0 {
		t.Error("there are no answers")
	}
}

func (s suite) check() error {
	tokenizer, err := LoadBytes(s.File)
	if err != nil {
		return err
	}
	if tokenizer.Size() != s.Size {
		return fmt.Errorf("the size is %d, want %d", tokenizer.Size(), s.Size)
	}
	for _, q := range s.Cases {
		if err := q.check(tokenizer); err != nil {
			return fmt.Errorf("%+.80q: %w", q.Texts, err)
		}
	}
	return nil
}

func (q question) check(t *Tokenizer) error {
	if q.Normalized != nil {
		return differ("the normalised text", []rune(normalized(t, q.Texts[0])), []rune(*q.Normalized))
	}
	got, err := q.encode(t)
	if (err != nil) != q.Fails {
		return fmt.Errorf("it fails in Python: %t, and here with %q", q.Fails, fmt.Sprint(err))
	}
	for i, want := range q.Want {
		if got != nil {
			texts := q.Texts
			if q.Batch {
				texts = texts[i : i+1]
			}
			err = differ("the offsets", got[i].Offsets, inBytes(want.Offsets, texts, got[i].Offsets))
		}
		if got != nil && want.IDs != nil {
			err = errors.Join(differ("the ids", got[i].IDs, want.IDs), err,
				differ("the type ids", got[i].TypeIDs, want.TypeIDs), differ("the mask", got[i].Mask, want.Mask))
		}
		if err = cmp.Or(err, want.checkDecoding(t)); err != nil {
			return err
		}
	}
	return nil
}

// inBytes converts Python's offsets, which count characters. Python does not always know which text of a pair a
// token came from, so each offset is converted for the one that gives ours, if either does.
func inBytes(offsets [][2]int, texts []string, ours [][2]int) [][2]int {
	converted := slices.Repeat([][2]int{{-1, -1}}, len(offsets))
	for _, text := range texts {
		var starts []int
		for at := range text + " " {
			starts = append(starts, at)
		}
		for i, o := range offsets {
			agrees := i < len(ours) && converted[i] == ours[i]
			if !agrees && o[1] < len(starts) {
				converted[i] = [2]int{starts[o[0]], starts[o[1]]}
			}
		}
	}
	return converted
}

func (q question) encode(t *Tokenizer) ([]Encoding, error) {
	var opts []Option
	if q.NoSpecial {
		opts = append(opts, NoSpecial())
	}
	if q.Left {
		opts = append(opts, TruncateLeft())
	}
	if q.Truncate != nil {
		opts = append(opts, Truncate(*q.Truncate))
	}
	if q.Pad != nil {
		opts = append(opts, Pad(*q.Pad))
	}
	switch {
	case q.Texts == nil:
		return nil, nil
	case q.Batch:
		return t.EncodeBatch(q.Texts, opts...)
	case len(q.Texts) == 2:
		e, err := t.EncodePair(q.Texts[0], q.Texts[1], opts...)
		return []Encoding{e}, err
	}
	e, err := t.Encode(q.Texts[0], opts...)
	return []Encoding{e}, err
}

func (a answer) checkDecoding(t *Tokenizer) error {
	for i, want := range a.Decoded {
		option := []Option{nil, KeepSpecial()}[i]
		if got := must(t.Decode(a.IDs, option)); got != want {
			return fmt.Errorf("%v decode to %+q, want %+q", a.IDs, got, want)
		}
		if got := streamed(t, nil, a.IDs, option); got != want && !hasBadBytes(t, a.IDs) {
			return fmt.Errorf("%v stream as %+q, want %+q", a.IDs, got, want)
		}
	}
	return nil
}

// hasBadBytes reports whether a run of fallback bytes is not UTF-8. Python then takes back the run's good characters.
func hasBadBytes(t *Tokenizer, ids []int64) bool {
	var text []byte
	for _, id := range ids {
		token, _ := t.Token(id)
		b, _ := fallbackByte(token)
		text = append(text, b)
	}
	return !utf8.Valid(text)
}

// normalized returns the text that reaches the model of a tokenizer without a pre-tokenizer.
func normalized(t *Tokenizer, text string) (out string) {
	steps := slices.Clone(t.steps)
	steps[len(steps)-1] = func(_ *stage, p piece) { out = string(p.text) }
	must(0, newEncoder(steps).run(text, math.MaxInt))
	return out
}

// differ shows where two lists first differ.
func differ[T comparable](what string, got, want []T) error {
	if slices.Equal(got, want) {
		return nil
	}
	i := 0
	for i < min(len(got), len(want)) && got[i] == want[i] {
		i++
	}
	near := func(list []T) []T { return list[max(0, i-2):min(len(list), i+6)] }
	return fmt.Errorf("%s differ at %d: %v, want %v", what, i, near(got), near(want))
}
