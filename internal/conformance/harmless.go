package conformance

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidepool/tidepool/controller"
)

// A harmlessLoad fits under Max, and nothing downstream contends, so a plain pool would start each task at once.
type harmlessLoad struct {
	rate   float64 // a second
	length func(now time.Duration, luck float64) time.Duration
}

const ms = time.Millisecond

// mix makes tasks slow with the given chance from the time from on, and otherwise fast.
func mix(fast, slow, from time.Duration, chance float64) func(time.Duration, float64) time.Duration {
	return func(now time.Duration, luck float64) time.Duration {
		if now >= from && luck < chance {
			return slow
		}
		return fast
	}
}

var harmlessLoads = map[string]harmlessLoad{
	"a tenth of the tasks slow": {200, mix(10*ms, 2*time.Second, 0, 0.1)},
	"a few that turn very slow": {200, mix(5*ms, 10*time.Second, 10*time.Second, 0.05)},
	"all turning slow":          {200, mix(20*ms, time.Second, 10*time.Second, 1)},
	"a restart into full load":  {200, mix(0, 2*time.Second, 0, 1)},
	"a cache that is emptied": {400, func(now time.Duration, luck float64) time.Duration {
		return mix(2*ms, 500*ms, 10*time.Second, 0.92*math.Exp(1-now.Seconds()/10))(now, luck)
	}},
}

func (l harmlessLoad) test(t trial) {
	s := t.subject(controller.Config{Max: 1000})
	arrive(30*time.Second, func(time.Duration) float64 { return l.rate }, func(now time.Duration, luck float64) {
		assert.NoError(t, s.Do(t.Context(), func(ctx context.Context) error { return sleep(ctx, l.length(now, luck)) }))
	})
	assert.Zero(t, s.Stats().Late)
}

func outage(t trial) {
	const begins, ends = 5 * time.Second, 10 * time.Second
	s, began := t.subject(controller.Config{Max: 500}), time.Now()
	var failures atomic.Int64
	arrive(ends+5*time.Second, func(time.Duration) float64 { return 100 }, func(now time.Duration, _ float64) {
		ok := s.Do.attempt(3*time.Second, func(ctx context.Context) error {
			if now := time.Since(began); now > begins && now < ends {
				return controller.ErrOverload
			}
			return sleep(ctx, 500*ms)
		})
		if !ok && now > ends {
			failures.Add(1)
		}
	})
	assert.Zero(t, failures.Load())
}
