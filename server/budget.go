package server

import (
	"net/http"
	"sync/atomic"
)

// budget bounds the memory that all calls in progress hold: their bodies, what is decoded of those, and their answers.
type budget struct {
	limit int64
	used  atomic.Int64
}

// budgetFor leaves room for a few of the largest requests.
func budgetFor(maxBody int64) int64 { return max(256<<20, 8*min(maxBody, 1<<50)) }

// take counts memory until the call ends, and returns how much the other calls hold.
func (c *call) take(bytes int) (others int64) {
	c.held += int64(bytes)
	return c.server.memory.used.Add(int64(bytes)) - c.held
}

// hold is for a part of a request.
func (c *call) hold(bytes int) error {
	switch others, limit := c.take(bytes), c.server.memory.limit; {
	case c.held > limit:
		return failf(http.StatusRequestEntityTooLarge,
			"decoded, the request is larger than the limit of %d bytes", limit)
	case c.held+others > limit:
		return errBusy
	default:
		return nil
	}
}

// holdAnswer is for what a slow client may keep waiting. The work is done by then, so it takes any
// small answer, and any at all while the others leave half of the budget.
func (c *call) holdAnswer(bytes int) error {
	const small = 64 << 10
	if others, limit := c.take(bytes), c.server.memory.limit; bytes > small && others > max(limit-c.held, limit/2) {
		return errBusy
	}
	return nil
}

func (c *call) release() { c.server.memory.used.Add(-c.held) }
