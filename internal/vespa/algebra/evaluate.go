package algebra

import (
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/shape"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
	"github.com/weft/weft/internal/op"
	"github.com/weft/weft/internal/vespa/syntax"
)

// Evaluate parses an expression and applies it to named tensors. If they hold
// tracers, that checks its types and records it; run must then be any tracer,
// so that random numbers are drawn anew in each run. Otherwise run is nil.
func Evaluate(source string, inputs map[string]*Tensor, run *graph.Value) *Tensor {
	e, err := syntax.Parse(source)
	if err != nil {
		return Failed(err)
	}
	return (&scope{evaluation: &evaluation{source: source, run: run}, variables: inputs}).eval(e)
}

// evaluation is what all the scopes of one expression share.
type evaluation struct {
	source string
	run    *value
	// unrolling says that a generator is being evaluated cell by cell, and
	// unrolled counts the nodes that have been evaluated in that way.
	unrolling bool
	unrolled  int
}

// maxUnrolled is the limit on that count. Each such cell is a plan of its own.
const maxUnrolled = 10_000

// scope holds the variables that a part of an expression sees.
type scope struct {
	*evaluation
	variables map[string]*Tensor
	outer     *scope // Nil in a lambda, which sees only its parameters.
	added     int    // How many axes this scope adds to the outer one's batch.
	batched   bool   // Whether anything in scope may have a batch.
}

// errVaries stops an evaluation in which labels could differ along the batch. The
// generator that made the batch then goes through its cells one by one.
var errVaries = fault.New(fault.Unsupported, "inside a lambda, the labels of a tensor cannot depend on values")

// located is an error that says where in the source it arose.
type located struct{ error }

func (e located) Unwrap() error { return e.error }

func (s *scope) eval(e *syntax.Expr) *Tensor {
	if s.unrolling {
		if s.unrolled++; s.unrolled > maxUnrolled {
			return failf(fault.Limit, "a generator whose body chooses labels by value is limited to %d steps",
				maxUnrolled)
		}
	}
	t := s.node(e)
	if err := t.Err(); err != nil && !errors.As(err, new(located)) {
		if e.Kind == syntax.Call || e.Kind == syntax.Operator {
			err = fmt.Errorf("%s: %w", e.Text, Cause(err))
		}
		return Failed(located{fmt.Errorf("%s: %w", syntax.Where(s.source, e.Offset), Cause(err))})
	}
	return t
}

// Cause returns an error without the engine op and the Go line at which it
// arose, neither of which the author of an expression wrote.
func Cause(err error) error {
	for inner := (*graph.Error)(nil); errors.As(err, &inner); {
		err = inner.Err
	}
	return err
}

func (s *scope) node(e *syntax.Expr) *Tensor {
	switch e.Kind {
	case syntax.Constant, syntax.String:
		return Number(valueOf(e))
	case syntax.Reference:
		return s.lookup(e.Text)
	case syntax.Operator:
		return s.cellwise(e)
	case syntax.In:
		return Map(s.eval(e.Args[0]), among(e.Args[1:]))
	case syntax.Slice:
		return s.slice(e)
	case syntax.Generator:
		return s.generate(e.Type, e.Args[0])
	case syntax.Shaped:
		return Generate(e.Type, ofNumbers(func(indices []*Tensor) *Tensor { return s.pattern(e, indices) }))
	case syntax.Literal:
		var offsets []int64
		var cells []*value
		for _, offset := range slices.Sorted(maps.Keys(e.Cells.Computed)) {
			offsets, cells = append(offsets, int64(offset)), append(cells, cellOf(s.eval(e.Cells.Computed[offset])))
		}
		return assemble(e.Cells, offsets, cells)
	default:
		return s.call(e)
	}
}

// valueOf returns a number, or the hash that a string stands for.
func valueOf(e *syntax.Expr) float64 {
	if e.Kind == syntax.Constant {
		return e.Value
	}
	h := fnv.New64a()
	h.Write([]byte(e.Text))
	return float64(h.Sum64() % (1 << 53))
}

func among(items []*syntax.Expr) Func {
	return Func{Apply: func(t dtype.Type, x []*value) *value {
		found := graph.From(false)
		for _, item := range items {
			found = op.Or.Of(found, op.Equal.Of(x[0], valueOf(item)))
		}
		return op.Cast.Of(found, t)
	}}
}

// lookup returns a variable, with its batch extended to that of this scope.
func (s *scope) lookup(name string) *Tensor {
	added := 0
	for ; s.variables[name] == nil; s = s.outer {
		added += s.added
		if s.outer == nil {
			known := slices.Sorted(maps.Keys(s.variables))
			return failf(fault.Argument, "%.60s is not an input or a function; what is in scope here is %.60s",
				name, known[:min(len(known), 12)])
		}
	}
	t := s.variables[name]
	if added == 0 || !s.batched {
		return t
	}
	axes := append(slices.Repeat([]int{fresh}, added), shape.Iota(t.rank())...)
	return &Tensor{t.typ, t.groups, arrange(t.cells, t.rank(), axes)}
}

