// Ops times many expressions in one process, compiled and op by op.
//
//	ops SECONDS ROWS
//
// ROWS is a JSON list of objects with an "expr" and a "file" of inputs. It prints a list with the
// least nanoseconds of each, and the sum of the magnitudes of its finite results.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/tensorio"
)

type row struct{ Expr, File string }

type figures struct {
	Compiled time.Duration `json:"ns"`
	Eager    time.Duration `json:"eager_ns"`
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

func measure(e *expr.Expr, all weft.Values, duration time.Duration) figures {
	ctx, in, types := context.Background(), weft.Values{}, weft.Types{}
	for _, name := range e.Inputs() {
		in[name], types[name] = all[name], all[name].Type()
	}
	g := must(e.Graph(types))
	program := must(g.Compile(ctx))
	out := must(program.Run(ctx, in))
	y := out[g.Outputs()[0].Name].Cast(weft.Float64)
	return figures{
		Compiled: leastTime(duration, func() error { return program.RunInto(ctx, out, in) }),
		Eager:    leastTime(duration, func() error { return e.Eval(in).Err() }),
		Digest:   must(weft.Item[float64](weft.Where(y.IsFinite(), y.Abs(), 0).Sum())),
	}
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: ops SECONDS ROWS")
	}
	var rows []row
	check(json.Unmarshal(must(os.ReadFile(os.Args[2])), &rows))
	duration := must(time.ParseDuration(os.Args[1] + "s"))
	var all []figures
	var in weft.Values
	for i, r := range rows {
		if i == 0 || r.File != rows[i-1].File {
			in = must(tensorio.Load(r.File))
		}
		log.SetPrefix(r.Expr + ": ")
		all = append(all, measure(must(expr.Parse(r.Expr)), in, duration))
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
