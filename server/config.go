package server

import (
	"log/slog"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/hub"
)

// Config is the choices for a [Server]. A field that is zero, or less, has the default that it names.
type Config struct {
	// APIKey, unless it is empty, must come as a bearer token with all but the checks of health.
	APIKey string
	// Logger gets loads and internal errors, and each request at the level Debug. The default is [slog.Default].
	Logger *slog.Logger

	// MaxBatch is the most requests in one run: 64. With 1, none share a run.
	MaxBatch int
	// MaxQueue is the most requests of one kind that wait for one model: 256.
	MaxQueue int
	// MaxBody is the most bytes in a request, before and after it is decompressed: 64 MiB.
	MaxBody int64

	// Timeout is the longest that a request may take: 10 minutes.
	Timeout time.Duration
	// ClientTimeout is the longest that a client may take to send its headers, to send its body,
	// or to take an answer or the next piece of one: 30 seconds.
	ClientTimeout time.Duration
	// DrainTimeout is the longest that [Server.Serve] waits for requests when it stops: 25 seconds.
	DrainTimeout time.Duration
	// Poll is the time between two looks at a repository: 1 second.
	Poll time.Duration

	// Hub and Compile are for opening and compiling each model.
	Hub     []hub.Option
	Compile []weft.CompileOption
}

func (c Config) withDefaults() Config {
	if c.Logger == nil {
		c.Logger = slog.Default()
	}
	orDefault(&c.MaxBatch, 64)
	orDefault(&c.MaxQueue, 256)
	orDefault(&c.MaxBody, 64<<20)
	orDefault(&c.Timeout, 10*time.Minute)
	orDefault(&c.ClientTimeout, 30*time.Second)
	orDefault(&c.DrainTimeout, 25*time.Second) // Kubernetes kills after 30.
	orDefault(&c.Poll, time.Second)
	return c
}

func orDefault[T int | int64 | time.Duration](field *T, value T) {
	if *field <= 0 {
		*field = value
	}
}
