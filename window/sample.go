package window

import "time"

// A Sample is what happened during one interval, or during several added together.
type Sample struct {
	End    time.Time
	Length time.Duration

	Arrivals    int64 // tasks offered, rejected ones included
	Completions int64 // tasks that ended, failed ones included
	Failures    int64 // completions that failed, overloads and timeouts included
	Overloads   int64 // failures that mean the downstream had too much to do
	Timeouts    int64 // failures for lack of time
	Rejections  int64 // tasks refused, or given up on, before they started
	Late        int64 // tasks that started after the target wait

	BusyTime   time.Duration // summed over workers, tasks still running included
	PeakBusy   int
	PeakDemand int     // the most tasks running and waiting at once
	Found      Moments // of the demand that each arrival found, itself included

	Waits  Timings // of the tasks that started
	Tasks  Timings // whole running times of the tasks that ended
	Served Timings // the same, without overloads and timeouts
	Starts Timings // of the workers that became ready

	Successes Timings // Served, without the other failures

	Lengths Histogram // of Tasks

	State // at End
}

// Add extends s with the sample that follows it.
func (s *Sample) Add(next *Sample) {
	s.End, s.State = next.End, next.State
	s.Length += next.Length
	s.Arrivals += next.Arrivals
	s.Completions += next.Completions
	s.Failures += next.Failures
	s.Overloads += next.Overloads
	s.Timeouts += next.Timeouts
	s.Rejections += next.Rejections
	s.Late += next.Late
	s.BusyTime = addSaturating(s.BusyTime, next.BusyTime)
	s.PeakBusy = max(s.PeakBusy, next.PeakBusy)
	s.PeakDemand = max(s.PeakDemand, next.PeakDemand)
	s.Found.Merge(next.Found)
	s.Waits.merge(next.Waits)
	s.Tasks.merge(next.Tasks)
	s.Served.merge(next.Served)
	s.Successes.merge(next.Successes)
	s.Lengths.merge(&next.Lengths)
	s.Starts.merge(next.Starts)
}

// MeanBusy is the time-weighted number of busy workers.
func (s *Sample) MeanBusy() float64 { return perSecond(s.BusyTime.Seconds(), s.Length) }

// ArrivalRate is the number of tasks offered a second.
func (s *Sample) ArrivalRate() float64 { return perSecond(float64(s.Arrivals), s.Length) }

// Throughput is the number of tasks completed a second by all workers together.
func (s *Sample) Throughput() float64 { return perSecond(float64(s.Completions), s.Length) }

// WorkerThroughput is the number of tasks that a single worker completes in a busy second.
func (s *Sample) WorkerThroughput() float64 { return perSecond(float64(s.Completions), s.BusyTime) }

// Limited reports whether the limit on running tasks made any wait, or turned any away.
func (s *Sample) Limited() bool {
	return s.Limit > 0 && s.PeakBusy >= s.Limit && (s.PeakDemand > s.Limit || s.Rejections > 0)
}

func perSecond(amount float64, over time.Duration) float64 {
	if over <= 0 {
		return 0
	}
	return amount * float64(time.Second) / float64(over)
}
