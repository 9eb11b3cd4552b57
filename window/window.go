package window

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
