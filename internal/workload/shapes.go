package workload

import (
	"fmt"
	"math"
	"time"

	"github.com/tidepool/tidepool/sim/trace"
)

// Steady holds one rate.
func Steady(rate float64, length time.Duration) []trace.Segment {
	return []trace.Segment{{Length: length, Rate: rate}}
}

// Step spends the middle third at peak, and the rest at base.
func Step(base, peak float64, length time.Duration) []trace.Segment {
	return plateau(base, peak, length, length/3)
}

// Spike spends a fiftieth of the time, in the middle, at peak, and the rest at base.
func Spike(base, peak float64, length time.Duration) []trace.Segment {
	return plateau(base, peak, length, length/50)
}

func plateau(base, peak float64, length, width time.Duration) []trace.Segment {
	before := (length - width) / 2
	return []trace.Segment{{Length: before, Rate: base}, {Length: width, Rate: peak}, {Length: length - before - width, Rate: base}}
}

// Daily rises smoothly from base to peak and falls back, once. Its length is that of the day.
func Daily(base, peak float64, length time.Duration) []trace.Segment {
	segments := make([]trace.Segment, 24*60)
	for i := range segments {
		height := (1 - math.Cos(2*math.Pi*(float64(i)+0.5)/float64(len(segments)))) / 2
		segments[i] = trace.Segment{Length: length / time.Duration(len(segments)), Rate: base + (peak-base)*height}
	}
	return segments
}

// Bursts spends the first fifth of its length at peak, and the rest at base. [Repeat] it for on/off load.
func Bursts(base, peak float64, length time.Duration) []trace.Segment {
	return []trace.Segment{{Length: length / 5, Rate: peak}, {Length: length - length/5, Rate: base}}
}

// maxSegments bounds the work of [Repeat].
const maxSegments = 10_000_000

// Repeat runs a cycle over and over for the given length of time.
func Repeat(cycle []trace.Segment, length time.Duration) ([]trace.Segment, error) {
	var period time.Duration
	for _, s := range cycle {
		period += s.Length
	}
	if period <= 0 || length/period > maxSegments/time.Duration(len(cycle)) {
		return nil, fmt.Errorf("a period of %v is too short to repeat for %v", period, length)
	}
	var segments []trace.Segment
	for i := 0; length > 0; i++ {
		s := cycle[i%len(cycle)]
		s.Length = min(s.Length, length)
		segments = append(segments, s)
		length -= s.Length
	}
	return segments, nil
}
