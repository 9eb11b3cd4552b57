package window

import (
	"math"
	"math/bits"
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

// A Histogram counts durations in buckets that double in width, from a microsecond to over an hour.
type Histogram [33]uint32

func (h *Histogram) add(d time.Duration, weight uint32) {
	h[min(bits.Len64(uint64(d/time.Microsecond)), len(h)-1)] += weight
}

func (h *Histogram) merge(other *Histogram) {
	for i, n := range other {
		h[i] += n
	}
}

// Quantile returns, to within a factor of two, the duration below which a share q of them lie; 0 if there are none.
func (h *Histogram) Quantile(q float64) time.Duration {
	var rank float64
	for _, n := range h {
		rank += q * float64(n)
	}
	for i, n := range h {
		if n > 0 && rank <= float64(n) {
			return time.Duration(math.Exp2(float64(i-1)+rank/float64(n)) * float64(time.Microsecond))
		}
		rank -= float64(n)
	}
	return 0
}

// Moments summarises weighted values well enough to give their mean and variance.
type Moments struct {
	Weight, Sum, Squares float64
}

// Add counts x with the given weight.
func (m *Moments) Add(x, weight float64) {
	m.Merge(Moments{weight, weight * x, weight * x * x})
}

// Merge counts all the values of other.
func (m *Moments) Merge(other Moments) {
	m.Weight += other.Weight
	m.Sum += other.Sum
	m.Squares += other.Squares
}

// Mean is the weighted mean, or 0 if there are no values.
func (m Moments) Mean() float64 {
	if m.Weight == 0 {
		return 0
	}
	return m.Sum / m.Weight
}

// Variance is the weighted mean square distance from the mean.
func (m Moments) Variance() float64 {
	if m.Weight == 0 {
		return 0
	}
	mean := m.Mean()
	return max(0, m.Squares/m.Weight-mean*mean)
}

// Scaled returns m with every weight multiplied by factor.
func (m Moments) Scaled(factor float64) Moments {
	return Moments{factor * m.Weight, factor * m.Sum, factor * m.Squares}
}
