package pipeline

import (
	"slices"
	"sync"

	"github.com/weft/weft"
)

// The states that a generator keeps between calls are bounded by both of these, apart from the newest.
const (
	mostIdleStates = 8
	mostIdleBytes  = 256 << 20
)

// stepCost is about how many tokens of a prompt take as long as one that is run alone.
const stepCost = 4

// idleStates is the states that no call is using, the newest last.
type idleStates struct {
	sync.Mutex
	states []*decoderState
}

func commonPrefix(a, b []int64) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// resume returns a state of the caller's own, with as much of a prompt as has been read before. It leaves
// out the last token, whose logits are wanted.
func (d *decoder) resume(prompt []int64) *decoderState {
	d.idle.Lock()
	defer d.idle.Unlock()
	best, shared := 0, 0
	for i, s := range d.idle.states {
		if n := commonPrefix(s.tokens, prompt[:len(prompt)-1]); n >= shared {
			best, shared = i, n
		}
	}
	if shared == 0 || d.stepwise && d.inputs.length != 1 && (len(prompt)-shared)*stepCost > len(prompt) {
		return new(decoderState)
	}
	old, s := d.idle.states[best], &decoderState{tokens: prompt[:shared]}
	// Another chat that shares only its beginning may still go on, so it keeps its caches.
	taken := 2*shared >= len(old.tokens)
	if taken {
		d.idle.states = slices.Delete(d.idle.states, best, best+1)
		s.uncut = old.caches
	}
	for i, cache := range old.caches {
		cache = cache.Slice(append(make([]weft.Index, d.inputs.caches[i].axis), weft.Range(0, shared))...)
		if !taken {
			cache = cache.Clone()
		}
		s.caches = append(s.caches, cache)
	}
	return s
}

// keep takes back a state for later calls.
func (d *decoder) keep(s *decoderState) {
	for i, cache := range s.caches {
		if axis := d.inputs.caches[i].axis; cache.Rank() <= axis || cache.Shape()[axis] != len(s.tokens) {
			return // It is a window that has slid, and cannot be cut back.
		}
	}
	if s.caches == nil {
		return
	}
	d.idle.Lock()
	defer d.idle.Unlock()
	states, bytes := append(d.idle.states, s), 0
	for i, state := range slices.Backward(states) {
		bytes += state.bytes()
		if state != s && (bytes > mostIdleBytes || len(states)-i > mostIdleStates) {
			states = slices.Delete(states, 0, i+1)
			break
		}
	}
	d.idle.states = states
}

// bytes is the most that the caches take, as 32-bit floats with as much room again to grow into.
func (s *decoderState) bytes() (n int) {
	for _, cache := range s.caches {
		n += 2 * 4 * cache.Size()
	}
	return n
}
