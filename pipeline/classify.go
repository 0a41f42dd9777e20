package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline/internal/photo"
	"github.com/weft/weft/tokenizer"
)

// Classifier gives labels to texts or to images, as transformers' pipelines do.
type Classifier struct {
	config modelConfig
	texts  *encoder // One of the two is nil.
	images *imageModel
}

// Label is a class, with its score from 0 to 1. A model for regression gives its outputs as they are.
type Label struct {
	Name  string  `json:"label"`
	Score float64 `json:"score"`
}

// OpenClassifier opens a classifier of whole texts or of images.
func OpenClassifier(ctx context.Context, model string, opts ...Option) (*Classifier, error) {
	return open(ctx, model, opts, func(f *folder) (c *Classifier, err error) {
		c = &Classifier{config: f.config}
		if inputs := f.graph.Inputs(); len(inputs) == 1 && inputs[0].Name != "input_ids" {
			c.images, err = f.imageModel(ctx, inputs[0])
		} else {
			c.texts, err = f.scorer(ctx)
		}
		return c, err
	})
}

// TakesImages reports whether the model is for [Classifier.ClassifyImages], and not for [Classifier.Classify].
func (c *Classifier) TakesImages() bool { return c.images != nil }

// Classify returns all the labels for each text, the likeliest first. Their scores add up to 1, unless the
// model has one label or allows several at once. A text that is too long is cut short.
func (c *Classifier) Classify(ctx context.Context, texts []string) ([][]Label, error) {
	if c.TakesImages() {
		return nil, failf(weft.ErrArgument, "the model classifies images, and not texts")
	}
	if len(texts) == 0 {
		return [][]Label{}, nil
	}
	logits, err := c.texts.logits(ctx, len(texts), func(i int) (tokenizer.Encoding, error) {
		return c.texts.tokenizer.Encode(texts[i], c.texts.options...)
	})
	if err != nil {
		return nil, err
	}
	return c.labels(logits)
}

// ClassifyImages is [Classifier.Classify] for images of any sizes. Each is uint8 [height, width, channels], as
// package tensorio reads it from a file or an image.Image. Read a photo with tensorio.Upright.
func (c *Classifier) ClassifyImages(ctx context.Context, images []*weft.Tensor) ([][]Label, error) {
	if !c.TakesImages() {
		return nil, failf(weft.ErrArgument, "the model classifies texts, and not images")
	}
	labels := make([][]Label, len(images))
	err := concurrently(ctx, len(images), func(ctx context.Context, i int) error {
		logits, err := c.images.logits(ctx, images[i])
		if err != nil {
			return fmt.Errorf("image %d: %w", i, err)
		}
		one, err := c.labels(logits)
		copy(labels[i:], one)
		return err
	})
	if err != nil {
		return nil, err
	}
	return labels, nil
}

func (c *Classifier) labels(logits *weft.Tensor) ([][]Label, error) {
	switch {
	case c.config.ProblemType == "regression":
	case c.config.ProblemType == "multi_label_classification" || logits.Shape()[1] == 1:
		logits = logits.Sigmoid()
	default:
		logits = logits.Softmax(1)
	}
	rows, err := weft.ToNested[[][]float64](logits)
	all := make([][]Label, len(rows))
	for i, scores := range rows {
		all[i] = make([]Label, len(scores))
		for class, score := range scores {
			all[i][class] = Label{c.config.label(class), score}
		}
		slices.SortStableFunc(all[i], func(a, b Label) int { return cmp.Compare(b.Score, a.Score) })
	}
	return all, err
}

func (c modelConfig) label(class int) string {
	if name := c.Labels[strconv.Itoa(class)]; name != nil {
		return fmt.Sprint(name)
	}
	if c.Pretrained != nil && class < len(c.LabelNames) {
		return c.LabelNames[class]
	}
	return fmt.Sprint("LABEL_", class)
}

// scorer returns the encoder for a model that gives logits.
func (f *folder) scorer(ctx context.Context) (*encoder, error) {
	output, err := f.logitsOutput()
	if err != nil {
		return nil, err
	}
	config, err := f.sentenceConfig(ctx)
	if err == nil && config.Prompts[config.DefaultPrompt] != "" {
		err = failf(weft.ErrUnsupported, "a default_prompt_name is implemented only for embedding")
	}
	if err != nil {
		return nil, err
	}
	e, err := f.encoder(ctx, output, config.length())
	if err == nil && len(f.config.Pads) == 0 {
		e.pads = false // A decoder finds the end of its text by that token, and not by the mask.
	}
	return e, err
}

// logits returns float64 [texts, labels].
func (e *encoder) logits(ctx context.Context, count int,
	tokenize func(i int) (tokenizer.Encoding, error)) (*weft.Tensor, error) {
	encodings, err := e.encode(ctx, count, tokenize)
	if err != nil {
		return nil, err
	}
	return e.rows(ctx, encodings, func(y, _ *weft.Tensor) (*weft.Tensor, error) { return e.asLogits(y) })
}

// asLogits returns the output in float64, if it has a row of finite numbers for each input.
func (s single) asLogits(y *weft.Tensor) (*weft.Tensor, error) {
	if y.Rank() != 2 {
		return nil, failf(weft.ErrUnsupported,
			"output %q is %s, and a classifier gives one row of logits for each input", s.output, y.Type())
	}
	finite, err := weft.Item[bool](y.IsFinite().All())
	if err == nil && !finite {
		err = failf(weft.ErrArithmetic, "output %q is not finite", s.output)
	}
	return y.Cast(weft.Float64), err
}

// imageModel runs a model on one image at a time, which is work enough for a core.
type imageModel struct {
	single
	input  weft.Port
	recipe *photo.Recipe
}

func (f *folder) imageModel(ctx context.Context, input weft.Port) (*imageModel, error) {
	name := "preprocessor_config.json"
	if f.config.Pretrained != nil {
		name = "config.json"
	}
	config, err := f.read(ctx, name)
	if err == nil && config == nil {
		err = failf(weft.ErrFormat,
			"the model takes %q, and there is no %s to say how to prepare that", input.Name, name)
	}
	if err != nil {
		return nil, err
	}
	m := &imageModel{input: input}
	if m.recipe, err = photo.Parse(config); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	output, err := f.logitsOutput()
	if err != nil {
		return nil, err
	}
	m.single, err = f.compileSingle(ctx, output)
	return m, err
}

// logits returns float64 [1, labels].
func (m *imageModel) logits(ctx context.Context, image *weft.Tensor) (*weft.Tensor, error) {
	pixels, err := m.recipe.Prepare(ctx, image)
	if err != nil {
		return nil, err
	}
	rows := 1
	if sizes := m.input.Type.Shape(); len(sizes) > 0 {
		rows = max(sizes[0], 1)
	}
	batch := pixels.BroadcastTo(append([]int{rows}, pixels.Shape()...)...).Cast(m.input.Type.DType())
	y, err := m.run(ctx, weft.Values{m.input.Name: batch})
	if err != nil {
		return nil, err
	}
	return m.asLogits(y.Slice(weft.Range(0, 1)))
}
