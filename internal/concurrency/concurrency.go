// Package concurrency counts the tasks of a trace that would run at once if none waited.
package concurrency

import (
	"iter"
	"slices"
	"time"
)

// task has the fields of trace.Task, whose package imports this one.
type task = struct{ Arrival, Duration time.Duration }

// AtArrivals yields each task, and how many run as it arrives, itself included. The tasks must be sorted
// by arrival. One that ends just as another arrives counts as ended, as it does in the simulator.
func AtArrivals[T ~task](tasks []T) iter.Seq2[T, int] {
	return func(yield func(T, int) bool) {
		ends := make([]time.Duration, len(tasks))
		for i, t := range tasks {
			ends[i] = task(t).Arrival + max(task(t).Duration, 1)
		}
		slices.Sort(ends)
		ended := 0
		for i, t := range tasks {
			for ends[ended] <= task(t).Arrival {
				ended++
			}
			if !yield(t, i+1-ended) {
				return
			}
		}
	}
}

// Peak returns the most that [AtArrivals] counts.
func Peak[T ~task](tasks []T) (peak int) {
	for _, running := range AtArrivals(tasks) {
		peak = max(peak, running)
	}
	return peak
}
