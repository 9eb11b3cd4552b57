// Package evidence holds the figures behind a tuning verdict. Package tune
// fills them in, and package report and the simulate command print them.
package evidence

import (
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
)

const (
	// Confidence is the level of every [Estimate]'s interval.
	Confidence = 0.9
	// WorthChanging is the least share of worker time that a change must save.
	WorthChanging = 0.05
	// SlowerTasks is how many times as long tasks take under [SlowTasks].
	SlowerTasks = 1.5
	// FarBeyond is how many times the most tasks that a recording ran at once it can still say something about.
	FarBeyond = 2
)

// A Kind is what is being sized. It is empty for plain goroutines.
type Kind string

// The kinds.
const (
	Pool     Kind = "pool"     // package pool, with workers that cost something while idle
	Database Kind = "database" // a wrapped database, whose workers are connections
	Gate     Kind = "gate"     // any other wrapper, which starts no worker ahead of need
	Scaler   Kind = "scaler"
)

// A Verdict is the kind of answer.
type Verdict string

// The verdicts.
const (
	UseTidepool   Verdict = "use_tidepool"
	UseFixed      Verdict = "use_fixed" // a fixed size is as good
	KeepCurrent   Verdict = "keep_current"
	Unreachable   Verdict = "unreachable"     // nothing that was tried meets the goal
	NothingToSave Verdict = "nothing_to_save" // idle workers cost nothing, so any limit that is high enough will do
	HiddenQueue   Verdict = "hidden_queue"    // the durations include waiting, so they cannot show what is needed
	NotEnoughData Verdict = "not_enough_data"
)

// Evidence is all that tuning found. With too little data or a hidden queue, only the first group
// of fields is set, and Fixed.Best if any task was scored.
type Evidence struct {
	Verdict Verdict
	// Because explains a goal out of reach or a lack of data, as the end of a sentence.
	Because string
	// Goal is the Config that was given, with defaults filled in.
	Goal controller.Config
	// Model is the one simulated. It includes any contention that was fitted.
	Model   sim.Model
	For     Kind
	Tasks   int // the warm-up included
	Dropped int // of Tasks, by the recorder
	Span    time.Duration
	Blocks  int
	// FixedSize is the smallest that meets the goal on the whole trace, or else the nearest.
	FixedSize int
	// FromCounts is set if the tasks were drawn from counts or rates.
	FromCounts bool
	// Silence and SlowSpell are stretches so unlike the rest that they may decide the verdict. Length is 0 for none.
	Silence, SlowSpell Stretch
	// Queue is set if the durations hide one. FixedSize is then for the tasks without that waiting.
	Queue *Queue

	// Recommended is Adaptive.Best, Fixed.Best or Current. If none meets the goal, it is the nearest.
	Recommended *Score
	// Saving is the share of worker time that Recommended saves on the held-out half,
	// against Current or else Fixed.Best. It is nil if Recommended is that very setting.
	Saving *Estimate

	Adaptive, Fixed Search
	Current         *Score
	Rivals          []*Score // each tuned on the whole trace

	Timeline *Timeline // of Adaptive.Best
	CloseUp  *CloseUp
	Stresses []Stress
	// Recording is nil unless the trace is one.
	Recording *Recording
}

// A Stretch is a part of the trace.
type Stretch struct{ From, Length time.Duration }

// A Search is the settings of one policy that were tried.
type Search struct {
	Tried []*Score
	// First was chosen on half of the trace, so its HeldOut figure is a fair test.
	// It is nil if no setting met the goal there.
	First *Score
	// Best is the setting to use. For Tidepool that is First, unless First missed the
	// goal on the whole trace. The best fixed size is always found on the whole trace.
	Best *Score
}

// IdleIsFree reports whether the workers are goroutines, so that worker time is no cost.
func (e *Evidence) IdleIsFree() bool { return e.For == "" || e.For == Gate }

// Reference returns what a saving is measured against: the current setting, or else the best fixed size.
func (e *Evidence) Reference() *Score {
	if e.Current != nil {
		return e.Current
	}
	return e.Fixed.Best
}

