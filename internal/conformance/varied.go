package conformance

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidepool/tidepool/internal/core"
)

// A spread turns a uniform random number into a run time, as a multiple of the mean.
type spread func(luck float64) float64

var spreads = map[string]spread{
	"constant":      func(float64) float64 { return 1 },
	"lognormal 0.5": lognormal(0.5),
	"lognormal 1.2": lognormal(1.2),
	"exponential":   func(luck float64) float64 { return -math.Log(1 - luck) },
}

func lognormal(sigma float64) spread {
	return func(luck float64) float64 {
		return math.Exp(sigma*math.Sqrt2*math.Erfinv(2*luck-1) - sigma*sigma/2)
	}
}

// rejecting is a limit with no queue, so each task that it admits has all of its time.
func rejecting(limit int) Do {
	slots := make(chan struct{}, limit)
	return func(ctx context.Context, fn func(context.Context) error) error {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
			return fn(ctx)
		default:
			return core.ErrQueueFull
		}
	}
}

// asServer hides the deadline: like a server, do sees only that the caller has left.
func (do Do) asServer(ctx context.Context, fn func(context.Context) error) error {
	hidden, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	return do(hidden, fn)
}

// successes offers half as much again as the slots can do, in tasks that go on when their callers leave.
func (s spread) successes(do Do, timeout time.Duration) float64 {
	var n atomic.Int64
	arrive(5*time.Second, func(time.Duration) float64 { return 1.5 * capacity }, func(_ time.Duration, luck float64) {
		if do.attempt(timeout, func(ctx context.Context) error {
			time.Sleep(time.Duration(s(luck) * float64(short)))
			return ctx.Err()
		}) {
			n.Add(1)
		}
	})
	return float64(n.Load())
}

func (s spread) test(timeout time.Duration) func(trial) {
	return func(t trial) {
		t.matches(rejecting, downstreamSlots, 0.92, func(do Do) float64 { return s.successes(do, timeout) })
	}
}

// semaphore is a limit that serves in order of arrival, whatever happens.
func semaphore(limit int) Do {
	slots := make(chan struct{}, limit)
	return func(ctx context.Context, fn func(context.Context) error) error {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
			return fn(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// In a slow route, a share of the calls take far longer than the others, or hang until their callers leave.
// The slots are enough only if those calls have spent most of their time in the queue.
type slowRoute struct {
	share   float64
	takes   time.Duration
	rate    float64       // of all calls, a second
	cleanup time.Duration // for which a slow call goes on after its caller has left
}

var slowRoutes = []slowRoute{{0.05, time.Hour, 600, 0}, {0.6, time.Hour, 100, 0}, {0.1, 800 * ms, 300, 60 * ms}, {0.5, 400 * ms, 200, 0}}

func (r slowRoute) successes(do Do) float64 {
	length := mix(10*ms, r.takes, 0, r.share)
	var n atomic.Int64
	arrive(10*time.Second, func(time.Duration) float64 { return r.rate }, func(now time.Duration, luck float64) {
		if do.attempt(time.Second, func(ctx context.Context) error {
			err := sleep(ctx, length(now, luck))
			if err != nil && luck < r.share {
				time.Sleep(r.cleanup)
			}
			return err
		}) {
			n.Add(1)
		}
	})
	return float64(n.Load())
}

func (r slowRoute) test(t trial) { t.matches(semaphore, 8, 0.97, r.successes) }

// matches checks that the subject has at least a share of a rival's successes, whether or not it is told of deadlines.
func (t trial) matches(rival func(limit int) Do, limit int, share float64, successes func(Do) float64) {
	theirs := successes(rival(limit))
	told := successes(t.ordered(exactly(limit)).Do) / theirs
	untold := successes(t.ordered(exactly(limit)).Do.asServer) / theirs
	t.Logf("of the rival's successes: %.3f with a deadline, %.3f without", told, untold)
	assert.GreaterOrEqual(t, min(told, untold), share)
}
