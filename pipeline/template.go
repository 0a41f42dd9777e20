package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline/internal/chat"
	"github.com/weft/weft/tokenizer"
)

// chatFormat writes chats as a model was trained to read them.
type chatFormat struct {
	template *chat.Template
	err      error // Why there is no template. The model can still continue a text.
	special  map[string]string
}

// specialTokens returns the texts of bos_token, eos_token and their like, by those names.
func (f *folder) specialTokens(ctx context.Context) (map[string]string, error) {
	special := map[string]string{}
	for _, name := range []string{"special_tokens_map.json", "tokenizer_config.json"} {
		var settings map[string]any
		if _, err := f.decode(ctx, name, &settings); err != nil {
			return nil, err
		}
		for key, value := range settings {
			if fields, isObject := value.(map[string]any); isObject {
				value = fields["content"]
			}
			if text, isText := value.(string); isText && strings.HasSuffix(key, "_token") {
				special[key] = text
			}
		}
	}
	return special, nil
}

// templateSource is a template, or the default one in a list of them.
type templateSource string

func (s *templateSource) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		return json.Unmarshal(text, (*string)(s))
	}
	var named []struct{ Name, Template string }
	err := json.Unmarshal(text, &named)
	for _, t := range named {
		if t.Name == "default" {
			*s = templateSource(t.Template)
		}
	}
	return err
}

// chatFormat returns nil if the folder has no template.
func (f *folder) chatFormat(ctx context.Context, special map[string]string) (*chatFormat, error) {
	file, err := f.read(ctx, "chat_template.jinja")
	config := struct {
		Source templateSource `json:"chat_template"`
	}{templateSource(file)}
	if err == nil && file == nil {
		_, err = f.decode(ctx, "tokenizer_config.json", &config)
	}
	if err != nil || config.Source == "" {
		return nil, err
	}
	c := &chatFormat{special: special}
	c.template, c.err = chat.Parse(string(config.Source))
	return c, nil
}

// prompt returns the tokens of a chat, up to where the assistant's answer begins.
func (c *chatFormat) prompt(ctx context.Context, t *tokenizer.Tokenizer, messages []Message) ([]int64, error) {
	if c.err != nil {
		return nil, c.err
	}
	if len(messages) == 0 {
		return nil, failf(weft.ErrArgument, "the chat has no message")
	}
	turns := make([]any, len(messages))
	for i, m := range messages {
		role, badRole := markSpecial(t, m.Role)
		content, badContent := markSpecial(t, m.Content)
		if err := cmp.Or(badRole, badContent); err != nil {
			return nil, fmt.Errorf("message %d: %w", i, err)
		}
		turns[i] = map[string]any{"role": role, "content": content}
	}
	variables := map[string]any{"messages": turns, "add_generation_prompt": true}
	for name, token := range c.special {
		variables[name] = token
	}
	text, err := c.template.Render(ctx, variables)
	if err != nil {
		return nil, err
	}
	text, marked := unmark(text)
	encoding, err := encodeWhole(t, text, tokenizer.NoSpecial(), tokenizer.AsText(marked...))
	return encoding.IDs, err
}

// encodeWhole encodes without the file's truncation and padding.
func encodeWhole(t *tokenizer.Tokenizer, text string, opts ...tokenizer.Option) (tokenizer.Encoding, error) {
	return t.Encode(text, append(opts, tokenizer.Truncate(0), tokenizer.Pad(0))...)
}

// A template may trim, split and move a message, so the special tokens that the message spells carry a mark through
// it. Unicode sets the escape aside for a program's own use.
const (
	escape      = "\ufdd0"
	mark        = escape + "m"
	escapedSelf = escape + "e"
)

// isSpecial says whether decoding skips a token. If it fails, the token is taken for an ordinary one.
func isSpecial(t *tokenizer.Tokenizer, id int64) bool {
	if text, _ := t.Decode([]int64{id}); text != "" {
		return false
	}
	text, _ := t.Decode([]int64{id}, tokenizer.KeepSpecial())
	return text != ""
}

// markSpecial puts a mark before the last character of each special token in a text.
func markSpecial(t *tokenizer.Tokenizer, text string) (string, error) {
	encoding, err := encodeWhole(t, text, tokenizer.NoSpecial())
	var marked strings.Builder
	done := 0
	for i, span := range encoding.Offsets {
		if !isSpecial(t, encoding.IDs[i]) {
			continue
		}
		upTo := strings.TrimRightFunc(text[:span[1]], unicode.IsSpace) // It may have taken in the spaces after it.
		_, size := utf8.DecodeLastRuneInString(upTo)
		if at := len(upTo) - size; at > max(done, span[0]) {
			marked.WriteString(strings.ReplaceAll(text[done:at], escape, escapedSelf) + mark)
			done = at
		}
	}
	return marked.String() + strings.ReplaceAll(text[done:], escape, escapedSelf), err
}

// unmark returns a text without its marks, and the byte after each.
func unmark(text string) (string, [][2]int) {
	var plain strings.Builder
	var marked [][2]int
	for i, part := range strings.Split(text, mark) {
		if i > 0 {
			marked = append(marked, [2]int{plain.Len(), plain.Len() + 1})
		}
		plain.WriteString(strings.ReplaceAll(part, escapedSelf, escape))
	}
	return plain.String(), marked
}
