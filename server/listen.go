package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	maxHeaderBytes = 64 << 10
	// idleTimeout outlasts that of the usual load balancers, so that they close a connection first.
	idleTimeout = 11 * time.Minute
	// maxStreams lets one gRPC connection fill a queue, so that its client is refused and does not wait unseen.
	maxStreams = 1024
)

// Serve answers HTTP/1 and HTTP/2 on a listener, with TLS unless config is nil, and closes it when it returns.
//
// When ctx ends, the server is no longer ready and takes no new connection. Serve then returns nil
// once it has answered the requests that it has, or an error if some outlast [Config.DrainTimeout].
func (s *Server) Serve(ctx context.Context, listener net.Listener, config *tls.Config) error {
	defer listener.Close()
	h := &http.Server{
		Handler: s, TLSConfig: config.Clone(), Protocols: new(http.Protocols),
		ReadHeaderTimeout: s.config.ClientTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		HTTP2:    &http.HTTP2Config{MaxConcurrentStreams: maxStreams, WriteByteTimeout: s.config.ClientTimeout},
		ErrorLog: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelWarn),
	}
	h.Protocols.SetHTTP1(true)
	h.Protocols.SetHTTP2(true)
	h.Protocols.SetUnencryptedHTTP2(config == nil)
	defer h.Close()
	failed := make(chan error, 1)
	go func() {
		if config == nil {
			failed <- h.Serve(listener)
		} else {
			failed <- h.ServeTLS(listener, "", "")
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.draining.Store(true)
	s.config.Logger.Info("draining")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.config.DrainTimeout)
	defer cancel()
	if err := h.Shutdown(ctx); err != nil {
		return fmt.Errorf("requests were still running after %v, and have been cut off: %w", s.config.DrainTimeout, err)
	}
	return nil
}