// Hindsight reports whether it took the whole trace to find a setting, which makes its HeldOut figure optimistic.
func (e *Evidence) Hindsight(s *Score) bool {
	return s != e.Adaptive.First && s != e.Fixed.First && s != e.Current
}

// Extrapolated reports whether a run had more tasks running at once than a recording ever did.
func (e *Evidence) Extrapolated(s *Score) bool {
	return e.Recording != nil && s.PeakBusy > e.Recording.Peak
}

// A Setting is one way to size a pool.
type Setting struct {
	// Rival is policies.Adaptive for Tidepool.
	Rival baseline.Rival
	// Config is Tidepool's, or the bounds of the rival.
	Config controller.Config
	// IsCurrent marks how the pool is sized today.
	IsCurrent bool
}

// Policy returns the setting in the form that [sim.Run] takes.
func (s Setting) Policy() sim.Policy { return s.Rival.Policy(s.Config) }

// A Score is how one setting did on the whole trace, and on its halves.
type Score struct {
	Setting
	sim.Result
	// Meets reports whether the setting met the goal on the whole trace.
	Meets bool
	// PeakBusy is the most tasks that ran at once.
	PeakBusy int
	// TrafficSeconds is the worker time up to the start of the last task, by which settings are compared. After that,
	// one long task would keep a whole fixed pool waiting for traffic that stopped only because the trace did.
	TrafficSeconds float64

	// The share within target on the half that settings are chosen on, on the
	// other, and on both. They are zero under stress.
	Choosing       float64
	HeldOut, Whole Estimate

	Blocks Tallies
}

// Tallies are a run's figures, block by block.
type Tallies []struct{ Tasks, Late, WorkerSeconds float64 }

// Within returns the share of tasks in the blocks that started in time, or 0 if they have none.
func (t Tallies) Within(blocks []int) float64 {
	var tasks, late float64
	for _, b := range blocks {
		tasks, late = tasks+t[b].Tasks, late+t[b].Late
	}
	return (tasks - late) / max(1, tasks)
}

// Cost returns the worker time of the blocks, in seconds.
func (t Tallies) Cost(blocks []int) float64 {
	var sum float64
	for _, b := range blocks {
		sum += t[b].WorkerSeconds
	}
	return sum
}

// An Estimate is a figure with its interval, at the level [Confidence].
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// A Trouble is one way in which a day can be worse than the trace.
type Trouble string

// The troubles.
const (
	Traffic    Trouble = "double_traffic"    // twice the tasks
	Stall      Trouble = "stall"             // no task advances for a while, at the busiest time
	SlowTasks  Trouble = "slower_downstream" // every task takes [SlowerTasks] times as long
	SlowStarts Trouble = "slower_starts"
	Restart    Trouble = "restart" // only the busiest stretch, from a cold start
)

// A Stress is the whole trace again, under a trouble, with the settings unchanged.
type Stress struct {
	Trouble Trouble
	// Length is that of the stall, the start delay, or the time that a restart is scored for.
	Length time.Duration
	// Scores are of Tidepool, the best fixed size and any current setting, in that order.
	Scores []*Score
}

// A Timeline is a stretch of a run, thinned to slots of equal length. Each keeps its peaks.
type Timeline struct {
	From, Step time.Duration
	// Burst is the time over which a slot's PeakRate is measured.
	Burst time.Duration
	Slots []Slot
}

// At returns the slot that holds a time, or nil.
func (t *Timeline) At(at time.Duration) *Slot {
	if i := (at - t.From) / t.Step; at >= t.From && int(i) < len(t.Slots) {
		return &t.Slots[i]
	}
	return nil
}

// A Slot is one step of a [Timeline].
type Slot struct {
	PeakRate float64 // arrivals a second
	// The most at any instant. Workers includes those that are starting.
	Workers, Busy, Queued int
	MeanWorkers, MeanBusy float64
	// Of the tasks that arrived in the slot. The goal's share of them waited no longer than GoalWait.
	Arrivals, Late        int
	GoalWait, LongestWait time.Duration
}

// A CloseUp is the minute around Tidepool's thickest run of late tasks or, if it had none, the busiest minute.
type CloseUp struct {
	*Timeline
	// Moments are the deepest queue of each part of the minute, with the controller's reasons.
	Moments []simrun.Snapshot
}
