package pipeline

import (
	"cmp"
	"context"

	"github.com/weft/weft"
)

// sentenceConfig is what sentence-transformers keeps beside its modules, in two files.
type sentenceConfig struct {
	Lowercase     bool              `json:"do_lower_case"`
	Prompts       map[string]string `json:"prompts"`
	DefaultPrompt string            `json:"default_prompt_name"`
	Width         int               `json:"truncate_dim"`
	Modalities    map[string]any    `json:"modality_config"`

	// Its versions have had all these places for the limit on a text.
	MaxLength  int                                  `json:"max_seq_length"`
	Tokenizer  lengthSetting                        `json:"tokenizer_args"`
	Processor  lengthSetting                        `json:"processor_kwargs"`
	Processing struct{ Text, Common lengthSetting } `json:"processing_kwargs"`
}

type lengthSetting struct {
	OfModel int `json:"model_max_length"`
	OfCall  int `json:"max_length"`
}

func (f *folder) sentenceConfig(ctx context.Context) (c sentenceConfig, err error) {
	for _, name := range []string{"sentence_bert_config.json", "config_sentence_transformers.json"} {
		if _, err := f.decode(ctx, name, &c); err != nil {
			return c, err
		}
	}
	if c.Modalities["message"] != nil {
		return c, failf(weft.ErrUnsupported,
			"sentence_bert_config.json has the modality message, which would put each text in a chat template")
	}
	return c, nil
}

// length returns the limit on the tokens of a text, or 0.
func (c sentenceConfig) length() int {
	return cmp.Or(c.Processing.Text.OfCall, c.Processing.Common.OfCall, c.Processor.OfModel, c.Tokenizer.OfModel,
		c.MaxLength)
}
