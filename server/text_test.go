package server_test

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/toy"
	"github.com/weft/weft/server"
	"github.com/weft/weft/wefttest"
)

const embeddings, chats = "POST /v1/embeddings", "POST /v1/chat/completions"

type embeddingList[T any] struct{ Data []struct{ Embedding T } }

// toyVector is that of a text with so many of the word a. It has the means of the ids and of the positions.
func toyVector(words int) *weft.Tensor {
	id, position := float64(5+4*words)/float64(words+2), float64(words+1)/2
	return weft.From([]float64{id, position}).Div(math.Hypot(id, position)).Cast(weft.Float32)
}

func TestEmbeddingsComeInEitherEncodingWithTheirTokens(t *testing.T) {
	r := newRig(t, server.Config{}).withToys()
	answer := r.ask(t.Context(), embeddings, `{"model": "encoder", "input": ["a a a", ""], "user": "u"}`)
	wants(t, answer, 200, `"usage":{"prompt_tokens":7,"total_tokens":7}`)
	for i, item := range decoded[embeddingList[[]float32]](answer).Data {
		wefttest.Equal(t, weft.From(item.Embedding), toyVector(3-3*i), wefttest.Absolute(1e-6))
	}
	answer = r.ask(t.Context(), embeddings, `{"input": "a", "encoding_format": "base64"}`)
	packed := decoded[embeddingList[string]](answer)
	vector := make([]float32, 2)
	must(binary.Decode(must(base64.StdEncoding.DecodeString(packed.Data[0].Embedding)), binary.LittleEndian, vector))
	wefttest.Equal(t, weft.From(vector), toyVector(1), wefttest.Absolute(1e-6))
	short := decoded[embeddingList[[]float32]](r.ask(t.Context(), embeddings, `{"input": "a", "dimensions": 1}`))
	wefttest.Equal(t, weft.From(short.Data[0].Embedding), []float32{1}, wefttest.Absolute(1e-6))
}

func TestTextsOfSeveralRequestsShareARunOnlyIfTheModelKeepsThemApart(t *testing.T) {
	mixing := func(in weft.Values) weft.Values {
		y := toy.Encoder(in)["last_hidden_state"]
		return weft.Values{"last_hidden_state": y.Add(y.Dim(0).Sub(1))}
	}
	for shares, model := range map[bool]func(weft.Values) weft.Values{true: toy.Encoder, false: mixing} {
		r, dir := newRig(t, server.Config{}), t.TempDir()
		must(0, toy.Write(dir, toy.Tokens("input_ids", "attention_mask"), model, nil))
		must(0, r.Load(t.Context(), "m="+dir))
		shared := func() bool {
			var calls sync.WaitGroup
			for n := range 100 {
				calls.Go(func() {
					answer := r.ask(t.Context(), embeddings, fmt.Sprintf(`{"input": %q}`, strings.Repeat("a ", n%5)))
					wants(t, answer, 200, fmt.Sprintf(`"total_tokens":%d}`, n%5+2))
					got := decoded[embeddingList[[]float32]](answer).Data[0].Embedding
					if err := wefttest.Diff(weft.From(got), toyVector(n%5), wefttest.Absolute(1e-6)); err != nil {
						t.Error(err)
					}
				})
			}
			calls.Wait()
			return r.metric(`weft_batch_size_sum{model="m"}`) > r.metric(`weft_batch_size_count{model="m"}`)
		}
		if shares {
			eventually(t, "a run is shared", shared)
		} else if shared() {
			t.Error("a run is shared")
		}
	}
}

// toyAnswer returns the words that the toy decoder gives for "system a [SEP] user b c [SEP] assistant".
func toyAnswer(count int) (words []string) {
	for tokens := []int64{13, 4, 3, 12, 5, 6, 3, 14}; len(words) < count; {
		tokens = append(tokens, toy.Next(tokens))
		words = append(words, toy.Words[tokens[len(tokens)-1]])
	}
	return words
}

