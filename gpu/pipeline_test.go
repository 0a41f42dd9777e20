//go:build (linux || darwin || windows) && (amd64 || arm64) && !android && !ios

package gpu_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/toy"
	"github.com/weft/weft/pipeline"
	"github.com/weft/weft/wefttest"
)

func TestPipelinesBringTheirResultsBackFromTheDevice(t *testing.T) {
	on, encoder, decoder := pipeline.Compile(weft.On(open(t, deviceName))), t.TempDir(), t.TempDir()
	lastToken := toy.Files{"1_Pooling/config.json": `{"pooling_mode": "lasttoken"}`}
	written := errors.Join(toy.Write(encoder, toy.Tokens("input_ids", "attention_mask"), toy.Encoder, lastToken),
		toy.Write(decoder, toy.DecoderInputs(), toy.Decoder, nil))
	e, noEmbedder := pipeline.OpenEmbedder(t.Context(), encoder, on)
	g, noGenerator := pipeline.OpenGenerator(t.Context(), decoder, on)
	if err := errors.Join(written, noEmbedder, noGenerator); err != nil {
		t.Fatal(err)
	}

	vectors, err := e.Embed(t.Context(), []string{"a b c"})
	if err != nil {
		t.Fatal(err)
	}
	wefttest.Equal(t, vectors, [][]float32{{0.6, 0.8}}, wefttest.Relative(1e-6))

	want := []int64{2, 4, 3}
	want = append(want, toy.Next(want))
	want = append(want, toy.Next(want))
	for range 2 { // The second call goes on from the cache of the first.
		var report pipeline.Report
		for _, failure := range g.Continue(t.Context(), "a", pipeline.MaxTokens(2), pipeline.Record(&report)) {
			err = failure
		}
		if err != nil || !slices.Equal(report.IDs, want[3:]) {
			t.Errorf("got %v and the error %v, want %v", report.IDs, err, want[3:])
		}
	}
}
