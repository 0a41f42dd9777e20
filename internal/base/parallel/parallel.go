// Package parallel spreads a loop over the cores without delaying its caller.
//
// The caller works too, and waits only for chunks that a helper has claimed,
// never for a helper to arrive. Helpers poll for a short while after each job,
// because waking one takes as long as a small kernel, and then park. Callers
// that run at the same time share GOMAXPROCS, so a busy server gets no helpers.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// worthSharing is the least work to offer to a helper that is polling.
	worthSharing = 6 * time.Microsecond
	// worthWaking is the work that must come up before a parked helper is woken.
	worthWaking = 100 * time.Microsecond
	// patience is how long a helper polls, and a caller spins, before sleeping.
	patience = 300 * time.Microsecond
)

// For calls body for each chunk in [0, n), on up to threads goroutines. work is
// a rough estimate of the whole. It stops at the first error and when ctx ends,
// and no call of body is running when it returns.
func For(ctx context.Context, threads, n int, work time.Duration, body func(chunk int) error) error {
	if n > 1 && threads > 1 && work >= worthSharing {
		defer callers.Add(-1)
		others := int(callers.Add(1)) - 1
		if want := min(threads, n, runtime.GOMAXPROCS(0)/(others+1)) - 1; want > 0 {
			return share(ctx, want, n, work, body)
		}
	}
	for chunk := range n {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := body(chunk); err != nil {
			return err
		}
	}
	return nil
}

var (
	callers atomic.Int32
	// unshared is the work that has gone by since a helper was last woken.
	unshared atomic.Int64
)

func share(ctx context.Context, want, n int, work time.Duration, body func(int) error) error {
	j := newJob(ctx, want+1, n, body)
	crew := helpers(runtime.GOMAXPROCS(0) - 1)
	asked := 0
	for _, h := range crew {
		if asked < want && h.offer(j, work) {
			asked++
		}
	}
	j.work(0)
	for _, h := range crew {
		h.job.CompareAndSwap(j, nil)
	}
	var s spinner
	for j.left.Load() > 0 {
		if !s.spin() {
			time.Sleep(patience / 10)
		}
	}
	if err := j.err.Load(); err != nil {
		return *err
	}
	return nil
}

// job is one call of For. Each participant starts on a share of its own, so
// that consecutive jobs find their data in the same core's cache, and then
// takes from the shares of the others.
type job struct {
	ctx    context.Context
	body   func(int) error
	shares []portion
	joined atomic.Int32
	left   atomic.Int64 // Chunks not yet finished.
	err    atomic.Pointer[error]
}

type portion struct {
	next atomic.Int64
	end  int64
	_    [48]byte // Keeps each counter on its own cache line.
}

func newJob(ctx context.Context, participants, n int, body func(int) error) *job {
	j := &job{ctx: ctx, body: body, shares: make([]portion, participants)}
	j.left.Store(int64(n))
	for i := range j.shares {
		j.shares[i].next.Store(int64(n) * int64(i) / int64(participants))
		j.shares[i].end = int64(n) * int64(i+1) / int64(participants)
	}
	return j
}

func (j *job) work(first int) {
	done := int64(0)
	for i := range j.shares {
		p := &j.shares[(first+i)%len(j.shares)]
		for p.next.Load() < p.end {
			if j.err.Load() != nil {
				done += max(0, p.end-p.next.Swap(p.end))
			} else if chunk := p.next.Add(1) - 1; chunk < p.end {
				j.do(int(chunk))
				done++
			}
		}
	}
	j.left.Add(-done)
}

func (j *job) do(chunk int) {
	err := j.ctx.Err()
	if err == nil {
		err = j.body(chunk)
	}
	if err != nil {
		failure := err // Only a failure is moved to the heap.
		j.err.CompareAndSwap(nil, &failure)
	}
}

type helper struct {
	job    atomic.Pointer[job]
	parked atomic.Bool
	wake   chan struct{}
	_      [40]byte
}

var (
	hiring sync.Mutex
	hired  atomic.Pointer[[]*helper]
)

// helpers returns the first n helpers, starting those that do not exist yet.
func helpers(n int) []*helper {
	if crew := hired.Load(); crew != nil && len(*crew) >= n {
		return (*crew)[:n]
	}
	hiring.Lock()
	defer hiring.Unlock()
	var crew []*helper
	if old := hired.Load(); old != nil {
		crew = append(crew, *old...)
	}
	for len(crew) < n {
		h := &helper{wake: make(chan struct{}, 1)}
		crew = append(crew, h)
		go h.serve()
	}
	hired.Store(&crew)
	return crew[:n]
}

func (h *helper) offer(j *job, work time.Duration) bool {
	if h.parked.Load() && work < worthWaking && unshared.Add(int64(work)) < int64(worthWaking) {
		return false
	}
	if !h.job.CompareAndSwap(nil, j) {
		return false
	}
	if h.parked.CompareAndSwap(true, false) {
		unshared.Store(0)
		h.wake <- struct{}{}
	}
	return true
}

func (h *helper) serve() {
	var s spinner
	for {
		if j := h.job.Load(); j != nil {
			j.work(int(j.joined.Add(1)))
			h.job.CompareAndSwap(j, nil)
			s = spinner{}
		} else if !s.spin() {
			h.parked.Store(true)
			// An offer that came before the flag was set has not seen it.
			if h.job.Load() == nil || !h.parked.CompareAndSwap(true, false) {
				<-h.wake
			}
			s = spinner{}
		}
	}
}

// spinner paces a polling loop.
type spinner struct {
	polls int
	since time.Time
}

// spin yields to other goroutines now and then, and reports whether there is
// patience left.
func (s *spinner) spin() bool {
	if s.polls++; s.polls%4096 != 0 {
		return true
	}
	if s.since.IsZero() {
		s.since = time.Now()
	}
	runtime.Gosched()
	return time.Since(s.since) < patience
}

// Yield lets other goroutines and timers run where nothing else would interrupt the caller,
// which is on WebAssembly. Work that may never end calls it, so that its context can.
func Yield() {
	if runtime.GOARCH == "wasm" {
		runtime.Gosched()
	}
}