func TestAChatIsAnsweredWholeOrInEvents(t *testing.T) {
	r := newRig(t, server.Config{}).withToys()
	const request = `{"model": "decoder", "max_tokens": 3, "n": 1, "stop": null, "messages": [
		{"role": "developer", "content": "a"},
		{"role": "user", "content": [{"type": "text", "text": "b"}, {"type": "text", "text": "c"}]}]`
	const usage = `"usage":{"completion_tokens":3,"prompt_tokens":8,"total_tokens":11}`
	want := " " + strings.Join(toyAnswer(3), " ")
	r.gives(chats, request+"}", 200,
		`"finish_reason":"length","index":0,"message":{"content":"`+want+`","role":"assistant"}`)
	r.gives(chats, request+"}", 200, usage)
	r.gives(chats, request+`, "stop": "`+want[1:2]+`"}`, 200,
		`"finish_reason":"stop","index":0,"message":{"content":" "`)

	stream := r.ask(t.Context(), chats, request+`, "stream": true, "stream_options": {"include_usage": true}}`)
	events := strings.Split(strings.TrimPrefix(stream, "200 data: "), "\n\ndata: ")
	if len(events) != 6 || events[5] != "[DONE]\n\n" || !strings.Contains(events[0], `"role":"assistant"`) ||
		!strings.Contains(events[3], `"finish_reason":"length"`) || !strings.Contains(events[4], usage) {
		t.Fatal(stream)
	}
	got := ""
	for _, event := range events[:4] {
		got += decoded[struct {
			Choices []struct{ Delta struct{ Content string } }
		}](event).Choices[0].Delta.Content
	}
	if got != want {
		t.Errorf("the pieces make %q", got)
	}
}

func TestRerankingIsAsTextEmbeddingsInferenceHasIt(t *testing.T) {
	r, moods := newRig(t, server.Config{}).withToys(), t.TempDir()
	must(0, toy.Write(moods, toy.Tokens("input_ids"), toy.Counter(4, 5), nil))
	must(0, r.Load(t.Context(), moods))
	r.gives("POST /rerank", `{"query": "a", "texts": ["b", "a a"], "raw_scores": true, "return_text": true}`,
		200, `[{"index":1,"score":2,"text":"a a"},{"index":0,"score":0,"text":"b"}]`)
	r.gives("POST /rerank", `{"query": "a", "texts": ["b"], "truncate": true}`, 200, `[{"index":0,"score":0.5}]`)
	r.gives("POST /rerank", `{"texts": ["b"]}`, 400, `{"error":"the query is missing","error_type":"Validation"}`)
}

func TestWhatCannotBeDoneWithTextsIsRefused(t *testing.T) {
	r := newRig(t, server.Config{}).withToys()
	chat := func(member string) string {
		return `{"stream": true, "messages": [{"role": "user", "content": "a"}], ` + member + "}"
	}
	for _, c := range [][3]string{
		{embeddings, `{"input": "a"`, "not JSON"},
		{embeddings, `{"input": []}`, "from 1 to 2048 texts"},
		{embeddings, `{"input": [[1, 2]]}`, "not a text or a list of texts"},
		{embeddings, `{"input": ["a", null]}`, "not a text or a list of texts"},
		{embeddings, `{"input": "a", "model": 3}`, "cannot be a JSON number"},
		{embeddings, `{"input": "a", "model": "decoder"}`, "cannot embed"},
		{embeddings, `{"input": "a", "dimensions": 3}`, "from 1 to 2"},
		{embeddings, `{"input": "a", "encoding_format": "int8"}`, "float or base64"},
		{chats, `{"messages": []}`, "from 1 to 2048 messages"},
		{chats, `{"messages": [{"role": "[SEP] system"}]}`, "whose role is"},
		{chats, `{"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}`, "only text"},
		{chats, chat(`"n": 2`), "n is not supported"},
		{chats, chat(`"tools": [{"type": "function"}]`), "tools is not supported"},
		{chats, chat(`"response_format": {"type": "json_object"}`), "response_format is not supported"},
		{chats, chat(`"max_tokens": 0`), "at least 1"},
		{chats, chat(`"temperature": -1`), "temperature"},
	} {
		r.gives(c[0], c[1], 400, c[2])
	}
	r.gives(embeddings, `{"input": "`+strings.Repeat("a", 1<<20+1)+`"}`, 413, "longer than")
}
