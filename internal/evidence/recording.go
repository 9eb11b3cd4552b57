package evidence

import (
	"math"

	"github.com/tidepool/tidepool/sim"
)

const (
	// agreement is how far the simulated share within target may be from the observed one.
	agreement = 0.02
	// clearSlowdown is the least slowdown, at the low end of its interval, that counts as contention.
	clearSlowdown = 1.1
)

// A Recording is what a trace tells when it also has waits, outcomes and concurrency.
type Recording struct {
	// Peak is the most tasks that ran at once. Anything above it is extrapolated.
	Peak int
	// Whole is false if the tasks do not overlap as the concurrency column says, as after
	// filtering or merging. Contention is then reported, but not simulated.
	Whole bool
	// Overloads counts the tasks that the downstream refused. They are replayed like any other.
	Overloads int
	// Errors counts the tasks that failed otherwise.
	Errors int
	// Contention is nil if concurrency varied too little for a fit.
	Contention *Contention
	// Simulated reports whether the fit became the model's contention.
	Simulated bool
	// Check is nil if nothing is recommended.
	Check *Check
}

// A Queue is one that lay behind whatever timed the tasks, so that their durations include its waits.
type Queue struct {
	Served   int `json:"served_at_once"`
	InFlight int `json:"peak_in_flight"`
}

// A Check compares the simulator with the recording, at the setting that it was recorded under.
type Check struct {
	// Observed has only the share within target and the waits.
	Observed sim.Result
	// Simulated is the current setting or, if none was given, a fixed size of the recording's Peak.
	Simulated *Score
}

// Agrees reports whether the two shares within target are within two points.
func (c *Check) Agrees() bool {
	return math.Abs(c.Observed.WithinTarget-c.Simulated.WithinTarget) <= agreement
}

// Contention is the Universal Scalability Law, fitted to a recording.
type Contention struct {
	Alpha Estimate `json:"alpha"`
	Beta  Estimate `json:"beta"`
	// Slowdown is how many times longer tasks take at the last of Measured than at the first.
	Slowdown Estimate `json:"slowdown"`
	// Fits is false if durations vary with concurrency in a way that the law cannot give.
	Fits bool `json:"fits"`
	// Measured is in order of concurrency. Its throughputs have no intervals.
	Measured []Throughput `json:"measured"`
	Curve    []Throughput `json:"curve"`
}

// A Throughput is the tasks completed a second with a number of them running at once.
type Throughput struct {
	Concurrency  float64  `json:"concurrency"`
	PerSecond    Estimate `json:"per_second"`
	Extrapolated bool     `json:"extrapolated"`
}

// Clear reports whether tasks slowed each other by more than noise could explain.
func (c *Contention) Clear() bool { return c.Fits && c.Slowdown.Low >= clearSlowdown }
