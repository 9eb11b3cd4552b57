package baseline

import (
	"cmp"
	"math"
	"time"

	"github.com/tidepool/tidepool/internal/deque"
)

type point[T any] struct {
	at    time.Duration
	value T
}

// A trailingMean is the mean of a gauge over the last span, from readings of its integral.
type trailingMean struct {
	span     time.Duration
	oldest   point[float64] // the last reading that is at least span old; at first, time 0
	readings deque.Deque[point[float64]]
}

// add takes the integral up to now, in seconds, and returns the mean.
func (m *trailingMean) add(now time.Duration, integral float64) float64 {
	for m.readings.Len() > 0 && now-m.readings.At(0).at >= m.span {
		m.oldest = m.readings.PopFront()
	}
	m.readings.PushBack(point[float64]{now, integral})
	return (integral - m.oldest.value) * float64(time.Second) / float64(now-m.oldest.at)
}

// A trailingMax is the highest value of the last span.
type trailingMax struct {
	span    time.Duration
	falling deque.Deque[point[int]]
}

func (m *trailingMax) add(now time.Duration, value int) int {
	for m.falling.Len() > 0 && m.falling.At(m.falling.Len()-1).value <= value {
		m.falling.PopBack()
	}
	for m.falling.Len() > 0 && now-m.falling.At(0).at >= m.span {
		m.falling.PopFront()
	}
	m.falling.PushBack(point[int]{now, value})
	return m.falling.At(0).value
}

// roundUp ignores the rounding errors of an integral, which would turn exactly 10 workers into 11.
func roundUp(workers float64) int { return int(min(maxCount, math.Ceil(workers-1e-6))) }

func clamp[T cmp.Ordered](v, least, most T) T { return max(least, min(most, v)) }
