package size

import (
	"time"

	"github.com/VividCortex/ewma"

	"github.com/tidepool/tidepool/window"
)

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

// A pace is how fast workers work, and how long they take to start.
type pace struct {
	// Their ratio is the single-worker throughput. Averaging the two apart weights
	// each sample by its work, and cancels the bias of starting from zero.
	completions, busySeconds ewma.MovingAverage
	unfinished               float64 // busy seconds since the last completion

	age float64 // seconds since work began, which no task can be known to outlast

	startDelay time.Duration // 0 until a worker has started
	starts     int64
}

func newPace() pace {
	average := func() ewma.MovingAverage {
		a := ewma.NewMovingAverage(throughputAge)
		a.Set(0) // or it reads 0 for its first ten samples
		return a
	}
	return pace{completions: average(), busySeconds: average()}
}

func (p *pace) update(s *window.Sample) {
	p.unfinished += s.BusyTime.Seconds()
	if p.age > 0 || s.BusyTime > 0 {
		p.age += s.Length.Seconds()
	}
	if s.Completions > 0 {
		p.completions.Add(float64(s.Completions))
		p.busySeconds.Add(p.unfinished)
		p.unfinished = 0
	}
	if s.Starts.Count > 0 {
		p.starts = min(p.starts+1, startsRemembered)
		p.startDelay += (s.Starts.Mean() - p.startDelay) / time.Duration(p.starts)
	}
}

// restore counts what was saved as one start, and as one sample with one completion.
func (p *pace) restore(saved Saved) {
	if saved.StartDelay > 0 {
		p.startDelay, p.starts = time.Duration(saved.StartDelay*float64(time.Second)), 1
	}
	if saved.TaskLength > 0 {
		p.age = saved.TaskLength
		p.completions.Add(1)
		p.busySeconds.Add(saved.TaskLength)
	}
}

// taskLength is the busy time for each completion, in seconds. Work in flight
// counts, with the weight that the next sample will have.
func (p *pace) taskLength() float64 {
	const weight = 2.0 / (throughputAge + 1)
	return max(shortestTask, min(p.age, (p.busySeconds.Value()+weight*p.unfinished)/max(weight, p.completions.Value())))
}

// workerThroughput is the completions in a busy second, or 0 if that is not known yet.
func (p *pace) workerThroughput() float64 {
	if p.completions.Value() == 0 || p.busySeconds.Value() == 0 {
		return 0
	}
	return 1 / p.taskLength()
}
