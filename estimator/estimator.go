// Package estimator turns samples into a [Suggestion]: how many workers to have
// ready, the most tasks to run at once, and why.
//
// It has no clock, no I/O and no locks, so the same samples always give the same
// suggestions. docs/internals.md works a decision by hand.
package estimator

import (
	"math"
	"time"

	"github.com/tidepool/tidepool/estimator/internal/ceiling"
	"github.com/tidepool/tidepool/estimator/internal/size"
	"github.com/tidepool/tidepool/window"
)

const (
	// outpaced is the load, as a multiple of the limit, above which the queue is clearly growing.
	outpaced = 1.5
	// backlogFactor caps the need that a backlog alone shows, as a multiple of the
	// limit, so that a large batch does not ask for a worker a task.
	backlogFactor = 16
)

// A Goal is what the user asked for. The controller documents and validates its fields.
type Goal struct {
	Min, Max     int
	TargetWait   time.Duration
	TargetShare  float64
	Interval     time.Duration
	NoCeiling    bool
	InitialLimit int
}

func (g Goal) waits() size.Goal {
	return size.Goal{TargetWait: g.TargetWait, TargetShare: g.TargetShare, Interval: g.Interval}
}

// A Suggestion is the estimator's answer for the next window.
type Suggestion struct {
	// SuggestedNumberOfWorkerThreads is how many workers to have ready, within
	// the bounds. It is a floor: a pool starts more when tasks would wait.
	SuggestedNumberOfWorkerThreads int
	// Ceiling is the most tasks to run at once. It is from Min, or 1, to Max.
	Ceiling int
	// Wanted is how many workers the load could use if there were no bounds.
	// While the downstream is the constraint it is the ceiling, since more
	// workers would not help.
	Wanted int
	// Prepare is when workers will next be asked for, ahead of a surge that the schedule
	// foretells. An idle pool may skip steps until then. It is zero if there is no schedule.
	Prepare time.Time
	Reason  Reason
}

// An Estimator follows one pool. It is not safe for concurrent use.
type Estimator struct {
	goal       Goal
	size       *size.Planner
	ceiling    *ceiling.Finder
	found      foundLimit
	suggestion Suggestion
	lasting    Reason // the last whose constraint was not a trial
}

// New returns an estimator that has seen nothing yet.
func New(goal Goal) *Estimator {
	bounds := ceiling.Bounds{Min: goal.Min, Max: goal.Max, Initial: goal.InitialLimit}
	e := &Estimator{size: size.New(goal.waits()), ceiling: ceiling.New(bounds, goal.Interval)}
	e.SetGoal(goal, window.State{})
	return e
}

// Update learns from the next sample.
//
// A sample may cover many intervals if no task arrived or ended in them.
func (e *Estimator) Update(s *window.Sample) {
	if !e.goal.NoCeiling {
		e.ceiling.Update(s)
		e.found.update(e.ceiling.Save(), s.Length)
	}
	e.size.Update(s)
	e.conclude(s)
}

// SetGoal changes the goal, keeping what was learnt.
func (e *Estimator) SetGoal(goal Goal, now window.State) {
	if goal.NoCeiling && !e.goal.NoCeiling {
		e.ceiling, e.found = ceiling.New(ceiling.Bounds{Min: goal.Min, Max: goal.Max}, goal.Interval), foundLimit{}
	}
	e.goal = goal
	e.size.Goal = goal.waits()
	e.ceiling.SetBounds(goal.Min, goal.Max)
	e.conclude(&window.Sample{State: now})
}

// Suggestion returns the current answer.
func (e *Estimator) Suggestion() Suggestion { return e.suggestion }

// Tentative reports whether the ceiling is holding back a load that Max would serve.
func (e *Estimator) Tentative() bool { return e.ceiling.Tentative() }

// Spare returns how many workers above the ceiling to keep, because it may soon be back up.
func (e *Estimator) Spare() int { return e.ceiling.Spare() }

// Absorbed returns how many waiting tasks the running workers will take before a new worker could be ready.
func (e *Estimator) Absorbed() int { return e.size.Absorbed() }

// Schedule describes the recurring load that was found, in a line for each period. It is empty if there is none.
func (e *Estimator) Schedule() string { return e.size.Schedule() }

// conclude puts the two estimates inside the bounds, and names what binds.
func (e *Estimator) conclude(s *window.Sample) {
	limit := e.ceiling.Limit()
	why := ceilingReason{state: e.ceiling.State(), limit: limit}
	why.low, why.high, why.gain = e.ceiling.Compared()
	warm, need := e.size.Size(), e.need(s)

	constraint, wanted := Demand, need
	switch {
	case need > limit && e.ceiling.Proven() && limit < e.goal.Max:
		constraint, wanted = Downstream, limit
	case need > limit && limit < e.goal.Max:
		constraint = Trial
	case need > e.goal.Max:
		constraint = Max
	case need < e.goal.Min:
		constraint = Min
	}
	held := e.hold(constraint, s.Length)

	e.suggestion = Suggestion{
		SuggestedNumberOfWorkerThreads: max(e.goal.Min, min(e.goal.Max, warm)),
		Ceiling:                        limit,
		Wanted:                         wanted,
		Prepare:                        e.size.Prepare(),
		Reason: Reason{
			Constraint: constraint,
			For:        held,
			need:       need,
			size:       e.size.Figures(),
			ceiling:    why,
		},
	}
}

// hold returns how long the constraint has held, given that it did for the last
// sample. A trial only interrupts what held before it.
func (e *Estimator) hold(constraint Constraint, length time.Duration) time.Duration {
	before := e.suggestion.Reason
	if constraint != Trial {
		before = e.lasting
	}
	if before.Constraint == constraint {
		length += before.For
	}
	if constraint != Trial {
		e.lasting = Reason{Constraint: constraint, For: length}
	}
	return length
}

// need is how many workers the load could use, if nothing held the pool back.
func (e *Estimator) need(s *window.Sample) int {
	limit := s.Limit
	if limit == e.suggestion.Ceiling && e.suggestion.Reason.Constraint != Downstream {
		limit = e.goal.Max // a trial must not change what an autoscaler is told
	}
	if limit == 0 || max(s.Demand(), s.PeakBusy) < limit {
		return max(e.size.Size(), s.Demand())
	}
	if load := e.size.Load(); load > outpaced*float64(limit) && e.size.Figures().WorkerThroughput > 0 {
		// A queue that keeps growing, or is shed, says nothing of the need. The load does.
		return int(math.Round(min(load, math.MaxInt32)))
	}
	// This queue may be callers that wait their turn, and then it is all there is to go by.
	return min(max(s.Demand(), limit), backlogFactor*limit)
}
