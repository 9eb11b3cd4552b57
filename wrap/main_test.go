package wrap_test

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/gauge"
	"github.com/tidepool/tidepool/wrap"
)

func TestMain(m *testing.M) {
	slog.SetLogLoggerLevel(slog.LevelError) // many tests make trouble on purpose
	goleak.VerifyTestMain(m)
}

// exactly is a configuration whose limit is n, whatever happens.
func exactly(n int) controller.Config { return controller.Config{Max: n, NoCeiling: true} }

func observing(n int) controller.Config {
	cfg := exactly(n)
	cfg.ObserveOnly = true
	return cfg
}

// pass lets virtual time pass, and everything that it set off settle.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

const tick = 100 * time.Millisecond

// together runs fn on n goroutines, and returns a function that waits for them and counts their errors.
func together(n int, fn func() error) (wait func() (failed int)) {
	var group sync.WaitGroup
	var failures atomic.Int64
	for range n {
		group.Go(func() {
			if fn() != nil {
				failures.Add(1)
			}
		})
	}
	return func() int {
		group.Wait()
		return int(failures.Load())
	}
}

func newGate(tb testing.TB, cfg controller.Config, opts ...wrap.Option) *wrap.Gate {
	tb.Helper()
	g, err := wrap.NewGate(cfg, opts...)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, g.Close(context.Background())) })
	return g
}

// occupy makes n calls that each take d.
func occupy(g *wrap.Gate, running *gauge.Gauge, n int, d time.Duration) (wait func() (failed int)) {
	defer synctest.Wait()
	return together(n, func() error {
		return g.Do(context.Background(), func() error { running.Work(d); return nil })
	})
}

func succeed() error { return nil }
