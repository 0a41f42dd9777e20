package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/weft/weft/pipeline"
)

func newRerank(s *shared) *cobra.Command {
	var flags textFlags
	return flags.add(withAction(&cobra.Command{
		Use:   "rerank MODEL QUERY [TEXT...]",
		Short: "Order texts by how well they answer a query",
		Long: `Order texts by how well they answer a query, the best first. Each has its index from 0, and a
score from 0 to 1, which is the sigmoid of the model's logit.

` + modelHelp,
		Example: `  weft rerank ./ms-marco 'Where is Oslo?' 'Oslo is in Norway.' 'Owls hunt at night.'
  weft rerank ./ms-marco 'refund policy' --input passages.json --json`,
	}, 2, -1, func(ctx context.Context, args []string) error {
		texts, err := flags.texts(args[2:])
		if err = cmp.Or(err, s.checkReportOutput()); err != nil {
			return err
		}
		model, err := pipeline.OpenReranker(ctx, args[0], s.pipelineOptions(flags.maxLength)...)
		if err != nil {
			return err
		}
		order, err := model.Rerank(ctx, args[1], texts)
		if err != nil {
			return err
		}
		return s.writeReport(ranking{order, texts})
	}))
}

type ranking struct {
	order []pipeline.Ranked
	texts []string
}

func (r ranking) MarshalJSON() ([]byte, error) { return json.Marshal(r.order) }

func (r ranking) text(w io.Writer) {
	for _, ranked := range r.order {
		fmt.Fprintf(w, "%d\t%.4g\t%s\n", ranked.Index, ranked.Score, excerpt(r.texts[ranked.Index]))
	}
}
