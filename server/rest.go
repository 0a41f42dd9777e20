package server

import (
	"net/http"
)

func (s *Server) routeREST() {
	route := func(pattern, name string, handle func(*call) error) {
		s.route(pattern, endpoint{name: name, public: name == "health", refuse: refuseAsOIP, handle: handle})
	}
	route("GET /v2/health/live", "health", func(c *call) error {
		return c.replyJSON(http.StatusOK, object{"live": true})
	})
	route("GET /v2/health/ready", "health", s.answerReady)
	for _, path := range []string{"/v2", "/v2/{$}"} {
		route("GET "+path, "metadata", func(c *call) error { return c.replyJSON(http.StatusOK, describeServer()) })
	}
	for _, path := range []string{"/v2/models/{model}", "/v2/models/{model}/versions/{version}"} {
		route("GET "+path, "metadata", describing(func(m *model) any { return m.metadata() }))
		route("GET "+path+"/config", "metadata", describing(func(m *model) any { return m.configuration() }))
		route("GET "+path+"/ready", "metadata",
			describing(func(m *model) any { return object{"name": m.Name, "ready": true} }))
		route("POST "+path+"/infer", "infer", s.inferREST)
	}
	route("POST /v2/repository/index", "metadata", func(c *call) error { return c.replyJSON(http.StatusOK, s.index()) })
	route("POST /v2/repository/models/", "other", func(*call) error { return errNoControl })
	route("/", "other", s.unknown)
}

var errNoControl = failf(http.StatusForbidden, "a request cannot load or unload a model: change the repository's files")

func refuseAsOIP(c *call, f *failure) {
	c.w.Header().Del(headerLength)
	_ = c.replyJSON(f.status, object{"error": f.message}) // Strings cannot fail.
}

func (s *Server) answerReady(c *call) error {
	if err := s.ready(); err != nil {
		return err
	}
	return c.replyJSON(http.StatusOK, object{"ready": true})
}

// unknown tells a wrong method from a wrong path.
func (s *Server) unknown(c *call) error {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: c.r.URL}); pattern != "/" {
			c.w.Header().Set("Allow", method)
			return failf(http.StatusMethodNotAllowed, "the method must be %s", method)
		}
	}
	return failf(http.StatusNotFound, "there is nothing at %.200q", c.r.URL.Path)
}

func (c *call) findInPath() (*model, error) {
	return c.find(c.r.PathValue("model"), c.r.PathValue("version"))
}

func describing(describe func(*model) any) func(*call) error {
	return func(c *call) error {
		m, err := c.findInPath()
		if err != nil {
			return err
		}
		return c.replyJSON(http.StatusOK, describe(m))
	}
}
