package chat

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/hub"
)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func decode[T any](data []byte) (v T) { return must(v, json.Unmarshal(data, &v)) }

func conversations() (all []map[string]any) {
	for _, raw := range decode[[]map[string]json.RawMessage](must(os.ReadFile("testdata/variables.json"))) {
		variables := map[string]any{}
		for name, value := range raw {
			variables[name] = value
		}
		all = append(all, variables)
	}
	return all
}

func renderSource(ctx context.Context, source string, variables map[string]any) (string, error) {
	template, err := Parse(source)
	if err != nil {
		return "", err
	}
	return template.Render(ctx, variables)
}

// check compares with the output of testdata/answers.py for a folder.
func check(t *testing.T, folder string, answers []byte) {
	variables := conversations()
	for name, wants := range decode[map[string][]*string](answers) {
		source := strings.ReplaceAll(name, "⏎", "\n")
		if strings.HasSuffix(name, ".jinja") {
			source = string(must(os.ReadFile(filepath.Join(folder, name))))
		}
		for i, want := range wants {
			got, err := renderSource(t.Context(), source, variables[i])
			if want == nil && err == nil {
				t.Errorf("%s, conversation %d: got %q, want an error", name, i, got)
			} else if want != nil && (err != nil || got != *want) {
				t.Errorf("%s, conversation %d: %v\n got %q\nwant %q", name, i, err, got, *want)
			}
		}
	}
}

func TestTemplatesRenderAsInTransformers(t *testing.T) {
	check(t, "testdata", must(os.ReadFile("testdata/answers.json")))
}

// WEFT_CHAT_TEMPLATES may name a folder of more .jinja files to compare.
func TestPublishedTemplatesRenderAsInTransformers(t *testing.T) {
	python, folder := os.Getenv("WEFT_HUB_PYTHON"), os.Getenv("WEFT_CHAT_TEMPLATES")
	if python == "" {
		t.Skip("WEFT_HUB_PYTHON is not set")
	}
	if folder == "" {
		model := must(hub.Open(t.Context(), "hf:HuggingFaceTB/SmolLM2-135M-Instruct"))
		config := decode[map[string]any](must(os.ReadFile(must(model.File(t.Context(), "tokenizer_config.json")))))
		folder = t.TempDir()
		must(0, os.WriteFile(filepath.Join(folder, "smol.jinja"), []byte(config["chat_template"].(string)), 0o600))
	}
	cmd := exec.CommandContext(t.Context(), python, "testdata/answers.py", folder)
	cmd.Env = append(cmd.Environ(), "USE_TORCH=0")
	check(t, folder, must(cmd.Output()))
}

func TestGoValuesAreConvertedAndTheirTextStaysText(t *testing.T) {
	template := must(Parse(`{{ messages | tojson }} {{ messages[0].content }} {{ more }}`))
	variables := map[string]any{
		"messages": []any{map[string]any{"content": "{{ 1 + 1 }}", "role": "user", "age": uint8(3)}},
		"more":     map[string][]float32{"b": {0.5}, "a": nil},
	}
	const want = `[{"role": "user", "age": 3, "content": "{{ 1 + 1 }}"}] {{ 1 + 1 }} {'a': [], 'b': [0.5]}`
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if got, err := template.Render(t.Context(), variables); got != want {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
	group.Wait()
	cyclic := []any{nil}
	cyclic[0] = cyclic
	for _, bad := range []any{t, json.RawMessage("{"), cyclic} {
		if _, err := must(Parse("")).Render(t.Context(), map[string]any{"bad": bad}); err == nil {
			t.Errorf("a %T was accepted", bad)
		}
	}
}

func TestDatesAreWrittenAsByStrftime(t *testing.T) {
	r := &render{ctx: t.Context(), budget: baseBudget, now: time.Date(2024, 7, 6, 15, 4, 9, 0, time.UTC)}
	const want = "06 Jul 2024, Saturday July 6| 6|188 03:04:09 PM 15 2024-07-06 %d Jan 1"
	if got := r.strftime("%d %b %Y, %A %B %-d|%e|%j %I:%M:%S %p %H %F%Z %%d Jan 1"); got != want {
		t.Errorf("got %q", got)
	}
	before := time.Now().Format(time.DateOnly)
	got := must(renderSource(t.Context(), "{{ strftime_now('%Y-%m-%d') }}", nil))
	if got != before && got != time.Now().Format(time.DateOnly) {
		t.Errorf("today is not %s", got)
	}
}

func TestErrorsGiveTheirKindLineAndCause(t *testing.T) {
	for _, c := range []struct {
		source, text string
		kind         error
	}{
		{"\n{{ raise_exception('roles must alternate') }}", "line 2: roles must alternate", weft.ErrArgument},
		{"\n\n{% if a %}", "line 3: expected endif", weft.ErrFormat},
		{"{{ 'a' + bos_token }}", `the undefined "bos_token"`, weft.ErrFormat},
		{"{% include 'a' %}", `the tag "include"`, weft.ErrUnsupported},
		{"{{ 'a' | wordwrap }}", `the filter "wordwrap"`, weft.ErrUnsupported},
		{"{{ 'a'.zfill(3) }}", `the method "zfill"`, weft.ErrUnsupported},
		{"{{ '%5s' % 1 }}", "in a format", weft.ErrUnsupported},
		{"{{ 2 ** 64 }}", "an integer that large", weft.ErrUnsupported},
		{"{{ {}.items }}", "printing a function", weft.ErrUnsupported},
		{"{% macro m() %}{{ varargs }}{% endmacro %}", "varargs", weft.ErrUnsupported},
	} {
		_, err := renderSource(t.Context(), c.source, nil)
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.text) {
			t.Errorf("%q: got %v, want %q", c.source, err, c.text)
		}
	}
}

