// Ops times many expressions in one process, compiled and op by op.
//
//	ops SECONDS ROWS
//
// ROWS is a JSON list of objects with an "expr" and a "file" of inputs. It prints a list with the
// least nanoseconds of each, and the type and the sum of the magnitudes of its results. A
// row whose op does not take its type gives null.
//
// With a list of inputs in "wrt", a row's results are their gradients. It may then have "steps" of
// the form "name = expr" that come first, and a "rate" at which it also computes new parameters.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/tensorio"
)

type row struct {
	Label, Expr, File string
	Steps, Wrt        []string
	Rate              float64
}

type figures struct {
	Compiled time.Duration `json:"ns"`
	Eager    time.Duration `json:"eager_ns"`
	DType    string        `json:"dtype"`
	Digest   float64       `json:"digest"`
}

func leastTime(duration time.Duration, run func() error) time.Duration {
	const fewestRuns = 3
	least := time.Hour
	for runs, end := 0, time.Now().Add(duration); runs < fewestRuns || time.Now().Before(end); runs++ {
		began := time.Now()
		check(run())
		least = min(least, time.Since(began))
	}
	return least
}

// add counts a result, but for its numbers that a peer may round to infinity.
func (f *figures) add(y *weft.Tensor) {
	const nearOverflow = 1e30
	f.DType, y = y.DType().String(), y.Cast(weft.Float64).Abs()
	f.Digest += must(weft.Item[float64](weft.Where(y.Less(nearOverflow), y, 0).Sum()))
}

func measure(e *expr.Expr, all weft.Values, duration time.Duration) *figures {
	ctx, in, types := context.Background(), weft.Values{}, weft.Types{}
	for _, name := range e.Inputs() {
		in[name], types[name] = all[name], all[name].Type()
	}
	if errors.Is(e.Eval(in).Err(), weft.ErrDType) {
		return nil
	}
	g := must(e.Graph(types))
	program := must(g.Compile(ctx))
	out := must(program.Run(ctx, in))
	f := &figures{
		Compiled: leastTime(duration, func() error { return program.RunInto(ctx, out, in) }),
		Eager:    leastTime(duration, func() error { return e.Eval(in).Err() }),
	}
	f.add(out[g.Outputs()[0].Name])
	return f
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: ops SECONDS ROWS")
	}
	var rows []row
	check(json.Unmarshal(must(os.ReadFile(os.Args[2])), &rows))
	duration := must(time.ParseDuration(os.Args[1] + "s"))
	all := make([]*figures, len(rows))
	var in weft.Values
	for i, r := range rows {
		if i == 0 || r.File != rows[i-1].File {
			in = must(tensorio.Load(r.File))
		}
		log.SetPrefix(r.Label + ": ")
		if len(r.Wrt) > 0 {
			all[i] = measureTraining(r, in, duration)
		} else {
			all[i] = measure(must(expr.Parse(r.Expr)), in, duration)
		}
	}
	check(json.NewEncoder(os.Stdout).Encode(all))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](result T, err error) T {
	check(err)
	return result
}
