package trace

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tidepool/tidepool/internal/source"
)

// A Segment is a stretch of time in which tasks arrive at one mean rate.
type Segment struct {
	Length time.Duration
	// Rate is in tasks a second, and may be zero.
	Rate float64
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
		case s.Length < 0 || s.Length > source.MaxSpan-length:
			return 0, 0, fmt.Errorf("a load must last between zero and %d years", source.MaxSpan/year)
		}
		length += s.Length
		tasks += s.Rate * s.Length.Seconds()
	}
	return length, tasks, nil
}
