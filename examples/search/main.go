// Search finds the lines of a file that are nearest in meaning to a question. It downloads its model once.
//
//	go run ./examples/search -lines examples/search/help.txt 'I forgot how to get into my account'
//
// With -reranker, a cross-encoder then orders the nearest lines, which is slower and more accurate.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline"
)

// job is what the flags ask for.
type job struct {
	embedder, reranker, lines string
	count                     int
}

type match struct {
	line  string
	score float64
}

// index has a vector of length 1 for each line.
type index struct {
	model   *pipeline.Embedder
	lines   []string
	vectors *weft.Tensor
}

func (x *index) embed(ctx context.Context, texts []string) (*weft.Tensor, error) {
	vectors, err := x.model.Embed(ctx, texts)
	return vectors.Div(vectors.VectorNorm(2, weft.Axes(1), weft.KeepDims())), err
}

// nearest returns the lines whose vectors have the greatest cosine with the question's.
func (x *index) nearest(ctx context.Context, question string, count int) ([]match, error) {
	vector, err := x.embed(ctx, []string{question})
	if err != nil {
		return nil, err
	}
	best, places := x.vectors.MatMul(vector.Squeeze(0)).TopK(min(count, len(x.lines)), 0)
	scores, badScores := weft.ToSlice[float32](best)
	lines, badPlaces := weft.ToSlice[int64](places)
	matches := make([]match, len(lines))
	for i, line := range lines {
		matches[i] = match{x.lines[line], float64(scores[i])}
	}
	return matches, errors.Join(badScores, badPlaces)
}

func rerank(ctx context.Context, name, question string, matches []match) ([]match, error) {
	model, err := pipeline.OpenReranker(ctx, name)
	if err != nil {
		return nil, err
	}
	lines := make([]string, len(matches))
	for i, m := range matches {
		lines[i] = m.line
	}
	ranking, err := model.Rerank(ctx, question, lines)
	for i, r := range ranking {
		matches[i] = match{lines[r.Index], r.Score}
	}
	return matches, err
}

func (j job) run(ctx context.Context, out io.Writer, question string) error {
	text, err := os.ReadFile(j.lines)
	if err != nil {
		return err
	}
	x := index{lines: strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })}
	if x.model, err = pipeline.OpenEmbedder(ctx, j.embedder); err != nil {
		return err
	}
	if x.vectors, err = x.embed(ctx, x.lines); err != nil {
		return err
	}
	matches, err := x.nearest(ctx, question, j.count)
	if err == nil && j.reranker != "" {
		matches, err = rerank(ctx, j.reranker, question, matches)
	}
	if err != nil {
		return err
	}
	for _, m := range matches {
		fmt.Fprintf(out, "%.2f  %s\n", m.score, m.line)
	}
	return nil
}

func main() {
	log.SetFlags(0)
	var j job
	flag.StringVar(&j.embedder, "embedder", "hf:Xenova/all-MiniLM-L6-v2", "the model that makes vectors")
	flag.StringVar(&j.reranker, "reranker", "", "a cross-encoder for the nearest lines")
	flag.StringVar(&j.lines, "lines", "examples/search/help.txt", "the file to search")
	flag.IntVar(&j.count, "n", 3, "how many lines to find")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("usage: search [flags] QUESTION")
	}
	if err := j.run(context.Background(), os.Stdout, strings.Join(flag.Args(), " ")); err != nil {
		log.Fatal(err)
	}
}
