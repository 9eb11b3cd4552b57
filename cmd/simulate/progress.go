package main

import (
	"context"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tidepool/tidepool/internal/progress"
)

const (
	progressDelay   = 500 * time.Millisecond // quicker work needs no bar
	progressRefresh = 100 * time.Millisecond
)

// A progressBar shows how far slow work has come, if standard error is a terminal.
// Until it is told a total, it shows a spinner.
type progressBar struct {
	done, total   atomic.Int64
	stop, stopped chan struct{}
}

// newProgress starts showing progress under a label. Close it before printing anything else.
func newProgress(cmd *cobra.Command, label string) *progressBar {
	if f, ok := cmd.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		return startProgress(f, label)
	}
	return &progressBar{}
}

func startProgress(w io.Writer, label string) *progressBar {
	p := &progressBar{stop: make(chan struct{}), stopped: make(chan struct{})}
	go p.draw(w, label)
	return p
}

// update is cheap, and safe from any goroutine. A total of zero or less is unknown.
func (p *progressBar) update(done, total int64) {
	p.done.Store(done)
	p.total.Store(total)
}

// attach returns a context whose work updates p.
func (p *progressBar) attach(ctx context.Context) context.Context {
	return progress.With(ctx, p.update)
}

// close erases the bar. It may be called again.
func (p *progressBar) close() {
	if p.stop != nil {
		close(p.stop)
		<-p.stopped
		p.stop = nil
	}
}

// draw ignores the bar's errors: a terminal that cannot show progress is no reason to stop the work.
func (p *progressBar) draw(w io.Writer, label string) {
	defer close(p.stopped)
	var bar *progressbar.ProgressBar
	var barTotal int64
	erase := func() {
		if bar != nil {
			_ = bar.Clear()
		}
	}
	defer erase()
	for pause := progressDelay; ; pause = progressRefresh {
		select {
		case <-p.stop:
			return
		case <-time.After(pause):
		}
		done, total := p.done.Load(), p.total.Load()
		if done >= total { // unknown, or counted out while the work goes on
			done, total = 0, -1
		}
		if total != barTotal {
			erase()
			barTotal = total
			bar = progressbar.NewOptions64(total,
				progressbar.OptionSetWriter(w),
				progressbar.OptionSetDescription(label),
				progressbar.OptionSetPredictTime(false),
				progressbar.OptionSetSpinnerChangeInterval(0))
		}
		_ = bar.Set64(done)
		_ = bar.RenderBlank()
	}
}
