package tune

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidepool/tidepool/record"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

// overlapTolerance is how far the concurrency column may stray from the overlap of
// the recorded tasks, as a share of it, before tasks are taken to be missing.
const overlapTolerance = 0.25

// An edge is the start or the end of a recorded task's run.
type edge struct {
	at      time.Duration
	task    int32
	running int32 // from this edge to the next
	starts  bool
}

// An overlap is a recording's edges, in order of time.
type overlap []edge

func newOverlap(t *trace.Trace) overlap {
	edges := make(overlap, 0, 2*len(t.Recorded))
	for i, r := range t.Recorded {
		if task := t.Tasks[i]; r.Outcome != record.Rejected && task.Duration > 0 {
			start := task.Arrival + r.Wait
			edges = append(edges, edge{at: start, task: int32(i), starts: true}, edge{at: start + task.Duration, task: int32(i)})
		}
	}
	slices.SortFunc(edges, func(a, b edge) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.step(), b.step()), cmp.Compare(a.task, b.task))
	})
	var running int32
	for i := range edges {
		running += edges[i].step()
		edges[i].running = running
	}
	return edges
}

func (e edge) step() int32 {
	if e.starts {
		return 1
	}
	return -1
}

// matches reports whether the overlap is the concurrency that was recorded. It
// is not when a recording was filtered or sampled, or merged with another.
func (o overlap) matches(recorded []trace.Recorded) bool {
	var sum, apart int64
	for _, e := range o {
		if column := recorded[e.task].Concurrency; e.starts && column > 0 {
			sum += int64(column)
			apart += int64(max(column-e.running, e.running-column))
		}
	}
	return float64(apart) <= overlapTolerance*float64(sum)
}

// peak is the most tasks that ran at once. It prefers the column, which rounded times cannot inflate.
func (o overlap) peak(recorded []trace.Recorded) int {
	var column, overlapping int32
	for _, e := range o {
		column, overlapping = max(column, recorded[e.task].Concurrency), max(overlapping, e.running)
	}
	return int(cmp.Or(column, overlapping))
}

// Solo returns a recording's tasks with the durations that they would have had alone, given the
// contention under which they were recorded. Replaying the recorded durations under that
// contention would apply it twice. The tasks of any other trace are returned as they are.
func Solo(t *trace.Trace, alpha, beta float64) []trace.Task {
	recorded := sim.Conditions{Alpha: alpha, Beta: beta}
	recording, scale := t.Unscaled()
	if recorded == (sim.Conditions{}) || recording.Recorded == nil {
		return t.Tasks
	}
	tasks := slices.Clone(recording.Tasks)
	var progress time.Duration // the solo time of a task that had run since the beginning
	var last edge
	for _, e := range newOverlap(recording) {
		progress += time.Duration(float64(e.at-last.at) * recorded.Speed(int(last.running)))
		if last = e; e.starts {
			tasks[e.task].Duration = -progress
		} else {
			tasks[e.task].Duration += progress
		}
	}
	return scale(tasks)
}
