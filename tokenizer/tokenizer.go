package tokenizer

import (
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/weft/weft"
)

// Tokenizer is a loaded tokenizer.json. It is immutable, and safe for concurrent use.
type Tokenizer struct {
	vocabulary
	added    addedVocabulary
	steps    []step       // From the text to the model, which is the last.
	layouts  [2][2]layout // For one text or two, without and with special tokens.
	trims    bool         // Whether a layout trims spaces off the offsets.
	decoders []decoder
	defaults settings
	encoders sync.Pool
}

// Load reads a tokenizer.json.
func Load(path string) (*Tokenizer, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t, err := LoadBytes(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// LoadBytes reads the contents of a tokenizer.json. It keeps no reference to them.
func LoadBytes(file []byte) (*Tokenizer, error) {
	root := parse(file)
	if version := optional(root, "version", "1.0"); version != "1.0" {
		root.fail(weft.ErrUnsupported, "has the version %q", version)
	}
	t := new(Tokenizer)
	model := t.readModel(root.object("model"))
	normalizers := readAll(root, "normalizer", "normalizers", readNormalizer)
	splitters := readAll(root, "pre_tokenizer", "pretokenizers", readPreTokenizer)
	t.readLayouts(root)
	t.readDecoders(root)
	if *root.err != nil {
		return nil, *root.err
	}
	raw, normalized := t.readAdded(root, normalizers)
	t.readSettings(root)
	if *root.err != nil {
		return nil, *root.err
	}
	t.steps = slices.Concat([]step{raw}, normalizers, []step{normalized}, splitters, []step{t.modelStep(model)})
	return t, nil
}

// ID returns the id of a token, as the vocabulary or the added tokens spell it.
func (t *Tokenizer) ID(token string) (int64, bool) {
	id, ok := t.added.ids[token]
	if !ok {
		id, ok = t.ids[token]
	}
	return int64(id), ok
}

// Token returns the token of an id as the vocabulary spells it, such as "Ġthe" or "##ing".
func (t *Tokenizer) Token(id int64) (string, bool) {
	if id < 0 || id >= int64(len(t.tokens)) {
		return "", false
	}
	if t.tokens[id] == "" {
		// This is a gap among the ids, unless the empty string is a token.
		empty, ok := t.ids[""]
		return "", ok && int64(empty) == id
	}
	return t.tokens[id], true
}

// Size returns the number of distinct tokens, the added ones included.
func (t *Tokenizer) Size() int { return len(t.ids) + t.added.fresh }
