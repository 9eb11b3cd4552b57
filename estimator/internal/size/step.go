package size

import "github.com/tidepool/tidepool/window"

// A step is a sample, and the scales by which to read it. Times are in seconds.
type step struct {
	*window.Sample
	seconds    float64 // its length
	stride     float64 // the start delay, or the interval if that is longer
	lead       float64 // how long before a task arrives its worker must be asked for
	taskLength float64 // above 0
	patience   float64 // the target wait, in task lengths
	load       float64 // the work that arrived, in busy workers
	demand     float64 // at its end, without most of a long backlog
}

func newStep(sample *window.Sample, pace *pace, goal Goal) step {
	s := step{
		Sample:     sample,
		seconds:    sample.Length.Seconds(),
		stride:     max(pace.startDelay, goal.Interval).Seconds(),
		lead:       max(0, pace.startDelay-goal.TargetWait).Seconds(),
		taskLength: pace.taskLength(),
	}
	s.patience = goal.TargetWait.Seconds() / s.taskLength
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
