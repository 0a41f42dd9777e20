package batch_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft/server/internal/batch"
)

// rig has a queue with one worker, whose runs each take a second of a bubble's clock and return their jobs in capitals.
type rig struct {
	queue *batch.Queue[string, string]
	start time.Time
	calls sync.WaitGroup

	mu            sync.Mutex
	runs, results []string
}

func inRig(t *testing.T, limits batch.Limits, test func(*rig), wantRuns, wantResults string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{start: time.Now()}
		r.queue = batch.New(limits, r.run)
		test(r)
		r.calls.Wait()
		time.Sleep(time.Minute)
		r.mu.Lock()
		defer r.mu.Unlock()
		slices.Sort(r.results)
		runs, results := strings.Join(r.runs, " "), strings.Join(r.results, ", ")
		if runs != wantRuns || results != wantResults {
			t.Errorf("the runs are %q, and the results %q", runs, results)
		}
	})
}

func (r *rig) note(list *[]string, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*list = append(*list, text)
}

func (r *rig) run(ctx context.Context, jobs []string) (out []string, err error) {
	r.note(&r.runs, strings.Join(jobs, "+"))
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		r.note(&r.runs, "(stopped)")
		return nil, ctx.Err()
	}
	for _, job := range jobs {
		if job == "panic" {
			panic("on purpose")
		}
		if job == "bad" || job == "shy" && len(jobs) > 1 {
			err = errors.New("refused")
		}
		out = append(out, strings.ToUpper(job))
	}
	return out, err
}

// send submits jobs in order. A job's key is its last byte if that is a digit, and its size is its length.
func (r *rig) send(timeout time.Duration, jobs ...string) {
	for _, job := range jobs {
		r.calls.Go(func() {
			ctx, cancel := context.WithTimeout(context.Background(), timeout)
			defer cancel()
			out, err := r.queue.Do(ctx, strings.Trim(job, "abcdefghijklmnopqrstuvwxyz"), len(job), job)
			if err != nil {
				out = job + ": " + err.Error()
			}
			r.note(&r.results, fmt.Sprint(out, " at ", time.Since(r.start)))
		})
		synctest.Wait()
	}
}

var roomy = batch.Limits{Workers: 1, Waiting: 9, Jobs: 3, Size: 12}

func TestAnIdleQueueAddsNoDelayAndABusyOneBatches(t *testing.T) {
	inRig(t, roomy, func(r *rig) { r.send(time.Hour, "a", "b", "c1", "d", "elevenbytes", "e", "f", "g1") },
		"a b+d+e c1+g1 elevenbytes+f",
		"A at 1s, B at 2s, C1 at 3s, D at 2s, E at 2s, ELEVENBYTES at 4s, F at 4s, G1 at 3s")
}

func TestWorkersRunSideBySide(t *testing.T) {
	inRig(t, batch.Limits{Workers: 2, Waiting: 9, Jobs: 1}, func(r *rig) { r.send(time.Hour, "a", "b", "c") },
		"a b c", "A at 1s, B at 1s, C at 2s")
}

func TestAFullQueueRefusesAtOnceAndRecovers(t *testing.T) {
	inRig(t, batch.Limits{Workers: 1, Waiting: 1, Jobs: 1}, func(r *rig) {
		r.send(time.Hour, "a", "b", "c")
		r.calls.Wait()
		r.send(time.Hour, "d")
	}, "a b d", "A at 1s, B at 2s, D at 3s, c: the queue is full at 0s")
}

func TestABadJobFailsAloneAndBatchingGoesOn(t *testing.T) {
	inRig(t, roomy, func(r *rig) { r.send(time.Hour, "a", "bad", "b", "panic", "c", "d") },
		"a bad+b+panic bad b panic c+d",
		"A at 1s, B at 4s, C at 6s, D at 6s, bad: refused at 3s, panic: panic: on purpose at 5s")
}

func TestJobsThatFailOnlyTogetherPauseTheBatching(t *testing.T) {
	const pause = 32
	results := []string{"A at 1s", "B at 4s", "D at 37s", "E at 37s", "SHY at 3s"}
	for i := range pause {
		results = append(results, fmt.Sprint("C at ", 5+i, "s"))
	}
	slices.Sort(results)
	inRig(t, batch.Limits{Workers: 1, Waiting: 99, Jobs: 2, Size: 99}, func(r *rig) {
		r.send(time.Hour, strings.Fields("a shy b "+strings.Repeat("c ", pause)+"d e")...)
	}, "a shy+b shy b "+strings.Repeat("c ", pause)+"d+e", strings.Join(results, ", "))
}

func TestWorkStopsOnlyWhenAllItsCallersHaveGone(t *testing.T) {
	const late = ": context deadline exceeded at "
	inRig(t, roomy, func(r *rig) {
		r.send(time.Hour, "a")
		r.send(time.Second/2, "b")
		r.send(3*time.Second/2, "c")
		r.send(time.Hour, "d")
		r.send(5*time.Second/2, "e1", "f1")
		r.send(3*time.Second, "g2")
	}, "a c+d e1+f1 (stopped) g2 (stopped)",
		"A at 1s, D at 2s, b"+late+"500ms, c"+late+"1.5s, e1"+late+"2.5s, f1"+late+"2.5s, g2"+late+"3s")
}
