package conformance

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
)

// A downstream serves 32 at once, in order, for 100 ms each.
type downstream struct {
	slots chan struct{}
	heeds bool // it stops working for a caller who has left
}

const (
	downstreamSlots = 32
	capacity        = downstreamSlots * float64(time.Second/short) // a second
)

func (d downstream) call(ctx context.Context) error {
	var left <-chan struct{}
	if d.heeds {
		left = ctx.Done()
	}
	select {
	case d.slots <- struct{}{}:
		defer func() { <-d.slots }()
	case <-left:
		return ctx.Err()
	}
	select {
	case <-time.After(short):
		return nil
	case <-left:
		return ctx.Err()
	}
}

// attempt reports whether fn succeeded within timeout.
func (s Subject) attempt(timeout time.Duration, fn func(context.Context) error) bool {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	began := time.Now()
	return s.Do(ctx, fn) == nil && time.Since(began) < timeout
}

// An overload offers a downstream half as much again as it can do, and then half of what it can.
type overload struct {
	Limit   int
	Timeout time.Duration
	Retries int
	Heeds   bool
}

func overloads() (all []overload) {
	for _, limit := range []int{downstreamSlots, 45} {
		for _, timeout := range []time.Duration{500 * time.Millisecond, time.Second} {
			for _, retries := range []int{0, 2} {
				all = append(all, overload{limit, timeout, retries, false}, overload{limit, timeout, retries, true})
			}
		}
	}
	return all
}

func (o overload) test(t trial) {
	const (
		lasts    = 10 * time.Second
		recovery = 2 * time.Second
	)
	s, d := t.subject(exactly(o.Limit)), downstream{make(chan struct{}, downstreamSlots), o.Heeds}
	var successes, failuresAfter atomic.Int64
	var callers sync.WaitGroup
	random, began := rand.New(rand.NewPCG(1, 2)), time.Now()
	for now := time.Duration(0); now < lasts+2*recovery; now = time.Since(began) {
		callers.Go(func() {
			for range 1 + o.Retries {
				if s.attempt(o.Timeout, d.call) {
					if time.Since(began) <= lasts {
						successes.Add(1)
					}
					return
				}
				if now > lasts+recovery {
					failuresAfter.Add(1)
				}
			}
		})
		rate := 1.5 * capacity
		if now > lasts {
			rate = capacity / 2
		}
		time.Sleep(time.Duration(random.ExpFloat64() / rate * float64(time.Second)))
	}
	callers.Wait()
	share := float64(successes.Load()) / lasts.Seconds() / capacity
	t.Logf("goodput %.3f", share)
	assert.GreaterOrEqual(t, share, 0.95)
	assert.Zero(t, failuresAfter.Load())
}

// In order of arrival each caller waits 300 ms, runs for 100 and has 50 to spare.
// Serving the newest first would starve some for good.
func closedLoop(t trial) {
	const (
		timeout                = 450 * time.Millisecond
		stallBegins, stallEnds = 3 * time.Second, 5 * time.Second
		recovered              = stallEnds + 2*time.Second
	)
	s, began := t.subject(exactly(downstreamSlots)), time.Now()
	work := func(ctx context.Context) error {
		if time.Since(began) > stallBegins {
			time.Sleep(stallEnds - time.Since(began))
		}
		time.Sleep(short)
		return ctx.Err()
	}
	var failures atomic.Int64
	var callers sync.WaitGroup
	for i := range 4 * downstreamSlots {
		callers.Go(func() {
			time.Sleep(time.Duration(i) * time.Millisecond)
			for now := time.Since(began); now < recovered+3*time.Second; now = time.Since(began) {
				if !s.attempt(timeout, work) && (now < stallBegins-timeout || now > recovered) {
					failures.Add(1)
				}
			}
		})
	}
	callers.Wait()
	assert.Zero(t, failures.Load())
}
