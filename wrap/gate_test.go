package wrap_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/gauge"
	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/record"
	"github.com/tidepool/tidepool/wrap"
)

func TestGateKeepsItsLimitAndItsCountsWhateverHappens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			limit, running := 3, new(gauge.Gauge)
			g, err := wrap.NewGate(exactly(limit))
			require.NoError(t, err)
			millis := rapid.Map(rapid.IntRange(0, 5), func(n int) time.Duration { return time.Duration(n) * time.Millisecond })
			calls := 0
			for range 40 {
				before := running.Now()
				if rapid.IntRange(0, 4).Draw(t, "action") == 0 {
					limit = rapid.IntRange(1, 6).Draw(t, "limit")
					require.NoError(t, g.SetBounds(0, limit))
				}
				work, patience := 3*millis.Draw(t, "work"), 1+millis.Draw(t, "patience")
				calls++
				together(1, func() error {
					ctx, cancel := context.WithTimeout(context.Background(), patience)
					defer cancel()
					return g.Do(ctx, func() error { running.Work(work); return nil })
				})
				pass(millis.Draw(t, "gap") / 2)
				assert.LessOrEqual(t, running.Now(), max(limit, before))
				if g.Stats().Queued > 0 {
					assert.GreaterOrEqual(t, running.Now(), limit, "a call waits beside a free slot")
				}
			}
			require.NoError(t, g.Close(context.Background()))
			s := g.Stats()
			assert.EqualValues(t, running.Total(), s.Completed)
			assert.EqualValues(t, calls, s.Completed+s.Rejected)
		})
	})
}

func TestEveryEndOfACallFreesItsSlotAndIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, bad := newGate(t, exactly(1)), errors.New("bad input")
		require.ErrorIs(t, g.Do(t.Context(), func() error { return bad }), bad)
		require.Error(t, g.Do(t.Context(), func() error { return fmt.Errorf("429: %w", controller.ErrOverload) }))
		assert.PanicsWithValue(t, "boom", func() { _ = g.Do(t.Context(), func() error { panic("boom") }) })
		together(1, func() error { return g.Do(t.Context(), func() error { runtime.Goexit(); return nil }) })()
		require.NoError(t, g.Do(t.Context(), succeed))
		pass(tick)
		s := g.Stats()
		assert.Equal(t, []uint64{5, 4, 1}, []uint64{s.Completed, s.Failed, s.Overloaded})
	})
}

func TestQueueSizeAndMaxWaitRefuseCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, running := newGate(t, exactly(1), wrap.WithQueueSize(2), wrap.WithMaxWait(time.Second)), new(gauge.Gauge)
		wait := occupy(g, running, 3, 2*time.Second)
		require.ErrorIs(t, g.Do(t.Context(), succeed), wrap.ErrQueueFull)
		pass(time.Second)
		assert.Zero(t, g.Stats().Queued)
		assert.Equal(t, 2, wait())
	})
}

func TestStallShowsWithinAnInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t, exactly(4))
		occupy(g, new(gauge.Gauge), 20, 2*time.Second)
		pass(tick)
		assert.True(t, g.Stats().Stalled)
	})
}

// Replicas follow the sum of Wanted over Max, so more than Max asks for one.
func TestOnlyAGateHeldByMaxWantsMoreThanMax(t *testing.T) {
	const most = 64
	mostWanted := func(duration func(running int) time.Duration) (wanted int) {
		synctest.Test(t, func(t *testing.T) {
			g, running, end := newGate(t, controller.Config{Max: most}), new(gauge.Gauge), time.Now().Add(40*time.Second)
			wait := together(200, func() (err error) {
				for err == nil && time.Now().Before(end) {
					err = g.Do(t.Context(), func() error { running.Work(duration(running.Now())); return nil })
				}
				return err
			})
			for pass(30 * time.Second); time.Now().Before(end); pass(tick) {
				wanted = max(wanted, g.Stats().Wanted)
			}
			assert.Zero(t, wait())
		})
		return wanted
	}
	assert.Greater(t, mostWanted(func(int) time.Duration { return 50 * time.Millisecond }), most)
	assert.Less(t, mostWanted(func(n int) time.Duration { return time.Duration(100+n*n) * 100 * time.Microsecond }), most)
}

func TestAnHourOfObservingDelaysNothingAndLeavesATraceAndDecisions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var trace bytes.Buffer
		var decisions []controller.Decision
		rec, cfg := record.New(&trace), observing(2)
		cfg.OnDecision = func(d controller.Decision) { decisions = append(decisions, d) }
		g, running, began := newGate(t, cfg, wrap.WithRecorder(rec)), new(gauge.Gauge), time.Now()
		for range 60 {
			occupy(g, running, 10, time.Minute)()
		}
		assert.Equal(t, time.Hour, time.Since(began))
		require.NoError(t, g.Close(t.Context()))
		require.NoError(t, rec.Close())
		assert.Equal(t, 600, strings.Count(trace.String(), ",60,0,ok,"))
		require.NotEmpty(t, decisions)
		assert.True(t, decisions[0].Observed)
	})
}

func TestObservingCanBeSwitchedOffAndOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, running := newGate(t, observing(2)), new(gauge.Gauge)
		require.NoError(t, g.SetObserveOnly(false))
		occupy(g, running, 10, time.Second)
		assert.Equal(t, 2, running.Now())
		require.NoError(t, g.SetObserveOnly(true))
		pass(tick)
		assert.Equal(t, 10, running.Now())
	})
}

func TestRecordingHasWaitsOutcomesAndRejections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var trace bytes.Buffer
		rec := record.New(&trace)
		g := newGate(t, exactly(1), wrap.WithRecorder(rec))
		occupy(g, new(gauge.Gauge), 1, 3*time.Second)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, g.Do(ctx, succeed), context.DeadlineExceeded)
		require.Error(t, g.Do(t.Context(), func() error { return controller.ErrOverload }))
		require.NoError(t, rec.Close())
		assert.Equal(t, row.Header+"946684800,0,1,rejected,0\n946684800,3,0,ok,1\n946684801,0,2,overload,1\n", trace.String())
	})
}

func TestMisuseIsAnError(t *testing.T) {
	for name, err := range map[string]error{
		"Max":           second(wrap.NewGate(controller.Config{})),
		"WithQueueSize": second(wrap.NewGate(exactly(1), wrap.WithQueueSize(-1))),
		"WithMaxWait":   second(wrap.NewTransport(nil, exactly(1), wrap.WithMaxWait(-1))),
		"Hooks":         second(wrap.NewPool(wrap.Hooks{}, exactly(1))),
		"ants":          second(wrap.Ants(nil, exactly(1))),
		"pond":          second(wrap.Pond(nil, exactly(1))),
		"handler":       second(wrap.NewHandler(nil, exactly(1))),
	} {
		require.ErrorIs(t, err, controller.ErrInvalidConfig)
		require.ErrorContains(t, err, name)
	}
	require.ErrorContains(t, newGate(t, exactly(1)).Do(t.Context(), nil), "nil")
}

func second[T any](_ T, err error) error { return err }

func TestUncontendedCallAllocatesNothing(t *testing.T) {
	g, ctx := newGate(t, exactly(8)), t.Context()
	assert.Zero(t, testing.AllocsPerRun(1000, func() { _ = g.Do(ctx, succeed) }))
}
