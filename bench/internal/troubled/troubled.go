// Package troubled runs live pools, some healthy and some in trouble, for the tests of alerts and of the debug page.
// It is meant for virtual time.
package troubled

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/pool"
	"github.com/tidepool/tidepool/wrap"
)

// A Source is any pool or wrapper.
type Source interface {
	Stats() pool.Stats
	Close(context.Context) error
}

type service struct {
	t           *testing.T
	from, until time.Time
	loads       sync.WaitGroup
	sources     []Source
}

// Start runs the pools until the test ends. Their troubles begin after calm, and last for rough.
//
// The pools "healthy", "slow-tasks" and "idle" have none. The others are "contended", "full", "flooded", "unreachable", "hung", "timeouts" and "tenants".
func Start(t *testing.T, calm, rough time.Duration) []Source {
	t.Helper()
	s := &service{t: t, from: time.Now().Add(calm), until: time.Now().Add(calm + rough)}
	t.Cleanup(func() {
		s.loads.Wait()
		for _, source := range s.sources {
			require.NoError(t, source.Close(context.Background()))
		}
	})
	wave := func() float64 { return 20 + 10*math.Sin(time.Since(s.from).Seconds()/20) }
	s.gate("healthy", 64, wave, lasts(200*time.Millisecond))
	s.gate("slow-tasks", 64, s.rate(0.05, 0.05), lasts(2*time.Minute))
	s.gate("idle", 8, nil, nil)
	s.gate("full", 8, s.rate(2, 7), lasts(time.Second))
	s.gate("flooded", 4, s.rate(1, 12), lasts(time.Second/2), wrap.WithQueueSize(4))
	s.gate("hung", 8, s.rate(1, 1), func(ctx context.Context) error {
		if s.troubled() {
			return lasts(time.Until(s.until))(ctx)
		}
		return lasts(time.Second)(ctx)
	})
	s.gate("timeouts", 64, s.rate(5, 5), func(ctx context.Context) error {
		if s.troubled() {
			return cmp.Or(lasts(2*time.Second)(ctx), context.DeadlineExceeded)
		}
		return lasts(time.Second / 2)(ctx)
	}, wrap.WithMaxWait(2*time.Second))
	s.gate("contended", 100, s.rate(10, 50), contended(8), wrap.WithMaxWait(2*time.Second))
	s.unreachable()
	s.tenants()
	return s.sources
}

func config(name string, most int) pool.Config {
	return pool.Config{Name: name, Max: most, Logger: slog.New(slog.DiscardHandler)}
}

func (s *service) troubled() bool { return time.Now().After(s.from) && time.Now().Before(s.until) }

func (s *service) rate(calm, rough float64) func() float64 {
	return func() float64 {
		if s.troubled() {
			return rough
		}
		return calm
	}
}

func lasts(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
		return ctx.Err()
	}
}

// contended returns a task of 200 ms, of which fewer get done if more than best run at once.
func contended(best float64) func(context.Context) error {
	var running atomic.Int64
	return func(ctx context.Context) error {
		excess := max(1, float64(running.Add(1))/best)
		defer running.Add(-1)
		return lasts(time.Duration(excess * (3 + excess) * float64(50*time.Millisecond)))(ctx)
	}
}

// load calls do at random times, at so many a second.
func (s *service) load(rate func() float64, do func(context.Context)) {
	ctx, random := s.t.Context(), rand.New(rand.NewPCG(1, uint64(len(s.sources))))
	s.loads.Go(func() {
		for lasts(time.Duration(random.ExpFloat64()/rate()*float64(time.Second)))(ctx) == nil {
			s.loads.Go(func() { do(ctx) })
		}
	})
}

func (s *service) gate(name string, most int, rate func() float64, task func(context.Context) error, opts ...wrap.Option) {
	gate, err := wrap.NewGate(config(name, most), opts...)
	require.NoError(s.t, err)
	if s.sources = append(s.sources, gate); rate != nil {
		s.load(rate, func(ctx context.Context) { _ = gate.Do(ctx, func() error { return task(ctx) }) })
	}
}

func (s *service) unreachable() {
	cfg := config("unreachable", 16)
	cfg.Min, cfg.TargetWait = 4, time.Second
	p, err := pool.NewResourcePool(cfg, func(ctx context.Context) (int, error) {
		if s.troubled() {
			return 0, errors.New("dial tcp: connection refused")
		}
		return 0, lasts(300 * time.Millisecond)(ctx)
	}, func(int) error { return nil })
	require.NoError(s.t, err)
	s.sources = append(s.sources, p)
	s.load(s.rate(5, 5), func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		_ = p.Use(ctx, func(ctx context.Context, _ int) error {
			if s.troubled() {
				return pool.ErrBroken
			}
			return lasts(400 * time.Millisecond)(ctx)
		})
	})
}

// tenants has one key whose downstream slows down above five at once.
func (s *service) tenants() {
	gate, err := wrap.NewKeyedGate(config("tenants", 200), wrap.WithMaxWait(time.Second))
	require.NoError(s.t, err)
	s.sources = append(s.sources, gate)
	var calls atomic.Int64
	crowded := contended(5)
	s.load(s.rate(8, 8), func(ctx context.Context) {
		_ = gate.Do(ctx, fmt.Sprint("tenant-", calls.Add(1)%7), func() error { return lasts(time.Second)(ctx) })
	})
	s.load(s.rate(2, 35), func(ctx context.Context) {
		_ = gate.Do(ctx, "greedy", func() error { return crowded(ctx) })
	})
}
