package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
)

const (
	// shortestSample keeps the cost of reading the clock out of the result.
	shortestSample = 50 * time.Microsecond
	fewestSamples  = 5
)

type bench struct {
	*shared
	eager            bool
	duration, warmup time.Duration
}

func newBench(s *shared) *cobra.Command {
	b := &bench{shared: s}
	var wrt string
	eval := withAction(&cobra.Command{
		Use:     "eval EXPR [INPUT...]",
		Short:   "Time an expression",
		Long:    "Time an expression.\n\n" + inputHelp,
		Example: `  weft bench eval 'relu(a * b + 1)' a=a.npy b=b.npy`,
	}, 1, -1, func(ctx context.Context, args []string) error {
		return b.measure(ctx, func() (*job, error) { return expressionJob(args, wrt) })
	})
	eval.Flags().StringVar(&wrt, "grad", "", gradHelp)
	run := withAction(&cobra.Command{
		Use:     "run MODEL [INPUT...]",
		Short:   "Time an ONNX model",
		Long:    "Time an ONNX model.\n\n" + modelHelp + "\n\n" + inputHelp,
		Example: `  weft bench run model.onnx 'x=ones([1, 3, 224, 224])' --threads 1 --json`,
	}, 1, -1, func(ctx context.Context, args []string) error {
		// A download is no part of the time to load.
		if _, err := b.modelFile(ctx, args[0]); err != nil {
			return err
		}
		return b.measure(ctx, func() (*job, error) { return b.modelJob(ctx, args) })
	})
	cmd := group(&cobra.Command{
		Use:   "bench eval|run",
		Short: "Time an expression or a model in the steady state",
		Long: `Time an expression or a model in the steady state.

The compiled program is warmed up and then run repeatedly into the same outputs.
With --eager each op runs by itself and allocates its result. Work that takes
microseconds is timed in batches. --json gives the times in nanoseconds.`,
		Example: eval.Example + "\n" + run.Example,
	}, eval, run)
	flags := cmd.PersistentFlags()
	flags.BoolVar(&b.eager, "eager", false, eagerHelp)
	flags.DurationVar(&b.duration, "duration", time.Second, "measure for this long, and for at least 5 runs")
	flags.DurationVar(&b.warmup, "warmup", 200*time.Millisecond, "run for this long before measuring")
	return cmd
}

type benchReport struct {
	Median   float64       `json:"median_ns"`
	Min      float64       `json:"min_ns"`
	Runs     int           `json:"runs"`
	Load     time.Duration `json:"load_ns"`
	Compile  time.Duration `json:"compile_ns"`
	FirstRun time.Duration `json:"first_run_ns"`
	Eager    bool          `json:"eager"`
	Device   string        `json:"device"`
}

func (r benchReport) text(w io.Writer) {
	fmt.Fprintf(w, "median\t%s\nmin\t%s\nruns\t%d\n",
		brief(time.Duration(r.Median)), brief(time.Duration(r.Min)), r.Runs)
	fmt.Fprintf(w, "load\t%s\n", brief(r.Load))
	if !r.Eager {
		fmt.Fprintf(w, "compile\t%s\n", brief(r.Compile))
	}
	fmt.Fprintf(w, "first run\t%s\ndevice\t%s\n", brief(r.FirstRun), r.Device)
}

// brief rounds a time to three digits.
func brief(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for range len(strconv.FormatInt(int64(d), 10)) - 3 {
		unit *= 10
	}
	return d.Round(unit)
}

func (b *bench) measure(ctx context.Context, load func() (*job, error)) error {
	if b.duration < 0 || b.warmup < 0 {
		return errors.New("--duration and --warmup cannot be negative")
	}
	r := benchReport{Eager: b.eager, Device: b.device.String()}
	start := time.Now()
	j, err := load()
	if err == nil {
		err = j.place(b.device)
	}
	if err != nil {
		return err
	}
	r.Load = time.Since(start)
	step, err := b.prepare(ctx, j, &r)
	if err != nil {
		return err
	}
	runtime.GC()
	warm, err := b.sample(ctx, step, 1, b.warmup, 1)
	if err != nil {
		return err
	}
	batch := 1 + int(float64(shortestSample)/max(median(warm), 10))
	samples, err := b.sample(ctx, step, batch, b.duration, fewestSamples)
	if err != nil {
		return err
	}
	r.Median, r.Min, r.Runs = median(samples), samples[0], batch*len(samples)
	return b.writeReport(r)
}

// prepare compiles the job and runs it once, and returns its steady step.
func (b *bench) prepare(ctx context.Context, j *job, r *benchReport) (step func() error, err error) {
	start := time.Now()
	if b.eager {
		step = func() error {
			_, err := j.eager(ctx)
			return err
		}
		err = step()
	} else {
		step, err = b.compiled(ctx, j, r)
	}
	err = cmp.Or(err, b.device.Wait())
	r.FirstRun = time.Since(start) - r.Compile
	return step, err
}

// compiled is prepare for compiled code. It runs into the same outputs, if those are plain tensors.
func (b *bench) compiled(ctx context.Context, j *job, r *benchReport) (step func() error, err error) {
	start := time.Now()
	g, err := j.graph()
	if err != nil {
		return nil, err
	}
	p, err := g.Compile(ctx, b.compileOptions()...)
	if err != nil {
		return nil, err
	}
	r.Compile = time.Since(start)
	out, err := p.Run(ctx, j.in)
	if !slices.ContainsFunc(g.Outputs(), func(p weft.Port) bool { return p.Type.IsSequence() || p.Type.IsOptional() }) {
		return func() error { return p.RunInto(ctx, out, j.in) }, err
	}
	return func() error {
		_, err := p.Run(ctx, j.in)
		return err
	}, err
}

// sample times batches of steps, and returns the nanoseconds per step of each, sorted.
func (b *bench) sample(
	ctx context.Context, step func() error, batch int, duration time.Duration, fewest int,
) ([]float64, error) {
	var samples []float64
	for begin := time.Now(); ctx.Err() == nil && (len(samples) < fewest || time.Since(begin) < duration); {
		start := time.Now()
		for range batch {
			if err := step(); err != nil {
				return nil, err
			}
		}
		if err := b.device.Wait(); err != nil {
			return nil, err
		}
		samples = append(samples, float64(time.Since(start))/float64(batch))
	}
	slices.Sort(samples)
	return samples, ctx.Err()
}

func median(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
