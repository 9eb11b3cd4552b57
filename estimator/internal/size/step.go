package size

import (
	"time"

	"github.com/VividCortex/ewma"

	"github.com/tidepool/tidepool/window"
)

// A step is a sample, and the scales by which to read it. Times are in seconds.
type step struct {
	*window.Sample
	seconds    float64 // its length
	delay      float64 // the start delay, or the interval if that is longer
	lead       float64 // how long before a task arrives its worker must be asked for
	taskLength float64 // above 0
	targetWait float64 // in task lengths
	load       float64 // the work that arrived, in busy workers
	demand     float64 // at its end, without most of a long backlog
}

func newStep(sample *window.Sample, timing *timing, goal Goal) step {
	s := step{
		Sample:     sample,
		seconds:    sample.Length.Seconds(),
		delay:      max(timing.startDelay, goal.Interval).Seconds(),
		lead:       max(0, timing.startDelay-goal.TargetWait).Seconds(),
		taskLength: timing.taskLength(),
	}
	s.targetWait = goal.TargetWait.Seconds() / s.taskLength
	// The work that arrived is the work done, plus the tasks not done over the
	// single-worker throughput. Unlike arrivals over throughput, this stays true
	// when tasks change length.
	s.load = s.MeanBusy() + float64(s.Arrivals-s.Completions)*s.taskLength/s.seconds
	return s
}

// onDemand reports whether a worker asked for as a task arrives is in time for it.
func (s *step) onDemand() bool { return s.lead == 0 }

// fade is the share of a memory that is left after elapsed, in the same unit as
// span. It stands in for exp(−elapsed/span) at a tenth of the cost.
func fade(elapsed, span float64) float64 { return span / (span + elapsed) }

func clamp(x, least, most float64) float64 { return max(least, min(most, x)) }

const (
	// throughputAge is the age of the single-worker throughput's average, in
	// samples in which something completed. It can be long, because the load
	// follows a change in task length through the busy count.
	throughputAge = 200
	// startsRemembered is how many samples with worker starts the start delay averages.
	startsRemembered = 8
	// shortestTask, in seconds, stands for tasks that seem to take no time.
	shortestTask = 1e-9
)

// A timing is how long tasks take, and how long workers take to start.
type timing struct {
	// Their ratio is the single-worker throughput. Averaging the two apart weights
	// each sample by its work, and cancels the bias of starting from zero.
	completions, busySeconds ewma.MovingAverage
	unfinished               float64 // busy seconds since the last completion

	age float64 // seconds since work began, which no task can be known to outlast

	startDelay time.Duration // 0 until a worker has started
	starts     int64
}

func newTiming() timing {
	average := func() ewma.MovingAverage {
		a := ewma.NewMovingAverage(throughputAge)
		a.Set(0) // or it reads 0 for its first ten samples
		return a
	}
	return timing{completions: average(), busySeconds: average()}
}

func (t *timing) update(s *window.Sample) {
	t.unfinished += s.BusyTime.Seconds()
	if t.age > 0 || s.BusyTime > 0 {
		t.age += s.Length.Seconds()
	}
	if s.Completions > 0 {
		t.completions.Add(float64(s.Completions))
		t.busySeconds.Add(t.unfinished)
		t.unfinished = 0
	}
	if s.Starts.Count > 0 {
		t.starts = min(t.starts+1, startsRemembered)
		t.startDelay += (s.Starts.Mean() - t.startDelay) / time.Duration(t.starts)
	}
}

// restore counts what was saved as one start, and as one sample with one completion.
func (t *timing) restore(saved Saved) {
	if saved.StartDelay > 0 {
		t.startDelay, t.starts = time.Duration(saved.StartDelay*float64(time.Second)), 1
	}
	if saved.TaskLength > 0 {
		t.age = saved.TaskLength
		t.completions.Add(1)
		t.busySeconds.Add(saved.TaskLength)
	}
}

// taskLength is the busy time for each completion, in seconds. Work in flight
// counts, with the weight that the next sample will have.
func (t *timing) taskLength() float64 {
	const weight = 2.0 / (throughputAge + 1)
	return max(shortestTask, min(t.age, (t.busySeconds.Value()+weight*t.unfinished)/max(weight, t.completions.Value())))
}

// workerThroughput is the completions in a busy second, or 0 if that is not known yet.
func (t *timing) workerThroughput() float64 {
	if t.completions.Value() == 0 || t.busySeconds.Value() == 0 {
		return 0
	}
	return 1 / t.taskLength()
}