func (s *scope) cellwise(e *syntax.Expr) *Tensor {
	if len(e.Args) == 1 {
		return Map(s.eval(e.Args[0]), Functions[e.Text])
	}
	t := s.eval(e.Args[0])
	if t.Err() != nil {
		return t
	}
	return Join(t, s.eval(e.Args[1]), Operators[e.Text])
}

// apply evaluates the body of a lambda.
func (s *scope) apply(lambda *syntax.Expr, args ...*Tensor) *Tensor {
	inner := &scope{evaluation: s.evaluation, variables: map[string]*Tensor{}, batched: true}
	for i, name := range lambda.Names {
		inner.variables[name] = args[i]
	}
	return inner.eval(lambda.Args[0])
}

// function returns a lambda of cells.
func (s *scope) function(lambda *syntax.Expr) Func {
	name := operatorOf(lambda)
	if f, ok := [...]map[string]Func{1: Functions, 2: Operators}[len(lambda.Names)][name]; ok {
		return f
	}
	return ofNumbers(func(x []*Tensor) *Tensor { return s.apply(lambda, x...) })
}

// operatorOf returns the operator or function, if any, to which a lambda merely
// passes its parameters.
func operatorOf(lambda *syntax.Expr) string {
	body := lambda.Args[0]
	passed := func(arg *syntax.Expr, name string) bool { return arg.Kind == syntax.Reference && arg.Text == name }
	if (body.Kind == syntax.Operator || body.Kind == syntax.Call) && slices.EqualFunc(body.Args, lambda.Names, passed) {
		return body.Text
	}
	return ""
}

func (s *scope) slice(e *syntax.Expr) *Tensor {
	t := s.eval(e.Args[0])
	if t.Err() != nil {
		return t
	}
	address, computed := make([]Coordinate, len(e.Address)), false
	for i, c := range e.Address {
		address[i] = (Coordinate{Dim: c.Dim, Label: c.Label})
		if c.Computed != nil {
			address[i].Computed, computed = s.eval(c.Computed), true
		}
	}
	if first := e.Address[0]; first.Dim == "" {
		dims := t.typ.Mapped()
		if first.Square || len(dims) == 0 {
			dims = t.typ.Indexed()
		}
		if len(dims) != 1 {
			return failf(fault.Shape, "a slice of %s must name the dimension", t.typ)
		}
		address[0].Dim = dims[0].Name
	}
	if computed && s.batched && slices.ContainsFunc(t.typ.Mapped(), func(d syntax.Dim) bool {
		return !slices.ContainsFunc(address, func(c Coordinate) bool { return c.Dim == d.Name })
	}) {
		return Failed(errVaries)
	}
	return Slice(t, address)
}

func (s *scope) generate(typ syntax.Type, body *syntax.Expr) *Tensor {
	inside := func(indices []*Tensor, added int) *Tensor {
		inner := &scope{s.evaluation, map[string]*Tensor{}, s, added, s.batched || added > 0}
		for i, d := range typ.Dims {
			inner.variables[d.Name] = indices[i]
		}
		return inner.eval(body)
	}
	t := Generate(typ, ofNumbers(func(indices []*Tensor) *Tensor { return inside(indices, len(indices)) }))
	if !errors.Is(t.Err(), errVaries) || s.batched {
		return t
	}
	defer func(before bool) { s.unrolling = before }(s.unrolling)
	s.unrolling = true
	sizes := syntax.Sizes(typ.Dims)
	var cells []*value
	for offset := range shape.Size(sizes) {
		indices := make([]*Tensor, len(sizes))
		for i, n := range slices.Backward(sizes) {
			indices[i], offset = Number(float64(offset%n)), offset/n
		}
		cell := cellOf(inside(indices, 0))
		if err := cell.Err(); err != nil {
			return Failed(err)
		}
		cells = append(cells, op.Reshape.Of(cell, 1))
	}
	return &Tensor{typ: typ, cells: op.Reshape.Of(narrow(concat(1, cells...), typ.Cell), sizes)}
}

// pattern is the body of range, diag or random.
func (s *scope) pattern(e *syntax.Expr, indices []*Tensor) *Tensor {
	if e.Text == "random" {
		return number(random(e.Type, s.run))
	}
	sum, equal := Number(0), Number(1)
	for _, index := range indices {
		if e.Text == "range" {
			sum = Join(sum, index, Operators["+"])
		} else {
			equal = Join(equal, Join(index, indices[0], Operators["=="]), Operators["&&"])
		}
	}
	if e.Text == "range" {
		return sum
	}
	return equal
}

// random returns doubles below 1 that stay so in the type's cells.
func random(typ syntax.Type, run *value) *value {
	if run == nil {
		run = graph.From(0)
	}
	dims := syntax.Sizes(typ.Dims)
	draw := &graph.Op{
		Name: "random", Params: []graph.Param{graph.Tensor("run")},
		Infer: func(*graph.Call) (graph.Type, error) { return graph.Type{DType: dtype.Float64, Shape: dims}, nil },
		Routine: func(_ *graph.Call, _ device.Executor, out array.Array, _ []array.Array) error {
			cells := array.Elements[float64](out)
			for i := range cells {
				cells[i] = rand.Float64()
				if typ.Cell != dtype.Float64 {
					cells[i] = float64(rand.Float32())
				}
			}
			return nil
		},
	}
	return draw.Of(run)
}
