// Package workload has the shapes of load that "simulate generate" makes, and the figures that "simulate inspect" prints.
package workload

import (
	"math"
	"slices"
	"time"

	"github.com/tidepool/tidepool/sim/trace"
)

// A Summary describes a workload.
type Summary struct {
	// Span runs from the first arrival to the last.
	Span time.Duration
	// WorkSeconds is the sum of the durations, which may be more than a Duration holds.
	WorkSeconds float64
	// LongestGap is the longest time with no arrival, and LongestGapAt is when it began.
	LongestGap, LongestGapAt time.Duration
	// MeanRate is in tasks a second over the span, or 0 if all arrive at once.
	MeanRate float64
	// BusiestSecond and BusiestMinute are the most arrivals in any such stretch.
	BusiestSecond, BusiestMinute int
	// Mean, P50, P90, P99 and Longest are durations of tasks.
	Mean, P50, P90, P99, Longest time.Duration
	// MeanConcurrency and PeakConcurrency count the tasks that would run at once if none waited.
	MeanConcurrency float64
	PeakConcurrency int
}

// Summarize describes tasks that are sorted by arrival.
func Summarize(tasks []trace.Task) Summary {
	if len(tasks) == 0 {
		return Summary{}
	}
	s := Summary{
		Span:            tasks[len(tasks)-1].Arrival - tasks[0].Arrival,
		BusiestSecond:   busiest(tasks, time.Second),
		BusiestMinute:   busiest(tasks, time.Minute),
		PeakConcurrency: trace.PeakConcurrency(tasks),
	}
	durations := make([]time.Duration, len(tasks))
	var work float64
	var length time.Duration // until the last task ends
	for i, task := range tasks {
		durations[i] = task.Duration
		work += float64(task.Duration)
		length = max(length, task.Arrival-tasks[0].Arrival+task.Duration)
		if before := tasks[max(i-1, 0)].Arrival; task.Arrival-before > s.LongestGap {
			s.LongestGap, s.LongestGapAt = task.Arrival-before, before
		}
	}
	s.WorkSeconds, s.Mean = work/float64(time.Second), time.Duration(work/float64(len(tasks)))
	s.MeanConcurrency = work / float64(max(length, 1))
	if s.Span > 0 {
		s.MeanRate = float64(len(tasks)) / s.Span.Seconds()
	}
	slices.Sort(durations)
	quantile := func(q float64) time.Duration { return durations[int(math.Ceil(q*float64(len(durations))))-1] }
	s.P50, s.P90, s.P99, s.Longest = quantile(0.5), quantile(0.9), quantile(0.99), quantile(1)
	return s
}

func busiest(tasks []trace.Task, stretch time.Duration) (most int) {
	oldest := 0
	for i, task := range tasks {
		for task.Arrival-tasks[oldest].Arrival >= stretch {
			oldest++
		}
		most = max(most, i-oldest+1)
	}
	return most
}
