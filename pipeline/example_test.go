package pipeline_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft/pipeline"
)

func ExampleEmbedder() {
	ctx := context.Background()
	model, err := pipeline.OpenEmbedder(ctx, "hf:Xenova/all-MiniLM-L6-v2")
	if err != nil {
		log.Fatal(err)
	}
	vectors, err := model.Embed(ctx, []string{"A cat sleeps.", "The kitten naps.", "Rates fell again."})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", vectors.MatMul(vectors.Transpose()))
}

func ExampleGenerator() {
	ctx := context.Background()
	model, err := pipeline.OpenGenerator(ctx, "./SmolLM2-135M-Instruct")
	if err != nil {
		log.Fatal(err)
	}
	chat := []pipeline.Message{{Role: "user", Content: "Why is the sky blue?"}}
	for piece, err := range model.Generate(ctx, chat, pipeline.MaxTokens(100)) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(piece)
	}
}
