package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weft/weft/internal/format"
	"github.com/weft/weft/pipeline"
)

type generateFlags struct {
	*pflag.FlagSet
	maxTokens, topK   int
	temperature, topP float64
	seed              uint64
	stops             []string
	system            string
	raw               bool
}

func newGenerate(s *shared) *cobra.Command {
	var f generateFlags
	cmd := withAction(&cobra.Command{
		Use:   "generate MODEL PROMPT",
		Short: "Answer or continue a prompt with a language model",
		Long: `Answer a prompt with a language model, and print the text as it comes. A model without a chat
template continues the prompt instead. A PROMPT of - is standard input.

The model takes its likeliest token each time, unless its folder asks for sampling, or
--temperature, --top-k or --top-p does.

` + modelHelp,
		Example: `  weft generate ./SmolLM2 'Why is the sky blue?' --max-tokens 100
  weft generate ./gpt2 'Once upon a time' --temperature 0.8 --seed 1 --stop .`,
	}, 2, 2, func(ctx context.Context, args []string) error {
		prompt, err := readPrompt(args[1])
		if err = cmp.Or(err, s.checkReportOutput()); err != nil {
			return err
		}
		if f.Changed("max-tokens") && f.maxTokens < 1 {
			return errors.New("--max-tokens must be at least 1")
		}
		model, err := pipeline.OpenGenerator(ctx, args[0], s.pipelineOptions(0)...)
		if err != nil {
			return err
		}
		var report pipeline.Report
		pieces, err := f.start(ctx, model, prompt, append(f.options(), pipeline.Record(&report)))
		if err == nil {
			err = s.writeGenerated(pieces, &report)
		}
		if err == nil && report.Truncated && len(report.IDs) != f.maxTokens {
			fmt.Fprintf(os.Stderr, "weft: the text is cut short at the limit of %d tokens\n", len(report.IDs))
		}
		return err
	})
	f.FlagSet = cmd.Flags()
	f.IntVar(&f.maxTokens, "max-tokens", 0, "generate at most `N` tokens (default: the folder's limit, or 1024)")
	f.Float64Var(&f.temperature, "temperature", 0, "sample at the temperature `T`; 0 takes the likeliest token")
	f.IntVar(&f.topK, "top-k", 0,
		"sample from the `K` likeliest tokens, or with 0 from all (default: the folder's, or 50)")
	f.Float64Var(&f.topP, "top-p", 0, "sample from the fewest tokens whose probabilities add up to `P`")
	f.Uint64Var(&f.seed, "seed", 0, "sample the same way for the same `NUMBER`")
	f.StringArrayVar(&f.stops, "stop", nil, "end just before this `TEXT`; may be repeated")
	f.StringVar(&f.system, "system", "", "begin the chat with this `TEXT` as the system's message")
	f.BoolVar(&f.raw, "raw", false, "continue the prompt as it is, without the chat template")
	return cmd
}

func readPrompt(arg string) (prompt string, err error) {
	if arg != standard {
		return arg, nil
	}
	err = withContent(arg, func(r *io.SectionReader) error {
		text, err := format.ReadText(r)
		prompt = strings.TrimRight(string(text), "\r\n")
		return err
	})
	return prompt, err
}

// options has those that were given, so that the folder's defaults apply to the rest.
func (f generateFlags) options() []pipeline.GenerateOption {
	opts := []pipeline.GenerateOption{pipeline.MaxTokens(f.maxTokens), pipeline.Stop(f.stops...)}
	for name, opt := range map[string]pipeline.GenerateOption{
		"temperature": pipeline.Temperature(f.temperature), "top-k": pipeline.TopK(f.topK),
		"top-p": pipeline.TopP(f.topP), "seed": pipeline.Seed(f.seed),
	} {
		if f.Changed(name) {
			opts = append(opts, opt)
		}
	}
	return opts
}

func (f generateFlags) start(ctx context.Context, model *pipeline.Generator, prompt string,
	opts []pipeline.GenerateOption) (iter.Seq2[string, error], error) {
	chat := []pipeline.Message{{Role: "system", Content: f.system}, {Role: "user", Content: prompt}}
	switch chats, hasSystem := model.Chats() && !f.raw, f.Changed("system"); {
	case chats && hasSystem:
		return model.Generate(ctx, chat, opts...), nil
	case chats:
		return model.Generate(ctx, chat[1:], opts...), nil
	case !hasSystem:
		return model.Continue(ctx, prompt, opts...), nil
	case f.raw:
		return nil, errors.New("--system needs the chat template, which --raw skips")
	default:
		return nil, errors.New("--system needs a chat template, and the model has none")
	}
}

type generated struct {
	Text         string        `json:"text"`
	IDs          []int64       `json:"ids"`
	PromptTime   time.Duration `json:"prompt_ns"`
	GenerateTime time.Duration `json:"generate_ns"`
}

// writeGenerated prints each piece as it comes, unless the flags ask for a file or for JSON.
func (s *shared) writeGenerated(pieces iter.Seq2[string, error], report *pipeline.Report) error {
	asJSON := s.reportsJSON()
	streaming, onTerminal := !asJSON && !s.toFile(), isTerminal(os.Stdout)
	var text strings.Builder
	for piece, err := range pieces {
		if err != nil {
			return err
		}
		text.WriteString(piece)
		if onTerminal {
			piece = printable(piece)
		}
		if streaming {
			if _, err := fmt.Print(piece); err != nil {
				return err
			}
		}
	}
	if streaming {
		_, err := fmt.Println()
		return err
	}
	return s.toOutput(func(w io.Writer) error {
		if asJSON {
			return writeJSON(w, generated{text.String(), report.IDs, report.PromptTime, report.GenerateTime})
		}
		_, err := fmt.Fprintln(w, text.String())
		return err
	})
}
