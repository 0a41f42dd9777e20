package server

import (
	"net/http"
)

const inferenceService = "/inference.GRPCInferenceService/"

func (s *Server) routeGRPC() {
	s.routeMethod(inferenceService+"ServerLive", "health", func(*call, message) (message, error) {
		return message{}.flag(1, true), nil
	})
	s.routeMethod(inferenceService+"ServerReady", "health", func(*call, message) (message, error) {
		return message{}.flag(1, s.ready() == nil), nil
	})
	s.routeMethod("/grpc.health.v1.Health/Check", "health", func(*call, message) (message, error) {
		const serving, notServing = 1, 2
		status := notServing
		if s.ready() == nil {
			status = serving
		}
		return message{}.integer(1, status), nil
	})
	s.routeMethod(inferenceService+"ModelReady", "metadata", func(c *call, request message) (message, error) {
		_, missing := c.findInMessage(request)
		return message{}.flag(1, missing == nil), nil
	})
	s.routeMethod(inferenceService+"ServerMetadata", "metadata", encodeServer)
	s.routeMethod(inferenceService+"ModelMetadata", "metadata", encodeMetadata)
	s.routeMethod(inferenceService+"ModelConfig", "metadata", encodeConfiguration)
	s.routeMethod(inferenceService+"RepositoryIndex", "metadata", func(*call, message) (answer message, _ error) {
		for _, entry := range s.index() {
			answer = answer.bytes(1, message{}.text(1, entry.Name).text(2, entry.Version).text(3, entry.State))
		}
		return answer, nil
	})
	s.routeMethod(inferenceService+"ModelInfer", "infer", inferGRPC)
	refuse := func(method string, err error) {
		s.route("POST "+inferenceService+method,
			endpoint{name: "other", refuse: refuseAsGRPC, handle: func(*call) error { return err }})
	}
	refuse("RepositoryModelLoad", errNoControl)
	refuse("RepositoryModelUnload", errNoControl)
	refuse("", failf(http.StatusNotImplemented, "the method is not supported"))
}

// findInMessage returns the model for a request that starts with a name and a version.
func (c *call) findInMessage(request message) (*model, error) {
	var r wireReader
	var name, version []byte
	for f := range r.fields(request) {
		switch f.number {
		case 1:
			name = f.content
		case 2:
			version = f.content
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	return c.find(string(name), string(version))
}

func encodeServer(*call, message) (message, error) {
	d := describeServer()
	answer := message{}.text(1, d.Name).text(2, d.Version)
	for _, extension := range d.Extensions {
		answer = answer.text(3, extension)
	}
	return answer, nil
}

func (t tensorMetadata) encode() message {
	return message{}.text(1, t.Name).text(2, t.Datatype).integers(3, t.Shape)
}

func encodeMetadata(c *call, request message) (message, error) {
	m, err := c.findInMessage(request)
	if err != nil {
		return nil, err
	}
	d := m.metadata()
	answer := message{}.text(1, d.Name).text(2, m.version).text(3, d.Platform)
	for _, t := range d.Inputs {
		answer = answer.bytes(4, t.encode())
	}
	for _, t := range d.Outputs {
		answer = answer.bytes(5, t.encode())
	}
	return answer, nil
}

func encodeConfiguration(c *call, request message) (message, error) {
	m, err := c.findInMessage(request)
	if err != nil {
		return nil, err
	}
	d := m.configuration()
	config := message{}.text(1, d.Name).text(2, d.Platform)
	for _, t := range d.Inputs {
		config = config.bytes(5, message{}.text(1, t.Name).integer(2, t.code).integers(4, t.Dims))
	}
	for _, t := range d.Outputs {
		config = config.bytes(6, message{}.text(1, t.Name).integer(2, t.code).integers(3, t.Dims))
	}
	return message{}.bytes(1, config), nil
}
