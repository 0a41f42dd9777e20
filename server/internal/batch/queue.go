// Package batch runs jobs on a bounded number of workers, and runs together those that have had to wait.
package batch

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
)

// ErrFull refuses a job for which the queue has no room.
var ErrFull = errors.New("the queue is full")

// Panic is the error of a run that has panicked.
type Panic struct {
	Value any
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprint("panic: ", p.Value) }

// Limits bound a queue.
type Limits struct {
	Workers, Waiting int
	// Jobs and Size bound a batch of more than one.
	Jobs, Size int
}

// Queue has no timer: a batch is whatever has come while the workers were busy. It keeps no goroutine when idle.
type Queue[In, Out any] struct {
	limits Limits
	run    func(context.Context, []In) ([]Out, error)

	mu      sync.Mutex
	waiting []*job[In, Out]
	// Of the workers, those that are gathering have no jobs yet.
	workers, gathering int
	apart              int // The jobs that are still to run alone.
}

type job[In, Out any] struct {
	ctx  context.Context
	key  string
	size int
	in   In
	// leave is set when the job is taken into a batch, and says that its caller has gone.
	leave func()

	done chan struct{}
	out  Out
	err  error
}

// New returns a queue whose jobs are done by run, which gives a result for each or else an error.
func New[In, Out any](limits Limits, run func(context.Context, []In) ([]Out, error)) *Queue[In, Out] {
	return &Queue[In, Out]{limits: limits, run: run}
}

// Len returns how many jobs are waiting.
func (q *Queue[In, Out]) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
}

// Do returns the result of a job, which may run together with others of its key. If they fail, each runs again alone.
//
// When ctx ends, a job that waits or shares a batch returns at once. One that runs alone does so under ctx,
// and returns only when it has ended.
func (q *Queue[In, Out]) Do(ctx context.Context, key string, size int, in In) (out Out, err error) {
	j := &job[In, Out]{ctx: ctx, key: key, size: size, in: in, done: make(chan struct{})}
	if !q.add(j) {
		return out, ErrFull
	}
	select {
	case <-j.done:
	case <-ctx.Done():
		if q.withdraw(j) {
			return out, ctx.Err()
		}
		<-j.done
	}
	return j.out, j.err
}

func (q *Queue[In, Out]) add(j *job[In, Out]) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) >= q.limits.Waiting {
		return false
	}
	q.waiting = append(q.waiting, j)
	q.hire()
	return true
}

// hire starts a worker, unless one is about to take jobs anyway. The lock is held.
func (q *Queue[In, Out]) hire() {
	if len(q.waiting) > 0 && q.gathering == 0 && q.workers < q.limits.Workers {
		q.workers++
		q.gathering++
		go q.work()
	}
}

// withdraw reports whether a job's caller can go, which it cannot while the job runs alone.
func (q *Queue[In, Out]) withdraw(j *job[In, Out]) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.Index(q.waiting, j); i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
		return true
	}
	if j.leave != nil {
		j.leave()
	}
	return j.leave != nil
}

func (q *Queue[In, Out]) work() {
	for {
		// Callers that are ready to run get their jobs in first. With none, this takes no time.
		for seen, n := -1, q.Len(); n > seen && n < q.limits.Jobs; seen, n = n, q.Len() {
			runtime.Gosched()
		}
		ctx, jobs := q.take()
		switch len(jobs) {
		case 0:
			return
		case 1:
			q.runAlone(jobs[0])
		default:
			q.runTogether(ctx, jobs)
		}
		q.mu.Lock()
		q.gathering++
		q.mu.Unlock()
	}
}

// take removes the oldest job and those that can join it. With no job, the worker has ended.
// The context is for a batch, and ends when all of its callers have gone.
func (q *Queue[In, Out]) take() (ctx context.Context, jobs []*job[In, Out]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	most, size := q.limits.Jobs, 0
	if q.apart > 0 && len(q.waiting) > 0 {
		q.apart--
		most = 1
	}
	q.waiting = slices.DeleteFunc(q.waiting, func(j *job[In, Out]) bool {
		if len(jobs) > 0 && (len(jobs) >= most || j.key != jobs[0].key || size+j.size > q.limits.Size) {
			return false
		}
		jobs, size = append(jobs, j), size+j.size
		return true
	})
	q.gathering--
	if len(jobs) == 0 {
		q.workers--
	}
	q.hire()
	if len(jobs) < 2 {
		return nil, jobs
	}
	ctx, cancel := context.WithCancel(context.Background()) //nolint:govet // It has no parent to leak into.
	present := len(jobs)
	leave := func() {
		present--
		if present == 0 {
			cancel()
		}
	}
	for _, j := range jobs {
		j.leave = leave
	}
	return ctx, jobs
}

func (q *Queue[In, Out]) runAlone(j *job[In, Out]) {
	defer close(j.done)
	if j.err = j.ctx.Err(); j.err != nil {
		return
	}
	var out []Out
	if out, j.err = q.guarded(j.ctx, []In{j.in}); j.err == nil {
		j.out = out[0]
	}
}

func (q *Queue[In, Out]) runTogether(ctx context.Context, jobs []*job[In, Out]) {
	in := make([]In, len(jobs))
	for i, j := range jobs {
		in[i] = j.in
	}
	out, err := q.guarded(ctx, in)
	blamed := err == nil
	for i, j := range jobs {
		if err == nil {
			j.out = out[i]
			close(j.done)
		} else {
			q.runAlone(j)
			blamed = blamed || j.err != nil
		}
	}
	if !blamed {
		// Jobs that fail only together are likely to do so again. This keeps that waste to a sixteenth.
		q.mu.Lock()
		defer q.mu.Unlock()
		q.apart = 16 * len(jobs)
	}
}

// guarded keeps a panic from ending the process, as net/http does on its own goroutines.
func (q *Queue[In, Out]) guarded(ctx context.Context, in []In) (out []Out, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &Panic{value, debug.Stack()}
		}
	}()
	return q.run(ctx, in)
}
