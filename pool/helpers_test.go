package pool_test

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/pool"
)

func TestMain(m *testing.M) {
	slog.SetLogLoggerLevel(slog.LevelError) // many tests make trouble on purpose
	goleak.VerifyTestMain(m)
}

// inBubble runs a subtest in virtual time, where a leaked goroutine is a failure.
func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// upTo is the configuration of a pool that runs exactly n tasks at once.
func upTo(n int) controller.Config { return controller.Config{Max: n, NoCeiling: true} }

func newPool(t *testing.T, cfg controller.Config, opts ...pool.Option) *pool.Pool {
	t.Helper()
	p, err := pool.New(cfg, opts...)
	require.NoError(t, err)
	closeAtEnd(t, p)
	return p
}

// closeAtEnd also checks that the pool's books balance.
func closeAtEnd(t *testing.T, p *pool.Pool) {
	t.Helper()
	t.Cleanup(func() {
		assert.NoError(t, p.Close(context.Background()))
		s := p.Stats()
		assert.Equal(t, s.Submitted, s.Completed+s.Rejected)
		assert.Zero(t, s.Workers+s.Starting+s.Busy+s.Queued)
	})
}

// settled returns p's statistics once nothing more can happen without time passing.
func settled(p *pool.Pool) controller.Stats {
	synctest.Wait()
	return p.Stats()
}

// hold submits n tasks that run until release is called or the test ends.
func hold(t *testing.T, p *pool.Pool, n int) (release func()) {
	t.Helper()
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	for range n {
		require.NoError(t, p.Submit(t.Context(), func() { <-released }))
	}
	synctest.Wait()
	return release
}

func within(t *testing.T, d time.Duration) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func nothing() {}

func succeed(context.Context) error { return nil }

func quietPanics() pool.Option { return pool.WithPanicHandler(func(*pool.PanicError) {}) }

func counter(n *atomic.Int64) func() { return func() { n.Add(1) } }
