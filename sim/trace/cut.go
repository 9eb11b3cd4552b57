package trace

import (
	"slices"
	"time"
)

// Cut returns a copy of the tasks that arrive in [from, to), shifted so that the first arrives at 0.
func Cut(tasks []Task, from, to time.Duration) []Task {
	lo, hi := between(tasks, from, to)
	cut := slices.Clone(tasks[lo:hi])
	rebase(cut)
	return cut
}

// between returns the bounds of the tasks that arrive in [from, to).
func between(tasks []Task, from, to time.Duration) (lo, hi int) {
	lo, _ = slices.BinarySearchFunc(tasks, Task{Arrival: from}, byArrival)
	hi, _ = slices.BinarySearchFunc(tasks, Task{Arrival: to}, byArrival)
	return lo, max(lo, hi)
}