const endless = "{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}"

func TestTimeAndMemoryAreBounded(t *testing.T) {
	growing := func(start, next, use string) string {
		return "{% set s = namespace(v=" + start + ") %}{% for i in range(200) %}{% set s.v = " + next +
			" %}{% endfor %}{{ " + use + " }}"
	}
	for _, source := range []string{
		endless,
		"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
		"{{ 'a' * 2000000000 }}",
		"{{ [1] * 2000000000 }}",
		"{{ ('a' * 99999).replace('', 'b' * 99999) }}",
		"{{ range(99999) | join('b' * 99999) }}",
		"{{ ('{0}' * 99999).format('b' * 99999) }}",
		"{{ ('a\n' * 99999) | indent(99999) }}",
		"{{ [1] | tojson(indent=2000000000) }}",
		growing("'a'", "s.v ~ s.v", "1"),
		growing("[]", "[s.v, s.v]", "s.v"),
		growing("[]", "[s.v, s.v]", "s.v == s.v[:]"),
		"{{ " + strings.Repeat("(", 9999) + strings.Repeat(")", 9999) + " }}",
		"{{ " + strings.Repeat("-", 9999) + "1 }}",
		"{{ 1" + strings.Repeat(" if 1", 9999) + " }}",
		strings.Repeat("{% if 1 %}", 9999),
		strings.Repeat(" ", longestSource+1),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := renderSource(t.Context(), source, nil)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, weft.ErrLimit) || used > 8*baseBudget {
			t.Errorf("%.80q: got %v after %d MiB", source, err, used>>20)
		}
	}
}

func TestLongConversationsFitTheBudget(t *testing.T) {
	var messages []any
	for range 1000 {
		text := strings.Repeat("word ", 800)
		messages = append(messages,
			map[string]any{"role": "user", "content": text}, map[string]any{"role": "assistant", "content": text})
	}
	source := string(must(os.ReadFile("testdata/tools.jinja")))
	got, err := renderSource(t.Context(), source, map[string]any{"messages": messages})
	if n := strings.Count(got, "word"); n != 2000*800 {
		t.Errorf("got %d words, %v", n, err)
	}
}

func TestRenderingStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	// The long variable buys more time than the test has.
	_, err := renderSource(ctx, endless, map[string]any{"long": strings.Repeat("a", 1<<24)})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func FuzzTemplate(f *testing.F) {
	for line := range strings.Lines(string(must(os.ReadFile("testdata/cases.txt")))) {
		f.Add(strings.ReplaceAll(line, "⏎", "\n"))
	}
	variables := conversations()[0]
	f.Fuzz(func(t *testing.T, source string) {
		_, err := renderSource(t.Context(), source, variables)
		if _, ok := errors.AsType[*failure](err); err != nil && !ok {
			t.Errorf("an error of no kind: %v", err)
		}
	})
}
