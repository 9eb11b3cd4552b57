package trace

import (
	"errors"
	"fmt"
	"math"
	"time"
)

// A Segment is a stretch of time in which tasks arrive at one mean rate.
type Segment struct {
	Length time.Duration
	// Rate is in tasks a second, and may be zero.
	Rate float64
}

// Steady holds one rate.
func Steady(rate float64, length time.Duration) []Segment {
	return []Segment{{length, rate}}
}

// Step spends the middle third at peak, and the rest at base.
func Step(base, peak float64, length time.Duration) []Segment {
	return plateau(base, peak, length, length/3)
}

// Spike spends a fiftieth of the time, in the middle, at peak, and the rest at base.
func Spike(base, peak float64, length time.Duration) []Segment {
	return plateau(base, peak, length, length/50)
}

func plateau(base, peak float64, length, width time.Duration) []Segment {
	before := (length - width) / 2
	return []Segment{{before, base}, {width, peak}, {length - before - width, base}}
}

// Daily rises smoothly from base to peak and falls back, once. Its length is that of the day.
func Daily(base, peak float64, length time.Duration) []Segment {
	segments := make([]Segment, 24*60)
	for i := range segments {
		height := (1 - math.Cos(2*math.Pi*(float64(i)+0.5)/float64(len(segments)))) / 2
		segments[i] = Segment{length / time.Duration(len(segments)), base + (peak-base)*height}
	}
	return segments
}

// Bursts spends the first fifth of its length at peak, and the rest at base. [Repeat] it for on/off load.
func Bursts(base, peak float64, length time.Duration) []Segment {
	return []Segment{{length / 5, peak}, {length - length/5, base}}
}

// maxSegments bounds the work of [Repeat].
const maxSegments = 10_000_000

// Repeat runs a cycle over and over for the given length of time.
func Repeat(cycle []Segment, length time.Duration) ([]Segment, error) {
	period, _, err := measure(cycle)
	if err != nil {
		return nil, err
	}
	if period == 0 || length/period > maxSegments/time.Duration(len(cycle)) {
		return nil, fmt.Errorf("a period of %v is too short to repeat for %v", period, length)
	}
	var segments []Segment
	for i := 0; length > 0; i++ {
		s := cycle[i%len(cycle)]
		s.Length = min(s.Length, length)
		segments = append(segments, s)
		length -= s.Length
	}
	return segments, nil
}

// Generate draws Poisson arrivals at the rate of each segment in turn. The first task arrives just as the first
// segment with any load begins, so times in the trace are times in the segments. The same seed gives the same tasks.
func Generate(load []Segment, service Service, seed uint64) ([]Task, error) {
	_, expected, err := measure(load)
	if err != nil {
		return nil, err
	}
	if expected == 0 {
		return nil, errors.New("the load has no tasks: give it a length and a rate above zero")
	}
	if expected > maxTasks {
		return nil, fmt.Errorf("the load comes to %.3g tasks, %w", expected, errTooManyTasks)
	}
	duration, err := service.sampler(newRand(seed, durationStream))
	if err != nil {
		return nil, err
	}
	rng := newRand(seed, arrivalStream)
	tasks := make([]Task, 0, int(expected+5*math.Sqrt(expected))+1)
	var begin time.Duration
	var next float64 // the next arrival, in expected tasks since the segment began
	for _, s := range load {
		inSegment := s.Rate * s.Length.Seconds()
		for ; next < inSegment; next += rng.ExpFloat64() {
			tasks = append(tasks, Task{begin + min(s.Length, time.Duration(next/s.Rate*1e9)), duration()})
		}
		next -= inSegment
		begin += s.Length
	}
	rebase(tasks)
	return tasks, nil
}

// measure checks a load, and returns its length and the number of tasks to expect.
func measure(load []Segment) (length time.Duration, tasks float64, err error) {
	for _, s := range load {
		switch {
		case !(s.Rate >= 0) || math.IsInf(s.Rate, 0):
			return 0, 0, fmt.Errorf("a rate is %g, and must be zero or more", s.Rate)
		case s.Length < 0 || s.Length > MaxSpan-length:
			return 0, 0, fmt.Errorf("a load must last between zero and %d years", MaxSpan/year)
		}
		length += s.Length
		tasks += s.Rate * s.Length.Seconds()
	}
	return length, tasks, nil
}
