package trace

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// finishTasks turns the times of one input's tasks into arrivals, and gives them durations if they have none.
func (r *reader) finishTasks(tasks []Task) error {
	grain, measured := r.time.grain(r.first), r.duration != none || r.end != nil
	if r.presumed && measured {
		r.checkMarks(tasks, grain)
	}
	if grain > 0 && r.format.name != native {
		r.scatter(tasks, grain)
	}
	switch {
	case !measured:
		r.note("each row was taken for one task, arriving at its time")
		for i := range tasks {
			tasks[i].Duration = r.drawDuration()
		}
	case r.marks == end:
		for i := range tasks {
			tasks[i].Arrival -= tasks[i].Duration
		}
	case r.marks == "":
		return r.assumeStart(tasks)
	}
	return nil
}

// checkMarks settles what a log's stamps mark. Its lines are written as tasks end,
// so the right reading puts the ends in order. If both do, the log's habit stands.
func (r *reader) checkMarks(tasks []Task, grain time.Duration) {
	back := map[string]int{end: stepsBack(tasks, 0, grain), start: stepsBack(tasks, 1, grain)}
	other := map[string]string{start: end, end: start}
	if clearlyFewer*back[other[r.marks]] < back[r.marks] {
		r.marks = other[r.marks]
	}
	r.note("%q was taken for each task's %s; if it is the %s, pass --marks %[3]s", r.in.Fields[r.time.field], r.marks, other[r.marks])
}

// clearlyFewer is the factor by which one reading's steps back must be fewer than another's.
const clearlyFewer = 4

// stepsBack counts the tasks that end before the one above, if each ends so many of its durations after its time.
func stepsBack(tasks []Task, durations, grain time.Duration) (n int) {
	slack := max(grain-1, 10*time.Millisecond) // writers race a little
	for i := 1; i < len(tasks); i++ {
		if tasks[i].Arrival+durations*tasks[i].Duration < tasks[i-1].Arrival+durations*tasks[i-1].Duration-slack {
			n++
		}
	}
	return n
}

// scatter moves tasks at random within the step to which their times were cut, if any share a time.
// Left on one instant, they would be a burst that never happened.
func (r *reader) scatter(tasks []Task, grain time.Duration) {
	// Drawing in order of duration gives the same result whatever the order of the rows.
	slices.SortFunc(tasks, byArrivalAndDuration)
	tied := false
	for i := 1; i < len(tasks) && !tied; i++ {
		tied = tasks[i].Arrival == tasks[i-1].Arrival
	}
	if !tied {
		return
	}
	for i := range tasks {
		tasks[i].Arrival += time.Duration(r.arrivals.Int64N(int64(grain)))
	}
	r.note("times are given only to %v, so each was moved at random within that (seed %d)", grain, r.opts.Seed)
}

// assumeStart lets a column such as "timestamp" stand for the start, unless reading it
// as the end gives a peak that differs by more than chance would explain.
func (r *reader) assumeStart(tasks []Task) error {
	name := r.in.Fields[r.time.field]
	sortTasks(tasks)
	ifStart := PeakConcurrency(tasks)
	mirror(tasks)
	ifEnd := PeakConcurrency(tasks)
	mirror(tasks)
	low, high := float64(min(ifStart, ifEnd)), float64(max(ifStart, ifEnd))
	if high-low > max(low/10, 2*math.Sqrt(low)) {
		return fmt.Errorf("cannot tell whether %q marks a task's start or its end, and it matters (a peak of %d at once, or of %d): "+
			"pass --marks start or --marks end", name, ifStart, ifEnd)
	}
	r.note("%q was taken for each task's start; if it is the end, which gives much the same peak, pass --marks end", name)
	return nil
}

// mirror runs time backwards, which makes starts of ends.
func mirror(tasks []Task) {
	slices.Reverse(tasks)
	for i := range tasks {
		tasks[i].Arrival = -tasks[i].Arrival
	}
}
