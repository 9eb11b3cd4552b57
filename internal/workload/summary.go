// Package workload has the shapes of load that "simulate generate" makes, and the figures that "simulate inspect" prints.
package workload

import (
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/tidepool/tidepool/internal/concurrency"
	"github.com/tidepool/tidepool/sim/trace"
)

// Seconds is a duration that JSON gives in seconds.
type Seconds time.Duration

// MarshalJSON writes a number.
func (s Seconds) MarshalJSON() ([]byte, error) { return json.Marshal(time.Duration(s).Seconds()) }

// A Summary describes a workload.
type Summary struct {
	Span          Seconds `json:"span_seconds"` // from the first arrival to the last
	WorkSeconds   float64 `json:"work_seconds"` // the sum of the durations, which may be more than a Duration holds
	LongestGap    Seconds `json:"longest_gap_seconds"`
	LongestGapAt  Seconds `json:"longest_gap_at_seconds"`
	MeanRate      float64 `json:"mean_rate"` // in tasks a second, or 0 if all arrive at once
	BusiestSecond int     `json:"busiest_second_tasks"`
	BusiestMinute int     `json:"busiest_minute_tasks"`
	Mean          Seconds `json:"duration_mean_seconds"`
	P50           Seconds `json:"duration_p50_seconds"`
	P90           Seconds `json:"duration_p90_seconds"`
	P99           Seconds `json:"duration_p99_seconds"`
	Longest       Seconds `json:"duration_max_seconds"`
	// These count the tasks that would run at once if none waited.
	MeanConcurrency float64 `json:"mean_concurrency"`
	PeakConcurrency int     `json:"peak_concurrency"`
}

// Summarize describes tasks that are sorted by arrival.
func Summarize(tasks []trace.Task) Summary {
	if len(tasks) == 0 {
		return Summary{}
	}
	s := Summary{
		Span:            Seconds(tasks[len(tasks)-1].Arrival - tasks[0].Arrival),
		BusiestSecond:   busiest(tasks, time.Second),
		BusiestMinute:   busiest(tasks, time.Minute),
		PeakConcurrency: concurrency.Peak(tasks),
	}
	durations := make([]time.Duration, len(tasks))
	var work float64
	var length time.Duration // until the last task ends
	for i, task := range tasks {
		durations[i] = task.Duration
		work += float64(task.Duration)
		length = max(length, task.Arrival-tasks[0].Arrival+task.Duration)
		if before := tasks[max(i-1, 0)].Arrival; Seconds(task.Arrival-before) > s.LongestGap {
			s.LongestGap, s.LongestGapAt = Seconds(task.Arrival-before), Seconds(before)
		}
	}
	s.WorkSeconds, s.Mean = work/float64(time.Second), Seconds(work/float64(len(tasks)))
	s.MeanConcurrency = work / float64(max(length, 1))
	if s.Span > 0 {
		s.MeanRate = float64(len(tasks)) / time.Duration(s.Span).Seconds()
	}
	slices.Sort(durations)
	quantile := func(q float64) Seconds { return Seconds(durations[int(math.Ceil(q*float64(len(durations))))-1]) }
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
