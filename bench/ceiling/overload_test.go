package ceiling

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"

	"github.com/tidepool/tidepool/internal/conformance"
	"github.com/tidepool/tidepool/wrap"
)

type task = func(context.Context) error

func gate(t *testing.T) conformance.Do {
	t.Helper()
	g, err := wrap.NewGate(wrap.Config{Max: 500})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, g.Close(context.Background())) })
	return func(ctx context.Context, fn task) error { return g.Do(ctx, func() error { return fn(ctx) }) }
}

// rejecting knows the downstream's capacity, and refuses what is beyond it.
func rejecting(*testing.T) conformance.Do {
	slots := semaphore.NewWeighted(40) // a quarter over, so that the downstream is never idle
	return func(ctx context.Context, fn task) error {
		if !slots.TryAcquire(1) {
			return errors.New("full")
		}
		defer slots.Release(1)
		return fn(ctx)
	}
}

func failsafe(*testing.T) conformance.Do {
	limiter := adaptivelimiter.NewBuilder[struct{}]().WithLimits(1, 500, 20).WithQueueing(2, 3).Build()
	return func(ctx context.Context, fn task) error {
		permit, err := limiter.AcquirePermit(ctx)
		if err != nil {
			return err
		}
		defer permit.Record()
		return fn(ctx)
	}
}

func TestKeepsAsMuchGoodputAsLimitersThatReject(t *testing.T) {
	for _, o := range conformance.Overloads() {
		goodput := func(contender func(*testing.T) conformance.Do) (share float64) {
			synctest.Test(t, func(t *testing.T) { share, _ = o.Run(contender(t), time.Minute) })
			return share
		}
		ours, fixed, adaptive := goodput(gate), goodput(rejecting), goodput(failsafe)
		t.Logf("%v: gate %.3f, a rejecting limit %.3f, failsafe-go %.3f", o, ours, fixed, adaptive)
		assert.GreaterOrEqual(t, ours, 0.9*max(fixed, adaptive))
	}
}
