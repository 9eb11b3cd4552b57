// Package waits counts how long tasks waited, in the buckets that are exported as metrics.
package waits

import "time"

const ms = time.Millisecond

// Bounds are the longest waits in each bucket. They are round, so that a usual target wait is one of them.
var Bounds = [...]time.Duration{
	ms / 10, ms, 5 * ms / 2, 5 * ms, 10 * ms, 25 * ms, 50 * ms, 100 * ms, 250 * ms, 500 * ms,
	time.Second, 2500 * ms, 5 * time.Second, 10 * time.Second, 30 * time.Second, time.Minute, 5 * time.Minute,
}

// A Histogram has a count for each of the [Bounds], and one for longer waits.
type Histogram [len(Bounds) + 1]uint64

// Observe counts n tasks that waited for d.
func (h *Histogram) Observe(d time.Duration, n uint32) {
	i := 0
	for i < len(Bounds) && d > Bounds[i] { // most waits are in the first bucket
		i++
	}
	h[i] += uint64(n)
}

// Add adds the counts of other, or takes them away if sign is -1.
func (h *Histogram) Add(other *Histogram, sign int) {
	for i, n := range other {
		h[i] += uint64(sign) * n
	}
}

// Count returns how many tasks there are in all buckets.
func (h *Histogram) Count() (count uint64) {
	for _, n := range h {
		count += n
	}
	return count
}

// Quantile estimates the wait within which a share q of the tasks started. It is 0 in the first bucket.
func (h *Histogram) Quantile(q float64) time.Duration {
	rank := q*float64(h.Count()) - float64(h[0])
	if rank <= 0 {
		return 0
	}
	for i := 1; i < len(Bounds); i++ {
		n := float64(h[i])
		if rank <= n {
			return Bounds[i-1] + time.Duration(rank/n*float64(Bounds[i]-Bounds[i-1]))
		}
		rank -= n
	}
	return Bounds[len(Bounds)-1]
}
