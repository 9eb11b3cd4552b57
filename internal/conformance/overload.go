package conformance

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidepool/tidepool/controller"
)

// A downstream serves 32 at once, in order, for 100 ms each.
type downstream chan struct{}

const (
	downstreamSlots = 32
	capacity        = downstreamSlots * float64(time.Second/short) // a second
)

// heeding stops working for a caller who has left.
func (d downstream) heeding(ctx context.Context) error {
	select {
	case d <- struct{}{}:
		defer func() { <-d }()
		return sleep(ctx, short)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Do runs a function as one task.
type Do func(ctx context.Context, fn func(context.Context) error) error

// attempt reports whether fn succeeded within timeout.
func (do Do) attempt(timeout time.Duration, fn func(context.Context) error) bool {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	began := time.Now()
	return do(ctx, fn) == nil && time.Since(began) < timeout
}

// arrive calls caller at random times, each on a goroutine, until the given time has passed and they have returned.
func arrive(until time.Duration, rate func(now time.Duration) float64, caller func(now time.Duration, luck float64)) {
	var callers sync.WaitGroup
	random, began := rand.New(rand.NewPCG(1, 2)), time.Now()
	for now := time.Duration(0); now < until; now = time.Since(began) {
		luck := random.Float64()
		callers.Go(func() { caller(now, luck) })
		time.Sleep(time.Duration(random.ExpFloat64() / rate(now) * float64(time.Second)))
	}
	callers.Wait()
}

// An Overload offers a downstream half of what it can do, then half as much again as it can, and then half again.
type Overload struct {
	Timeout time.Duration
	Retries int
	// Leaving says what happens when a caller leaves: the work "stops", or the
	// task "goes on" to its end, or the task returns while the work goes on "remotely".
	Leaving string
}

// Overloads returns each way of leaving, for hasty callers who retry and patient ones who do not.
func Overloads() (all []Overload) {
	for _, leaving := range []string{"stops", "goes on", "remotely"} {
		all = append(all, Overload{500 * ms, 2, leaving}, Overload{time.Second, 0, leaving})
	}
	return all
}

// Run returns the successes during the overload as a share of the downstream's
// capacity, and the failures of calls made more than 2 s after it.
func (o Overload) Run(do Do, lasts time.Duration) (goodput float64, failuresAfter int64) {
	const calm = 2 * time.Second
	d, began := make(downstream, downstreamSlots), time.Now()
	var remote sync.WaitGroup
	defer remote.Wait()
	call := map[string]func(context.Context) error{
		"stops":   d.heeding,
		"goes on": func(context.Context) error { return d.heeding(context.Background()) },
		"remotely": func(ctx context.Context) error {
			done := make(chan error, 1)
			remote.Go(func() { done <- d.heeding(context.Background()) })
			select {
			case err := <-done:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		},
	}[o.Leaving]
	overloaded := func(now time.Duration) bool { return now > calm && now <= calm+lasts }
	rate := func(now time.Duration) float64 {
		if overloaded(now) {
			return 1.5 * capacity
		}
		return capacity / 2
	}
	var successes, failures atomic.Int64
	arrive(lasts+3*calm, rate, func(now time.Duration, _ float64) {
		for range 1 + o.Retries {
			if do.attempt(o.Timeout, call) {
				if overloaded(time.Since(began)) {
					successes.Add(1)
				}
				return
			}
			if now > lasts+2*calm {
				failures.Add(1)
			}
		}
	})
	return float64(successes.Load()) / lasts.Seconds() / capacity, failures.Load()
}

func (o Overload) test(cfg controller.Config, lasts time.Duration, least float64) func(trial) {
	return func(t trial) {
		goodput, failuresAfter := o.Run(t.ordered(cfg).Do, lasts)
		t.Logf("goodput %.3f", goodput)
		assert.GreaterOrEqual(t, goodput, least)
		assert.Zero(t, failuresAfter)
	}
}

// In order of arrival each caller waits about 300 ms, and runs for 100, give or take jitter.
// The timeout just allows for that. Serving the newest first would starve some for good.
func closedLoop(jitter, timeout time.Duration) func(trial) {
	const (
		stallBegins, stallEnds = 3 * time.Second, 5 * time.Second
		recovered              = stallEnds + 2*time.Second
	)
	return func(t trial) {
		s, began := t.ordered(exactly(downstreamSlots)), time.Now()
		var failures atomic.Int64
		var callers sync.WaitGroup
		for i := range 4 * downstreamSlots {
			random := rand.New(rand.NewPCG(1, uint64(i)))
			callers.Go(func() {
				time.Sleep(time.Duration(i) * time.Millisecond)
				for now := time.Since(began); now < recovered+3*time.Second; now = time.Since(began) {
					length := short - jitter + time.Duration(random.Float64()*float64(2*jitter))
					ok := s.Do.attempt(timeout, func(ctx context.Context) error {
						if time.Since(began) > stallBegins {
							time.Sleep(stallEnds - time.Since(began))
						}
						time.Sleep(length)
						return ctx.Err()
					})
					if !ok && (now < stallBegins-timeout || now > recovered) {
						failures.Add(1)
					}
				}
			})
		}
		callers.Wait()
		assert.Zero(t, failures.Load())
	}
}
