package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline"
	"github.com/weft/weft/tensorio"
)

func newEmbed(s *shared) *cobra.Command {
	var flags textFlags
	var prompt string
	cmd := flags.add(withAction(&cobra.Command{
		Use:   "embed MODEL [TEXT...]",
		Short: "Make a vector of each text",
		Long: `Make a vector of each text: float32[texts, width]. It is pooled as the folder says, or else
is the mean of the tokens' vectors, scaled to length 1.

` + modelHelp,
		Example: `  weft embed hf:Xenova/all-MiniLM-L6-v2 'A cat sleeps.' 'Rates fell again.'
  weft embed ./model --input articles.csv:title -o titles.npy`,
	}, 1, -1, func(ctx context.Context, args []string) error {
		if _, err := s.tensorOutput(); err != nil {
			return err
		}
		texts, err := flags.texts(args[1:])
		if err != nil {
			return err
		}
		model, err := pipeline.OpenEmbedder(ctx, args[0], s.pipelineOptions(flags.maxLength)...)
		if err != nil {
			return err
		}
		vectors, err := model.Embed(ctx, texts, pipeline.Prompt(prompt))
		if err != nil {
			return err
		}
		return s.writeTensors(weft.Values{tensorio.Unnamed: vectors}, []string{tensorio.Unnamed})
	}))
	cmd.Flags().StringVar(&prompt, "prompt", "",
		"put the folder's prompt of this `NAME`, such as query, before each text")
	return cmd
}
