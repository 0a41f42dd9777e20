// Package chat renders chat templates as transformers' apply_chat_template does: in Jinja2's immutable
// sandbox, with trim_blocks, lstrip_blocks, loop controls and Python's meaning for values.
//
// A template comes with a download, so it is not trusted. It can reach nothing but its variables and the date,
// and all its work and memory are charged to one budget. What Jinja2 has and this package lacks
// gives an error, never other text.
//
// The lexer cuts the source into tokens, and the parser turns those straight into closures over a render.
package chat

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/weft/weft"
)

// The budget is counted in bytes made or read, and a value or a step counts as valueCost bytes.
const (
	valueCost     = 32
	baseBudget    = 128 << 20
	budgetPerByte = 256 // Of the variables. Some templates take time in the square of the conversation.
	longestSource = 1 << 20
	deepestSyntax = 200
	deepestRender = 3000
)

// Template is a parsed chat template. It is safe for concurrent use.
type Template struct{ body *block }

// Parse reads a template.
func Parse(source string) (_ *Template, err error) {
	p := &parser{lastRead: map[string]int{}}
	defer catch(&err, &p.line)
	if len(source) > longestSource {
		fail(weft.ErrLimit, "it is longer than %d bytes", longestSource)
	}
	p.tokens = lex(source, &p.line)
	return &Template{p.block(nil)}, nil
}

// Render returns the template's text for variables such as messages, add_generation_prompt and bos_token, which it
// only reads. As in transformers, tools and documents are none unless they are given.
//
// A value is nil, a bool, a number, a string, a slice of values or a map from strings to values. A map has its
// keys in sorted order, but with "role" first. Where the order matters, as in a tool's schema, give a
// [encoding/json.RawMessage]. The error of a template that calls raise_exception matches [weft.ErrArgument].
func (t *Template) Render(ctx context.Context, variables map[string]any) (text string, err error) {
	r := &render{ctx: ctx, out: new(strings.Builder), now: time.Now(), budget: baseBudget}
	defer catch(&err, &r.line)
	r.scope = &scope{values: map[string]any{"tools": nil, "documents": nil}}
	for name, value := range variables {
		r.scope.values[name] = r.fromGo(value)
	}
	r.checkContext()
	r.run(t.body, nil)
	return r.out.String(), nil
}

// failure is an error on its way out as a panic, which spares every operator a check.
type failure struct {
	kind error
	text string
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.kind }

func fail(kind error, format string, args ...any) {
	panic(&failure{kind, fmt.Sprintf(format, args...)})
}

// invalid is for what Jinja2 refuses too. Like unsupported, it has a result only so that it can end a function.
func invalid(format string, args ...any) any {
	fail(weft.ErrFormat, format, args...)
	return nil
}

func unsupported(format string, args ...any) any {
	fail(weft.ErrUnsupported, format+" is not supported", args...)
	return nil
}

func catch(err *error, line *int) {
	switch p := recover().(type) {
	case nil:
	case *failure:
		if *line > 0 {
			*err = fmt.Errorf("chat template, line %d: %w", *line, p)
		} else {
			*err = fmt.Errorf("chat template: %w", p)
		}
	default:
		panic(p)
	}
}

// render is the state of one call of Render.
type render struct {
	ctx    context.Context
	now    time.Time
	out    *strings.Builder
	scope  *scope
	line   int
	depth  int
	budget int64
	polled int64 // What has been spent since the context was last asked.
}

// spend charges for count things of some size. It comes before any allocation that could dwarf its operands.
func (r *render) spend(count, size int) {
	if size > 0 && int64(count) > r.budget/int64(size) {
		fail(weft.ErrLimit, "it takes far more time or memory than its variables call for")
	}
	cost := int64(count) * int64(size)
	r.budget -= cost
	if r.polled += cost; r.polled > 1<<18 {
		r.checkContext()
	}
}

func (r *render) checkContext() {
	r.polled = 0
	if err := r.ctx.Err(); err != nil {
		fail(err, "%v", err)
	}
}

// enter and leave surround each step of a recursion.
func (r *render) enter() {
	r.spend(1, valueCost)
	if r.depth++; r.depth > deepestRender {
		fail(weft.ErrLimit, "calls or values are nested too deeply")
	}
}

func (r *render) leave() { r.depth-- }

func (r *render) write(to *strings.Builder, texts ...string) {
	for _, text := range texts {
		r.spend(len(text), 1)
		to.WriteString(text)
	}
}
