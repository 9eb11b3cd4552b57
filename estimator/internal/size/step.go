package size

import "github.com/tidepool/tidepool/window"

// A step is a sample, and the scales by which to read it. Times are in seconds.
type step struct {
	*window.Sample
	seconds    float64 // its length
	stride     float64 // the start delay, or the interval if that is longer
	lead       float64 // how long before a task arrives its worker must be asked for
	taskLength float64 // above 0
	load       float64 // the work that arrived, in busy workers
	demand     float64 // at its end, without most of a long backlog
}

// onDemand reports whether a worker asked for as a task arrives is in time for it.
func (s *step) onDemand() bool { return s.lead == 0 }

// fade is the share of a memory that is left after elapsed, in the same unit as
// span. It stands in for exp(−elapsed/span) at a tenth of the cost.
func fade(elapsed, span float64) float64 { return span / (span + elapsed) }
