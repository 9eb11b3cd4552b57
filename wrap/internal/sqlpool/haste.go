package sqlpool

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/window"
)

const (
	// waitsInATimeout is how many mean waits must fit in a caller's time. In random
	// order, one wait in 20,000 is that many times the mean.
	waitsInATimeout = 10
	// deadlinesATick are looked at, since each takes a reading of the clock.
	deadlinesATick = 32
	// rememberHaste is how long a deadline counts. Halfway through, a longer one may replace it.
	rememberHaste = 20 * time.Second
)

// haste keeps a tentative limit from costing callers their deadlines. The core's queue lets in each
// waiter that runs short of time, but those inside database/sql cannot be seen. So the deadlines of
// the callers who are served stand for theirs, and a limit that would make them late is not applied.
type haste struct {
	toSample atomic.Int64

	mu          sync.Mutex
	timeout     time.Duration // the shortest of late; 0 if there is none
	timeoutAt   time.Time
	tickAt      time.Time
	completions uint64
	runTime     time.Duration
}

// note takes in the deadline of a task that starts.
func (h *haste) note(ctx context.Context, waited time.Duration) {
	if h.toSample.Load() <= 0 {
		return
	}
	deadline, ok := ctx.Deadline()
	if !ok {
		return
	}
	h.toSample.Add(-1)
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	if timeout := deadline.Sub(now) + waited; timeout > 0 && (timeout <= h.timeout || now.Sub(h.timeoutAt) > rememberHaste/2) {
		h.timeout, h.timeoutAt = timeout, now
	}
}

// tick returns size, with its limit at Max if a tentative one is too low. MaxWait may be 0.
func (h *haste) tick(size controller.Size, r window.Reading, maxWait time.Duration) controller.Size {
	h.toSample.Store(deadlinesATick)
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	if mean := size.RunTimes.Mean(); mean > 0 {
		h.runTime = mean
	}
	if ended := r.Completions - h.completions; ended > 0 && r.Busy > 0 && !h.tickAt.IsZero() { // the mean lags where a lower limit makes tasks quick
		h.runTime = min(h.runTime, now.Sub(h.tickAt)/time.Duration(ended)*time.Duration(r.Busy))
	}
	h.tickAt, h.completions = now, r.Completions

	needed := waitsInATimeout * h.runTime * time.Duration(r.Demand()-size.Limit) / time.Duration(size.Limit)
	late := needed > h.timeout && now.Sub(h.timeoutAt) <= rememberHaste || needed > maxWait && maxWait > 0
	if size.Tentative && late {
		size.Limit = size.Max
	}
	return size
}
