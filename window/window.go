// Package window measures a pool of workers.
//
// A [Sampler] watches tasks pass and cuts what it saw into one [Sample] an
// interval. A [Window] keeps the latest samples, in fixed memory, and answers
// questions about them.
package window

import "time"

// A Window holds the latest samples. It is not safe for concurrent use.
type Window struct {
	ring   []Sample
	newest int
	filled int

	runTimes, earlierRunTimes Timings
}

// recentTasks is how many run times are enough to know their range. They are
// counted in tasks and not in samples, since a task may last for many samples.
const recentTasks = 100

// New returns a window that keeps the given number of samples, and at least one.
func New(size int) *Window {
	return &Window{ring: make([]Sample, max(1, size))}
}

// Push adds a copy of s, in place of the oldest sample once the window is full.
func (w *Window) Push(s *Sample) {
	if w.newest++; w.newest == len(w.ring) {
		w.newest = 0
	}
	w.ring[w.newest] = *s
	w.filled = min(w.filled+1, len(w.ring))
	if w.runTimes.merge(s.Successes); w.runTimes.Count >= recentTasks {
		w.runTimes, w.earlierRunTimes = Timings{}, w.runTimes
	}
}

// RunTimes returns the run times of at least the last hundred successes, however long ago.
func (w *Window) RunTimes() Timings {
	times := w.earlierRunTimes
	times.merge(w.runTimes)
	return times
}

// Last returns the sum of the newest n samples, or of all if there are fewer.
func (w *Window) Last(n int) Sample {
	var sum Sample
	for age := min(n, w.filled) - 1; age >= 0; age-- {
		sum.Add(&w.ring[(w.newest-age+len(w.ring))%len(w.ring)])
	}
	return sum
}

// A Peak is the highest value of late: in the last Span at least, and in the last two at most.
type Peak struct {
	Span time.Duration

	current, previous int
	began             time.Time // of the current span
}

// Observe notes a value that was reached by now, and returns the peak.
func (p *Peak) Observe(now time.Time, value int) int {
	switch age := now.Sub(p.began); {
	case age >= 2*p.Span || age < 0:
		p.previous, p.current, p.began = 0, 0, now
	case age >= p.Span:
		p.previous, p.current, p.began = p.current, 0, p.began.Add(p.Span)
	}
	p.current = max(p.current, value)
	return max(p.current, p.previous)
}
