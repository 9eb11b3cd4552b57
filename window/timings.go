package window

import (
	"math"
	"time"
)

// Timings summarises a set of durations.
type Timings struct {
	Count    int64
	Total    time.Duration
	Min, Max time.Duration
	squares  float64 // the sum of the durations squared, in square nanoseconds
}

// Mean is the average duration, or 0 if there is none.
func (t Timings) Mean() time.Duration {
	if t.Count == 0 {
		return 0
	}
	return t.Total / time.Duration(t.Count)
}

// Variation is the variance divided by the mean squared: 0 if the durations are
// all alike, and 1 if they are exponential.
func (t Timings) Variation() float64 {
	if t.Total == 0 {
		return 0
	}
	return max(0, t.squares*float64(t.Count)/(float64(t.Total)*float64(t.Total))-1)
}

// add counts d as the duration of weight tasks.
func (t *Timings) add(d time.Duration, weight uint32) {
	total := d * time.Duration(weight)
	t.merge(Timings{Count: int64(weight), Total: total, Min: d, Max: d, squares: float64(total) * float64(d)})
}

func (t *Timings) merge(other Timings) {
	if t.Count == 0 || other.Count > 0 && other.Min < t.Min {
		t.Min = other.Min
	}
	t.Count += other.Count
	t.Total = addSaturating(t.Total, other.Total)
	t.Max = max(t.Max, other.Max)
	t.squares += other.squares
}

// addSaturating stops at the longest duration, which ten thousand busy workers
// reach in under two weeks, rather than turning negative.
func addSaturating(a, b time.Duration) time.Duration {
	if sum := a + b; sum >= a {
		return sum
	}
	return math.MaxInt64
}
