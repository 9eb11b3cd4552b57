// Package scenarios_test checks what live pools log. It is a package apart, so that
// a program that imports only pool does not get the modules of wrap in its go.sum.
package scenarios_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/wrap"
)

// A log keeps the lines at Info and above.
type log struct {
	mu    sync.Mutex
	lines []string
	times []time.Time
}

func (l *log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines, l.times = append(l.lines, string(line)), append(l.times, time.Now())
	return len(line), nil
}

func (l *log) with(text string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.lines), func(line string) bool { return !strings.Contains(line, text) })
}

// one returns the only line that has text.
func (l *log) one(t *testing.T, text string) string {
	t.Helper()
	require.Len(t, l.with(text), 1, "%q in %v", text, l.with(""))
	return l.with(text)[0]
}

func logged(cfg controller.Config) (controller.Config, *log) {
	l := new(log)
	cfg.Name, cfg.Logger = "p", slog.New(slog.NewTextHandler(l, nil))
	return cfg, l
}

func newGate(t *testing.T, cfg controller.Config, opts ...wrap.Option) (*wrap.Gate, *log) {
	t.Helper()
	cfg, l := logged(cfg)
	gate, err := wrap.NewGate(cfg, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = gate.Close(context.Background()) })
	return gate, l
}

// call has so many callers repeat do until span has passed.
func call(callers int, span time.Duration, do func()) {
	end := time.Now().Add(span)
	var group sync.WaitGroup
	for i := range callers {
		group.Go(func() {
			for time.Sleep(time.Duration(i+1) * 7 * time.Millisecond); time.Now().Before(end); {
				do()
			}
		})
	}
	group.Wait()
}

func sleep(d time.Duration) func() error {
	return func() error { time.Sleep(d); return nil }
}

// crowded returns a task that takes 200 ms, and far longer if more than four run at once.
func crowded() func() error {
	var running atomic.Int64
	return func() error {
		excess := max(1, float64(running.Add(1))/4)
		defer running.Add(-1)
		time.Sleep(time.Duration(excess * (1 + excess) * float64(100*time.Millisecond)))
		return nil
	}
}
