package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/weft/weft/internal/base/memory"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func newBar(total int64, opts ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append(opts, progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetWidth(20), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish())...)
}

// downloads shows progress on standard error: a bar on a terminal, and elsewhere one line for each file.
type downloads struct {
	mu   sync.Mutex
	bars map[string]*progressbar.ProgressBar // A file has nil where there is no terminal.
}

func (d *downloads) show(file string, done, total int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	bar, begun := d.bars[file]
	switch {
	case begun:
	case isTerminal(os.Stderr) && total > 0:
		bar = newBar(total, progressbar.OptionSetDescription(printable(file)),
			progressbar.OptionShowBytes(true), progressbar.OptionShowCount())
	case total < 0:
		fmt.Fprintf(os.Stderr, "downloading %s\n", printable(file))
	default:
		fmt.Fprintf(os.Stderr, "downloading %s (%s)\n", printable(file), memory.Format(total))
	}
	d.bars[file] = bar
	if bar != nil {
		_ = bar.Set64(done) // The download does not depend on the bar.
	}
}

// rowBar shows the rows that have been written, and the share of the work that they are.
type rowBar struct {
	bar  *progressbar.ProgressBar // It is nil where there is no terminal, or the rows go there too.
	rows int64
}

const rowBarSteps = 1000

func newRowBar(toFile bool) *rowBar {
	if !isTerminal(os.Stderr) || !toFile && isTerminal(os.Stdout) {
		return new(rowBar)
	}
	return &rowBar{bar: newBar(rowBarSteps)}
}

func (b *rowBar) add(rows int, share float64) {
	b.rows += int64(rows)
	if b.bar != nil {
		b.bar.Describe(fmt.Sprint(b.rows, " rows"))
		_ = b.bar.Set(min(int(share*rowBarSteps), rowBarSteps-1)) // The job does not depend on the bar.
	}
}

func (b *rowBar) end() {
	if b.bar != nil {
		_ = b.bar.Finish()
	}
}
