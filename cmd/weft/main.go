// Weft evaluates tensor expressions, runs, checks, draws and exports ONNX models,
// gives texts, photos and tables to them, and serves them. Run "weft --help" for its commands.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// grace is how long interrupted work has to tidy up. Reading a file or a single
// eager op cannot be cancelled, and is abandoned after it.
const grace = 300 * time.Millisecond

// draining says that a signal is the command's usual end, and that it decides how long that takes.
var draining atomic.Bool

func main() {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		if draining.Load() {
			release() // A second signal ends the process at once.
			return
		}
		time.Sleep(grace)
		exitInterrupted()
	})
	root := newRoot()
	root.SetArgs(shield(root, os.Args[1:]))
	err := root.ExecuteContext(ctx)
	if ctx.Err() != nil && !draining.Load() {
		exitInterrupted()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "weft:", printable(strings.TrimSpace(err.Error())))
		os.Exit(1)
	}
}

func exitInterrupted() {
	fmt.Fprintln(os.Stderr, "weft: interrupted")
	os.Exit(130)
}

func newRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "weft",
		Short: "Evaluate tensor expressions and run ONNX models",
		Example: `  weft eval 'a + b' a=[[1],[2]] b=[10,20,30]
  weft run model.onnx x=input.npy -o outputs.npz
  weft inspect model.onnx -o graph.svg
  weft embed hf:Xenova/all-MiniLM-L6-v2 'A cat sleeps.'`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see \"%s --help\"", err, cmd.CommandPath())
	})
	s := new(shared)
	s.addFlags(root)
	root.AddCommand(newEval(s), newRun(s), newBench(s), newVerify(s), newInspect(s), newExport(s), newNamed(s),
		newTokenize(s), newEmbed(s), newRerank(s), newClassify(s), newGenerate(s), newScore(s), newServe(s),
		newOps(s), newDevices(s), newVersion(s))
	return root
}
