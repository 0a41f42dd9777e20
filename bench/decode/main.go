// Decode times a decoder in a plain loop, where each present is fed back as the past.
//
//	decode MODEL CONTEXT TOKENS LOGITS
//
// It reads a prompt of CONTEXT tokens and then TOKENS more, one at a time, and saves the last
// logits as the file LOGITS. It prints, as JSON, the nanoseconds of the prompt and of a token,
// and the bytes that the program holds between runs.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/spy"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/tensorio"
)

// The prompt is read several times, and the first tokens, which plan, are not timed.
const readings, warmTokens = 3, 8

// decoder feeds a model a fixed text, and keeps its cache.
type decoder struct {
	program   *weft.Program
	positions bool // The model takes them as an input.
	past      weft.Values
	length    int
	logits    *weft.Tensor
}

func newDecoder(g *weft.Graph, program *weft.Program) *decoder {
	d := &decoder{program: program, past: weft.Values{}}
	for _, port := range g.Inputs() {
		d.positions = d.positions || port.Name == "position_ids"
		if dims := port.Type.Shape(); strings.HasPrefix(port.Name, "past_key_values") {
			d.past[port.Name] = weft.Zeros(weft.Float32, 1, dims[1], 0, dims[3])
		}
	}
	return d
}

// read runs the next tokens, and returns the time that it took.
func (d *decoder) read(count int) time.Duration {
	began, in := time.Now(), maps.Clone(d.past)
	positions := weft.Arange(d.length, d.length+count, 1).Reshape(1, count)
	d.length += count
	in["input_ids"], in["attention_mask"] = positions.Mul(7).Remainder(50), weft.Ones(weft.Int64, 1, d.length)
	if d.positions {
		in["position_ids"] = positions
	}
	out := must(d.program.Run(context.Background(), in))
	for name := range d.past {
		d.past[name] = out[strings.Replace(name, "past_key_values", "present", 1)]
	}
	d.logits = out["logits"].Slice(weft.At(0), weft.At(-1)).Clone()
	return time.Since(began)
}

func main() {
	if len(os.Args) != 5 {
		check(errors.New("usage: decode MODEL CONTEXT TOKENS LOGITS"))
	}
	g, prompt, tokens := must(onnx.Load(os.Args[1])), must(strconv.Atoi(os.Args[2])), must(strconv.Atoi(os.Args[3]))
	program := must(g.Compile(context.Background()))
	var d *decoder
	var prompts []time.Duration
	for range readings {
		d = newDecoder(g, program)
		prompts = append(prompts, d.read(prompt))
	}
	for range warmTokens {
		d.read(1)
	}
	var all time.Duration
	for range tokens {
		all += d.read(1)
	}
	check(tensorio.Save(os.Args[4], weft.Values{"logits": d.logits}))
	check(json.NewEncoder(os.Stdout).Encode(map[string]int64{
		"prompt_ns": int64(slices.Min(prompts)), "token_ns": int64(all) / int64(tokens),
		"held_bytes": int64(spy.LiveBytes(g, program)),
	}))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](result T, err error) T {
	check(err)
	return result
}
