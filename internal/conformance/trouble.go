package conformance

import (
	"context"
	"io"
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidepool/tidepool/controller"
)

// A spell is how the downstream answers a call for a while. No limit would change that.
type spell func(ctx context.Context, luck float64) error

func taking(mean time.Duration) spell {
	return func(ctx context.Context, luck float64) error {
		return sleep(ctx, time.Duration(lognormal(0.5)(luck)*float64(mean)))
	}
}

func refusing(context.Context, float64) error {
	time.Sleep(ms)
	return io.ErrClosedPipe
}

// orHanging makes a share of the calls last until their callers leave.
func (s spell) orHanging(share float64) spell {
	return func(ctx context.Context, luck float64) error {
		if luck < share {
			return sleep(ctx, math.MaxInt64)
		}
		return s(ctx, (luck-share)/(1-share))
	}
}

// RunTroubles checks that how the limit fares through hangs and overloads with deadlines.
// That is the estimator's work, so one subject is enough.
func RunTroubles(t *testing.T, create New) {
	t.Helper()
	usual, quick := taking(short), taking(5*ms)
	for name, spells := range map[string][]spell{
		"refusals, then a hang":     {usual, refusing, usual.orHanging(1), usual},
		"a hang, then slower tasks": {quick, quick.orHanging(1), usual},
		"half of the tasks hang":    {quick, usual.orHanging(0.5), usual},
	} {
		bubble(t, name, create, func(t trial) {
			const slots = 32
			var ours, plain float64
			for _, lasts := range []time.Duration{5 * time.Second, 7 * time.Second, 11 * time.Second} { // so that it ends at different stages of a trial
				ours += successesThrough(spells, lasts, t.subject(controller.Config{Max: slots}).Do)
				plain += successesThrough(spells, lasts, semaphore(slots))
			}
			t.Logf("of a semaphore's successes: %.3f", ours/plain)
			assert.GreaterOrEqual(t, ours/plain, 0.9)
		})
	}
	bubble(t, "an overload that fills the pool before any task is late", create, lateOverload)
}

// successesThrough leaves out the first spell, which is there to learn from.
func successesThrough(spells []spell, lasts time.Duration, do Do) float64 {
	var n atomic.Int64
	arrive(lasts*time.Duration(len(spells)), func(time.Duration) float64 { return 200 }, func(now time.Duration, luck float64) {
		if do.attempt(time.Second, func(ctx context.Context) error { return spells[now/lasts](ctx, luck) }) && now >= lasts {
			n.Add(1)
		}
	})
	return float64(n.Load())
}

// In a late overload the limit is cut in time, but the tasks that are already running go on, and all miss their deadlines.
func lateOverload(t trial) {
	const slots, settled, lasts = 10, 20 * time.Second, 30 * time.Second
	s, d := t.subject(controller.Config{Max: 500}), make(downstream, slots)
	var n atomic.Int64
	arrive(lasts, func(time.Duration) float64 { return 300 }, func(now time.Duration, _ float64) {
		if s.Do.attempt(3*time.Second, func(context.Context) error { return d.heeding(context.Background()) }) && now > settled {
			n.Add(1)
		}
	})
	assert.Greater(t, float64(n.Load()), 0.9*slots*float64((lasts-settled)/short))
}
