package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"
)

// Server is an [http.Handler] for some models. It is safe for concurrent use.
type Server struct {
	config  Config
	mux     *http.ServeMux
	models  catalog
	metrics *metrics.Set
	memory  budget
	key     [sha256.Size]byte

	loading  atomic.Int32 // Calls of Load that have not returned.
	draining atomic.Bool
}

// New returns a server without models. It is live at once, and ready when [Server.Load] or [Server.Add] has returned.
func New(config Config) *Server {
	s := &Server{config: config.withDefaults(), mux: http.NewServeMux(), metrics: metrics.NewSet()}
	s.key, s.memory.limit = sha256.Sum256([]byte(config.APIKey)), budgetFor(s.config.MaxBody)
	s.routeREST()
	s.routeGRPC()
	s.route("GET /v1/models", endpoint{name: "models", refuse: refuseAsOpenAI, handle: s.listModels})
	s.route("GET /v1/models/{model}", endpoint{
		name: "models", refuse: refuseAsOpenAI, handle: describing(func(m *model) any { return m.asOpenAI() }),
	})
	s.route("POST /v1/embeddings", endpoint{name: "embeddings", refuse: refuseAsOpenAI, handle: s.embed})
	s.route("POST /v1/chat/completions", endpoint{name: "chat", refuse: refuseAsOpenAI, handle: s.chat})
	s.route("POST /rerank", endpoint{name: "rerank", refuse: refuseAsTEI, handle: s.rerank})
	s.route("GET /health", endpoint{name: "health", public: true, refuse: refuseAsTEI, handle: s.answerReady})
	s.route("GET /metrics", endpoint{name: "metrics", refuse: refuseAsOIP, handle: s.writeMetrics})
	return s
}

// ServeHTTP answers a request in any of the protocols.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// endpoint is one kind of request.
type endpoint struct {
	name   string // For metrics and logs.
	public bool   // It needs no key.
	handle func(*call) error
	// refuse writes an error as the protocol does.
	refuse func(*call, *failure)
}

func (s *Server) route(pattern string, e endpoint) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(r.Context(), s.config.Timeout)
		defer cancel()
		c := &call{server: s, ctx: ctx, w: w, r: r, control: http.NewResponseController(w)}
		defer c.release()
		c.expectBody()
		var err error
		if e.public || s.authorizes(r) {
			err = e.handle(c)
		} else {
			w.Header().Set("WWW-Authenticate", "Bearer")
			err = failf(http.StatusUnauthorized,
				"the API key is missing or wrong: send it as Authorization: Bearer KEY")
		}
		f := failureOf(err)
		if f != nil {
			e.refuse(c, f)
		}
		s.record(c, e.name, f, time.Since(start))
	})
}

func (s *Server) authorizes(r *http.Request) bool {
	if s.config.APIKey == "" {
		return true
	}
	scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given := sha256.Sum256([]byte(key)) // Digests have one length, so the time tells nothing of the key's.
	return subtle.ConstantTimeCompare(given[:], s.key[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

// ready says why the server should get no requests, or is nil.
func (s *Server) ready() error {
	switch {
	case s.draining.Load():
		return failf(http.StatusServiceUnavailable, "the server is stopping")
	case s.loads():
		return errLoading
	default:
		return nil
	}
}

// loads reports whether models are still to come.
func (s *Server) loads() bool { return s.loading.Load() > 0 || s.models.unused() }

var errLoading = failf(http.StatusServiceUnavailable, "the models are not loaded yet")
