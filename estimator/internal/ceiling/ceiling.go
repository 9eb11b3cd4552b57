// Package ceiling finds the most tasks worth running at once.
//
// Tasks that slow down may be slower for everyone or slower because of us, and
// only an experiment tells which. So the limit is Max until fewer tasks at once
// are seen to get as much done, and it goes back up as soon as they no longer are.
//
// A [Finder] is in one [State]. Each state has a file, collapse.go has
// the way out of Open that cannot wait, and [Finder.next] is the only way
// from one to another. docs/internals.md draws them.
package ceiling

import (
	"math"
	"time"

	"github.com/tidepool/tidepool/window"
)

// A State is what a [Finder] is doing.
type State uint8

// The states.
const (
	Open      State = iota // the limit is Max
	Initial                // the limit was given or saved, and nothing has tested it yet
	Lowering               // a lower limit is on trial
	Comparing              // two limits take turns, and move toward the better one
	Holding                // the limit is just below where the downstream refuses tasks
)

// Bounds are the user's settings. Initial is 0 if there is none.
type Bounds struct{ Min, Max, Initial int }

// A Finder follows one pool's downstream. It is not safe for concurrent use.
type Finder struct {
	bounds   Bounds
	interval time.Duration

	state  State
	limit  int
	trial  trial
	pace   pace
	proven bool     // since the limit left Max, a lower one has done as well as a higher
	atMax  baseline // what the limit has to beat; zero once turns have shown that tasks contend
	fits   bool     // the load was served under Max when the limit was lowered, and still would be

	resumed   Saved // until the limit has earned its place again, or lost it
	open      open
	lowering  lowering
	comparing comparing
	holding   holding
}

// A move begins a new trial. The zero move goes on with the current one.
type move struct {
	state State
	limit float64
}

// New returns a finder for a pool that is sampled every interval.
func New(bounds Bounds, interval time.Duration) *Finder {
	f := &Finder{bounds: bounds, interval: interval, limit: bounds.Max, comparing: comparing{step: 1, patience: 1}}
	if bounds.Initial > 0 {
		f.apply(move{Initial, float64(bounds.Initial)})
	}
	return f
}

// Limit returns the most tasks to run at once.
func (f *Finder) Limit() int { return f.limit }

// State returns what the finder is doing.
func (f *Finder) State() State { return f.state }

// Proven reports whether the limit rests on evidence, and is not only being tried.
func (f *Finder) Proven() bool { return f.proven }

// Tentative reports whether the limit is holding back a load that Max may well serve.
func (f *Finder) Tentative() bool { return f.state != Open && (f.fits || f.resumed != Saved{}) }

// Spare returns how far the limit may soon go back up.
func (f *Finder) Spare() int {
	back := float64(f.comparing.high)
	if f.state == Lowering {
		back = max(f.lowering.resume, f.lowering.before.busy())
	}
	return max(0, f.bounded(back)-f.limit)
}

// Compared returns the two limits that take turns, and how much more the higher gets done: 0.05 for 5%.
func (f *Finder) Compared() (low, high int, gain float64) {
	return f.low(), f.comparing.high, f.comparing.gain
}

// SetBounds changes Min and Max. A limit that was found stays, if it is still between them.
func (f *Finder) SetBounds(minWorkers, maxWorkers int) {
	f.bounds.Min, f.bounds.Max = minWorkers, maxWorkers
	switch {
	case f.state == Initial:
		f.apply(move{Initial, float64(f.limit)})
	case f.state == Open && f.limit != maxWorkers, f.state == Lowering && f.lowering.resume == 0,
		f.limit < minWorkers, max(f.limit, f.comparing.high) > maxWorkers:
		f.apply(f.toMax())
	}
}

// Update learns from the next sample.
func (f *Finder) Update(s *window.Sample) {
	if s.Length <= 0 {
		return
	}
	f.fits = f.fits && s.Demand() <= f.bounds.Max
	f.trial.age += s.Length.Seconds()
	f.trial.ended += s.Completions
	if m := f.next(s); m != (move{}) {
		f.apply(m)
	}
}

// next is the transition function.
func (f *Finder) next(s *window.Sample) move {
	switch {
	case f.state == Initial:
		return f.stepInitial(s)
	case s.Limit != f.limit && f.state == Open:
		return f.toMax() // the pool is only observed, or ignores resizes, so nothing can be tried on it
	case s.Limit != f.limit:
		return f.giveUp()
	case f.state == Lowering:
		return f.stepLowering(s)
	case f.state == Comparing:
		return f.stepComparing(s)
	case f.state == Holding:
		return f.stepHolding(s)
	default:
		return f.stepOpen(s)
	}
}

func (f *Finder) apply(m move) {
	if m.state != Comparing && m.state != Lowering {
		f.lowering, f.comparing = lowering{}, comparing{step: 1, patience: 1}
	}
	if m.state == Open || f.proven {
		f.resumed = Saved{}
	}
	if f.state != Lowering {
		f.pace.learn(&f.trial)
	}
	f.state, f.limit = m.state, f.bounded(m.limit)
	f.trial, f.proven = trial{}, f.proven && m.state != Open
}

func (f *Finder) toMax() move { return move{Open, float64(f.bounds.Max)} }

func (f *Finder) lowest() int { return max(1, f.bounds.Min) }

func (f *Finder) bounded(limit float64) int {
	if !(limit < float64(f.bounds.Max)) { // written this way to catch NaN
		return f.bounds.Max
	}
	return max(int(math.Round(limit)), f.lowest())
}
