package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/spf13/cobra"

	"github.com/weft/weft/server"
)

// serving is one run of the command serve.
type serving struct {
	*shared
	config                         server.Config
	maxBody                        byteSize
	listen, certificate, key, logs string
}

func newServe(s *shared) *cobra.Command {
	c := &serving{shared: s, maxBody: 64 << 20}
	cmd := withAction(&cobra.Command{
		Use:   "serve MODEL...|REPOSITORY",
		Short: "Serve models over HTTP and gRPC",
		Long: `Serve models on one port: the Open Inference Protocol over REST and gRPC, and for texts
/v1/embeddings, /v1/chat/completions and /rerank. Metrics are at /metrics.

A model is named after its folder, or as NAME=MODEL says. A REPOSITORY has Triton's layout,
NAME/VERSION/model.onnx, and is watched for new versions. SIGTERM ends the server once it
has answered its requests.

` + modelHelp,
		Example: `  weft serve ./ranker hf:Xenova/all-MiniLM-L6-v2
  WEFT_API_KEY=secret weft serve /models --listen :8443 --tls-cert cert.pem --tls-key key.pem`,
	}, 1, -1, c.run)
	flags := cmd.Flags()
	flags.StringVar(&c.listen, "listen", "127.0.0.1:8000", "listen on `ADDRESS`; :8000 is every interface")
	flags.StringVar(&c.config.APIKey, "api-key", "", "require this `KEY` as a bearer token (default: $WEFT_API_KEY)")
	flags.StringVar(&c.certificate, "tls-cert", "", "use TLS, with the certificate in the PEM `FILE`")
	flags.StringVar(&c.key, "tls-key", "", "the PEM `FILE` with the certificate's key")
	flags.IntVar(&c.config.MaxBatch, "max-batch", 64, "run at most `N` requests together")
	flags.IntVar(&c.config.MaxQueue, "max-queue", 256, "refuse a request when `N` are waiting for its model")
	flags.Var(&c.maxBody, "max-body", "refuse a request that is larger than `SIZE`")
	flags.DurationVar(&c.config.Timeout, "timeout", 10*time.Minute, "end a request after this `TIME`")
	flags.DurationVar(&c.config.ClientTimeout, "client-timeout", 30*time.Second,
		"drop a client that takes this `TIME` to send or to receive")
	flags.DurationVar(&c.config.DrainTimeout, "drain-timeout", 25*time.Second,
		"on SIGTERM, wait this `TIME` for requests")
	flags.StringVar(&c.logs, "log-level", "info",
		"log from this `LEVEL`: debug, which has each request, info, warn or error")
	return cmd
}

func (c *serving) run(ctx context.Context, sources []string) error {
	security, err := c.configure()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.listen)
	if err != nil {
		return err
	}
	log := c.config.Logger
	log.Info("listening", "address", listener.Addr().String(), "tls", security != nil)
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() && c.config.APIKey == "" {
		log.Warn("other machines can reach the server, and it has no API key")
	}
	// A small model leaves so little on the heap that the collector would run after every few hundred requests.
	// Pages that are never touched count as live, and take no memory.
	defer runtime.KeepAlive(make([]byte, 32<<20))
	metrics.ExposeMetadata(true)
	s := server.New(c.config)
	// It listens while it loads, so that a probe can tell a slow start from a dead process.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	failed := make(chan error, 1)
	go func() {
		if err := s.Load(ctx, sources...); err == nil {
			log.Info("ready")
		} else if ctx.Err() == nil {
			failed <- err
			stop()
		}
	}()
	draining.Store(true)
	err = s.Serve(ctx, listener, security)
	select {
	case err = <-failed:
	default:
	}
	return err
}

// configure completes the configuration, and returns that of TLS or nil.
func (c *serving) configure() (*tls.Config, error) {
	var level slog.Level
	switch {
	case level.UnmarshalText([]byte(c.logs)) != nil:
		return nil, fmt.Errorf("--log-level %s: use debug, info, warn or error", c.logs)
	case (c.certificate == "") != (c.key == ""):
		return nil, errors.New("--tls-cert and --tls-key go together")
	case c.output != "":
		return nil, errors.New("a server has no output: its log goes to standard error")
	case min(c.config.MaxBatch, c.config.MaxQueue) < 1 ||
		min(c.config.Timeout, c.config.ClientTimeout, c.config.DrainTimeout) <= 0:
		return nil, errors.New("each limit and each timeout must be more than 0")
	}
	c.config.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	if c.json {
		c.config.Logger = slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	}
	// A secret that comes from a file often ends in a line feed, which no header can have.
	c.config.APIKey = strings.TrimSpace(cmp.Or(c.config.APIKey, os.Getenv("WEFT_API_KEY")))
	c.limitProcessors()
	c.config.MaxBody, c.config.Hub, c.config.Compile = int64(c.maxBody), c.hubOptions(), c.compileOptions()
	if c.certificate == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(c.certificate, c.key)
	return &tls.Config{Certificates: []tls.Certificate{pair}}, err
}
