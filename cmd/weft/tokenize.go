package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/weft/weft/hub"
	"github.com/weft/weft/tokenizer"
)

func newTokenize(s *shared) *cobra.Command {
	var flags textFlags
	cmd := flags.add(withAction(&cobra.Command{
		Use:   "tokenize MODEL [TEXT...]",
		Short: "Split texts into a model's tokens",
		Long: `Split texts into a model's tokens, with the special ones that it adds. The offsets are in bytes.
As in Python's tokenizers, the file's own truncation and padding apply.

` + modelHelp + "\nIt may also be a tokenizer.json.",
		Example: `  weft tokenize hf:openai-community/gpt2 'Hello, world'
  weft tokenize tokenizer.json --input texts.txt --json`,
	}, 1, -1, func(ctx context.Context, args []string) error {
		texts, err := flags.texts(args[1:])
		if err = cmp.Or(err, s.checkReportOutput()); err != nil {
			return err
		}
		t, err := s.openTokenizer(ctx, args[0])
		if err != nil {
			return err
		}
		var opts []tokenizer.Option
		if flags.maxLength != 0 {
			opts = append(opts, tokenizer.Truncate(flags.maxLength), tokenizer.Pad(0))
		}
		all := make(tokenized, len(texts))
		for i, text := range texts {
			encoding, err := t.Encode(text, opts...)
			if err != nil {
				return fmt.Errorf("text %d: %w", i, err)
			}
			all[i] = tokens{append([]int64{}, encoding.IDs...), append([][2]int{}, encoding.Offsets...), t}
		}
		return s.writeReport(all)
	}))
	cmd.Flags().Lookup("max-length").Usage = "cut each text to `N` tokens, and pad none (default: as the file says)"
	return cmd
}

func (s *shared) openTokenizer(ctx context.Context, model string) (*tokenizer.Tokenizer, error) {
	folder, err := hub.Open(ctx, model, s.hubOptions()...)
	if err != nil {
		return nil, err
	}
	path, err := folder.File(ctx, "tokenizer.json")
	if err != nil {
		return nil, err
	}
	return tokenizer.Load(path)
}

type tokens struct {
	IDs       []int64  `json:"ids"`
	Offsets   [][2]int `json:"offsets"`
	tokenizer *tokenizer.Tokenizer
}

type tokenized []tokens

func (all tokenized) text(w io.Writer) {
	for i, t := range all {
		if i > 0 {
			fmt.Fprintln(w)
		}
		for j, id := range t.IDs {
			token, _ := t.tokenizer.Token(id) // A file may pad with an id that has no token.
			fmt.Fprintf(w, "%d\t%d:%d\t%q\n", id, t.Offsets[j][0], t.Offsets[j][1], token)
		}
	}
}
