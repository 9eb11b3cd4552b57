package controller

import (
	"time"

	"github.com/tidepool/tidepool/window"
)

// A Target is the thing being sized: a pool, a wrapper or a model.
//
// The controller calls it with its own lock held, so a Target must not call the
// controller from these methods, or while holding a lock that they take. It may
// call the sampler at any time.
type Target interface {
	// Read returns the target's counts and state.
	Read() window.Reading
	// Resize applies a size, and retires the workers above it. It is called at
	// every step, changed or not, and whenever the bounds change.
	Resize(Size) error
}

// A Size is what a [Target] needs to know to start and retire workers.
type Size struct {
	Min, Max  int
	Suggested int // workers to keep warm
	Limit     int // the most tasks to run at once: the ceiling, at most Max

	// Absorbed is how many waiting tasks get no new worker, because those that are running will take them sooner.
	Absorbed int
	// Spare is how many workers to keep besides, but not to start: the limit may soon be that much higher.
	Spare int
	// Tentative means that Limit is being tried on a load that fits under Max. It
	// may make a task wait, but must not cost it its turn: see package queue.
	Tentative bool
	// RunTimes are those of recent tasks that succeeded.
	RunTimes window.Timings
	// PeakDemand is the most tasks that ran or waited at once in the last interval.
	PeakDemand int
	// StartDelay is how long workers took to start in the worst interval so far.
	StartDelay time.Duration
}

// Workers returns how many workers, ready or starting, there should be when
// demand tasks are running or waiting. A target starts workers the moment it
// has fewer, and retires those above it and Spare when it is resized.
func (s Size) Workers(demand int) int {
	return max(s.Min, min(s.Limit, max(s.Suggested, demand-s.Absorbed)))
}
