package pipeline

import (
	"github.com/weft/weft"
	"github.com/weft/weft/hub"
)

// Option changes how a model is opened.
type Option struct{ apply func(*openSettings) }

type openSettings struct {
	hub       []hub.Option
	compile   []weft.CompileOption
	maxLength int
}

// Hub passes options to [hub.Open], such as [hub.Variant] for a quantised form of the model.
func Hub(opts ...hub.Option) Option {
	return Option{func(s *openSettings) { s.hub = append(s.hub, opts...) }}
}

// Compile passes options to [weft.Graph.Compile], such as [weft.On] for a device.
func Compile(opts ...weft.CompileOption) Option {
	return Option{func(s *openSettings) { s.compile = append(s.compile, opts...) }}
}

// MaxLength replaces the folder's limit on the tokens of a text, special ones included, up to the model's
// positions. A longer text is cut short. For a [Generator] it limits the prompt and the answer together,
// and a longer prompt is an error. Zero keeps the folder's limit.
func MaxLength(tokens int) Option {
	return Option{func(s *openSettings) { s.maxLength = tokens }}
}
