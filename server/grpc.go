package server

import (
	"cmp"
	"compress/zlib"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"

	"connectrpc.com/connect"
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

// grpcCall takes a call through package connect, and its error back.
type grpcCall struct {
	*call
	err error
}

type grpcCallKey struct{}

func (s *Server) routeMethod(procedure, name string, answer func(*call, message) (message, error)) {
	limit := min(s.config.MaxBody, math.MaxInt32)
	if name != "infer" {
		limit = min(limit, 64<<10) // Some of these need no key.
	}
	handler := connect.NewUnaryHandlerSimple(procedure, func(ctx context.Context, request *message) (*message, error) {
		c := ctx.Value(grpcCallKey{}).(*grpcCall)
		c.ctx = ctx // It has the client's deadline.
		var response message
		if c.err = c.hold(len(*request)); c.err == nil {
			response, c.err = answer(c.call, *request)
		}
		c.expectReader()
		if c.err != nil {
			return nil, statusOf(failureOf(c.err))
		}
		return &response, nil
	},
		connect.WithCodec(wireCodec{}), connect.WithReadMaxBytes(int(limit)),
		connect.WithCompression("deflate", func() connect.Decompressor { return new(inflater) },
			func() connect.Compressor { return zlib.NewWriter(io.Discard) }),
		// Clients offer gzip unasked, and it takes far longer than sending floats does.
		connect.WithCompressMinBytes(math.MaxInt))
	handle := func(c *call) error {
		g := &grpcCall{c, badRequest("the message cannot be read")} // Unless it is, connect tells the client why.
		r := c.r.WithContext(context.WithValue(c.ctx, grpcCallKey{}, g))
		r.Body = io.NopCloser(grpcBody{heldReader{r.Body, c}})
		handler.ServeHTTP(unflushed{c.w}, r)
		c.answered = true
		return g.err
	}
	s.route("POST "+procedure, endpoint{name: name, public: name == "health", refuse: refuseAsGRPC, handle: handle})
}

// inflater is zlib's reader as connect pools it.
type inflater struct{ io.Reader }

func (i *inflater) Reset(r io.Reader) (err error) {
	i.Reader, err = zlib.NewReader(r)
	return err
}

func (*inflater) Close() error { return nil }

// unflushed lets an answer leave together with its trailers.
type unflushed struct{ http.ResponseWriter }

func (unflushed) Flush() {}

// grpcBody gives a refusal of the budget its own status.
type grpcBody struct{ heldReader }

func (b grpcBody) Read(p []byte) (int, error) {
	n, err := b.heldReader.Read(p)
	if f, refused := errors.AsType[*failure](err); refused {
		return 0, statusOf(f)
	}
	return n, err
}

var grpcCodes = map[int]connect.Code{
	http.StatusBadRequest:            connect.CodeInvalidArgument,
	http.StatusUnauthorized:          connect.CodeUnauthenticated,
	http.StatusForbidden:             connect.CodePermissionDenied,
	http.StatusNotFound:              connect.CodeNotFound,
	http.StatusRequestEntityTooLarge: connect.CodeResourceExhausted,
	http.StatusTooManyRequests:       connect.CodeResourceExhausted,
	statusGone:                       connect.CodeCanceled,
	http.StatusNotImplemented:        connect.CodeUnimplemented,
	http.StatusServiceUnavailable:    connect.CodeUnavailable,
	http.StatusGatewayTimeout:        connect.CodeDeadlineExceeded,
}

func statusOf(f *failure) error {
	code := cmp.Or(grpcCodes[f.status], connect.CodeInternal)
	return connect.NewError(code, errors.New(strings.ToValidUTF8(f.message, "?")))
}

func refuseAsGRPC(c *call, f *failure) {
	if !c.answered {
		c.expectReader()
		_ = connect.NewErrorWriter().Write(c.w, c.r, statusOf(f)) // A client that does not take it has gone.
	}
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
