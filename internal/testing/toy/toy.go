// Package toy writes tiny models in Hugging Face's layout, whose answers a test can work out by hand.
package toy

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx"
)

// Words is the vocabulary, in the order of its ids. The first four are special.
var Words = strings.Fields("[PAD] [UNK] [CLS] [SEP] a b c d e f g h user system assistant [ ] SEP")

// Files has the contents of files by name.
type Files map[string]string

// Write makes a folder with a model, the toy tokenizer, and other files, which may replace that.
func Write(dir string, types weft.Types, model func(weft.Values) weft.Values, files Files) error {
	g, err := weft.NewGraph(types, model)
	if err != nil {
		return err
	}
	write := func(name, content string) error {
		path := filepath.Join(dir, name)
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
	}
	err = errors.Join(write("tokenizer.json", tokenizer()), onnx.Save(filepath.Join(dir, "model.onnx"), g))
	for name, content := range files {
		err = errors.Join(err, write(name, content))
	}
	return err
}

// tokenizer splits at spaces and signs, and frames texts as BERT does. It asks for a padding and a truncation
// that no pipeline should follow.
func tokenizer() string {
	type object = map[string]any
	vocabulary, added := object{}, []object{}
	for id, word := range Words {
		vocabulary[word] = id
		if id < 4 {
			added = append(added, object{
				"id": id, "content": word, "special": true,
				"single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
			})
		}
	}
	text, _ := json.Marshal(object{ // These types cannot fail.
		"model":          object{"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
		"added_tokens":   added,
		"pre_tokenizer":  object{"type": "Whitespace"},
		"post_processor": object{"type": "BertProcessing", "cls": []any{"[CLS]", 2}, "sep": []any{"[SEP]", 3}},
		"truncation":     object{"max_length": 6, "strategy": "LongestFirst", "direction": "Right", "stride": 0},
		"padding": object{
			"strategy": object{"Fixed": 6}, "direction": "Left", "pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]",
		},
	})
	return string(text)
}

// Tokens returns the inputs of these names, as int64 [batch, length].
func Tokens(names ...string) weft.Types {
	types := weft.Types{}
	for _, name := range names {
		types[name] = weft.Shaped(weft.Int64, "batch", "length")
	}
	return types
}

// Encoder gives each token the vector of its id and its position.
func Encoder(in weft.Values) weft.Values {
	ids := in["input_ids"].Cast(weft.Float32)
	positions := weft.ZerosLike(ids).Add(weft.Arange(0, ids.Dim(1), 1))
	return weft.Values{"last_hidden_state": weft.Stack(2, ids, positions)}
}

// Counter returns a classifier whose logits are the counts of some ids. With token types, only the second text counts.
func Counter(ids ...int64) func(weft.Values) weft.Values {
	return func(in weft.Values) weft.Values {
		found := in["input_ids"].ExpandDims(2).Equal(ids).Cast(weft.Float32)
		if types := in["token_type_ids"]; types != nil {
			found = found.Mul(types.ExpandDims(2))
		}
		return weft.Values{"logits": found.Sum(weft.Axes(1))}
	}
}

// Next is the token that [Decoder] takes to follow some others: one of the letters, by all of them and their order.
func Next(tokens []int64) int64 {
	sum := int64(0)
	for position, id := range tokens {
		sum += id * int64(position+1)
	}
	return 4 + sum%letters
}

const letters = 7

// DecoderInputs returns those of a [Decoder] with a cache.
func DecoderInputs() weft.Types {
	types := Tokens("input_ids", "position_ids")
	types["attention_mask"] = weft.Shaped(weft.Int64, "batch", "total")
	types["past_key_values.0.key"] = weft.Shaped(weft.Float32, "batch", 1, "past", 1)
	return types
}

// Decoder gives [Next] the logit 0, and each other token minus its distance from that, at the last position.
// It has a cache if it is given one.
func Decoder(in weft.Values) weft.Values {
	out := weft.Values{}
	terms := in["input_ids"].Mul(in["position_ids"].Add(1)).Cast(weft.Float32).ExpandDims(1, 3)
	if past := in["past_key_values.0.key"]; past != nil {
		terms = weft.Concat(2, past, terms)
		out["present.0.key"] = terms
	}
	sum := terms.Squeeze(1, 3).Mul(in["attention_mask"]).Sum(weft.Axes(1), weft.KeepDims())
	next := sum.Remainder(letters).Add(4).Add(weft.ZerosLike(in["input_ids"])).ExpandDims(2)
	out["logits"] = next.Sub(weft.Arange(0, len(Words), 1)).Abs().Neg()
	return out
}

// Chat is the files of a [Decoder] whose template writes each message as its role, its content and [SEP].
var Chat = Files{
	"tokenizer_config.json": `{"eos_token": {"content": "[SEP]"}, "chat_template":
		"{% for m in messages %}{{ m.role }} {{ m.content | trim }} {{ eos_token }} {% endfor %}assistant"}`,
}
