package window

import (
	"math"
	"math/bits"
	"time"
)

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
