// Package overlap works out which of a recording's tasks ran at once, and how long each would have taken alone.
package overlap

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

// tolerance is how far the concurrency column may stray from the overlap of
// the recorded tasks, as a share of it, before tasks are taken to be missing.
const tolerance = 0.25

// An Edge is the start or the end of a recorded task's run.
type Edge struct {
	At      time.Duration
	Task    int32
	Running int32 // from this edge to the next
	Starts  bool
}

// An Overlap is a recording's edges, in order of time.
type Overlap []Edge

// New returns the edges of the tasks that ran.
func New(recorded []row.Task) Overlap {
	edges := make(Overlap, 0, 2*len(recorded))
	for i, task := range recorded {
		if task.Outcome != row.Rejected && task.Duration > 0 {
			start := task.Arrival + task.Wait
			edges = append(edges, Edge{At: start, Task: int32(i), Starts: true}, Edge{At: start + task.Duration, Task: int32(i)})
		}
	}
	slices.SortFunc(edges, func(a, b Edge) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.step(), b.step()), cmp.Compare(a.Task, b.Task))
	})
	var running int32
	for i := range edges {
		running += edges[i].step()
		edges[i].Running = running
	}
	return edges
}

func (e Edge) step() int32 {
	if e.Starts {
		return 1
	}
	return -1
}

// Matches reports whether the overlap is the concurrency that was recorded. It
// is not when a recording was filtered or sampled, or merged with another.
func (o Overlap) Matches(recorded []row.Task) bool {
	var sum, apart int64
	for _, e := range o {
		if column := recorded[e.Task].Concurrency; e.Starts && column > 0 {
			sum += int64(column)
			apart += int64(max(column-e.Running, e.Running-column))
		}
	}
	return float64(apart) <= tolerance*float64(sum)
}

// Peak is the most tasks that ran at once. It prefers the column, which rounded times cannot inflate.
func (o Overlap) Peak(recorded []row.Task) int {
	var column, overlapping int32
	for _, e := range o {
		column, overlapping = max(column, recorded[e.Task].Concurrency), max(overlapping, e.Running)
	}
	return int(cmp.Or(column, overlapping))
}

// Solo returns a recording's tasks with the durations that they would have had alone, given the
// contention under which they were recorded. Replaying the recorded durations under that
// contention would apply it twice. The tasks of any other trace are returned as they are.
func Solo(t *trace.Trace, alpha, beta float64) []trace.Task {
	recorded := sim.Conditions{Alpha: alpha, Beta: beta}
	if recorded == (sim.Conditions{}) || t.Source.Recorded == nil {
		return t.Tasks
	}
	tasks := Unscaled(t)
	var progress time.Duration // the solo time of a task that had run since the beginning
	var last Edge
	for _, e := range New(t.Source.Recorded) {
		progress += time.Duration(float64(e.At-last.At) * recorded.Speed(int(last.Running)))
		if last = e; e.Starts {
			tasks[e.Task].Duration = -progress
		} else {
			tasks[e.Task].Duration += progress
		}
	}
	return Rescale(t, tasks)
}

// Unscaled returns a copy of t's tasks. Those of a recording are at the load at which their durations were measured.
func Unscaled(t *trace.Trace) []trace.Task {
	if t.Source.Recorded == nil {
		return slices.Clone(t.Tasks)
	}
	tasks := make([]trace.Task, len(t.Source.Recorded))
	for i, task := range t.Source.Recorded {
		tasks[i] = trace.Task{Arrival: task.Arrival, Duration: task.Duration}
	}
	return tasks
}

// Rescale undoes [Unscaled], for tasks whose durations may have been changed.
func Rescale(t *trace.Trace, tasks []trace.Task) []trace.Task {
	if t.Source.Recorded != nil && t.Source.Scale != 0 {
		tasks, _ = trace.Scale(tasks, t.Source.Scale, t.Source.Seed) // as many were scaled when t was loaded
	}
	return tasks
}
