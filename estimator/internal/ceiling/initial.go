package ceiling

import (
	"math"
	"time"

	"github.com/tidepool/tidepool/window"
)

const (
	// initialPatience is how many seconds an initial limit stands while nothing at all ends.
	initialPatience = 10
	// resumedPatience is how many seconds a saved limit waits for its load, which a new replica is not sent at once.
	resumedPatience = 60
)

// Saved is a limit that was found, for another [Finder] to start from. The zero value is none.
type Saved struct {
	Limit      int           `json:"limit"`
	TaskLength time.Duration `json:"task_nanoseconds"` // under that limit
}

// Save returns the limit, if it rests on evidence.
func (f *Finder) Save() Saved {
	if !f.proven || f.state == Lowering {
		return f.resumed
	}
	return Saved{f.limit, time.Duration(f.pace.recent.length() * float64(time.Second))}
}

// Resume starts from a saved limit, which has to earn its place again.
func (f *Finder) Resume(saved Saved) {
	if saved.Limit > 0 && saved.Limit < f.bounds.Max && saved.TaskLength > 0 {
		f.apply(move{Initial, float64(saved.Limit)})
		f.resumed = saved
	}
}

// stepInitial keeps a limit that nothing has tested until it has held back enough tasks to measure them.
func (f *Finder) stepInitial(s *window.Sample) move {
	t := &f.trial
	if holdsBack(s) && s.Limit == f.limit {
		t.add(s)
	}
	switch {
	case f.resumed != Saved{} && f.outdated():
		if f.resumed = (Saved{}); f.bounds.Initial > 0 {
			return move{Initial, float64(f.bounds.Initial)}
		}
		return f.toMax()
	case t.Completions > 0 && f.ripe():
		f.pace.restart(t)
		f.comparing.high = f.limit
		return f.shift(spread, s)
	case t.Completions == 0 && t.held >= initialPatience:
		return move{Initial, 2 * float64(f.limit)}
	}
	return move{}
}

// outdated reports whether the saved limit was found on another load than this one.
func (f *Finder) outdated() bool {
	t, length := &f.trial, f.resumed.TaskLength.Seconds()
	expected, done := t.BusyTime.Seconds()/length, float64(t.Completions)
	if max(expected, done) < max(fewTasks, float64(f.limit)) {
		return t.held == 0 && t.age > resumedPatience
	}
	return math.Abs(change(expected, done)) > change(1, clearSlowdown)
}
