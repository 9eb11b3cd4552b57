// Package trace reads, writes and generates the workloads that the simulator replays.
//
// [Load] reads the traces that people have: tables, access logs, load-test results, spans and
// counts per interval. It stops rather than guess, and its errors name the flag of the simulate command,
// and so the field of [Options], that settles the matter. [Generate] makes a trace from a shape of load.
//
// Every []Task that this package returns is sorted by arrival, and its first arrival is 0.
package trace

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/internal/source"
)

const (
	maxTasks    = 100_000_000 // in a trace; they take 16 bytes each
	maxDuration = year        // of one task

	year = 365 * day
	day  = 24 * time.Hour
)

var errTooManyTasks = fmt.Errorf("more than the limit of %d million tasks", maxTasks/1_000_000)

// A Task is one unit of work.
type Task struct {
	// Arrival is when the task was submitted, counted from the trace's first arrival.
	Arrival time.Duration
	// Duration is how long the task occupies a worker.
	Duration time.Duration
}

// A Trace is a workload. To change the Tasks of one that was loaded, put them in a new Trace.
type Trace struct {
	Tasks []Task
	// Start is the first arrival by the calendar, or zero if the input's times are offsets.
	Start time.Time
	// Notes says, a sentence each, what was synthesised or assumed in reading it.
	Notes []string
	// Source is for package tune and the simulate command. Its type may change in any release.
	Source source.Source
}

// Write writes the trace in the native form, with a recording's columns if it has them.
func (t *Trace) Write(w io.Writer) error {
	out := bufio.NewWriterSize(w, 64<<10) // it keeps its first error for Flush
	if t.Source.Recorded == nil || t.Source.Scale != 0 {
		_, _ = out.WriteString(row.PlainHeader)
		for _, task := range t.Tasks {
			_, _ = out.Write(row.AppendPlain(out.AvailableBuffer(), task.Arrival, task.Duration))
		}
		return out.Flush()
	}
	_, _ = out.WriteString(row.Header)
	for _, task := range t.Source.Recorded {
		if task.Outcome == row.Rejected {
			task.Duration = 0 // it was drawn, not measured
		}
		_, _ = out.Write(task.Append(out.AvailableBuffer()))
	}
	return out.Flush()
}

// sortTasks sorts by arrival. Unless they are in order already, ties go by duration, whatever the order of the rows.
func sortTasks(tasks []Task) {
	if !slices.IsSortedFunc(tasks, byArrival) {
		slices.SortFunc(tasks, byArrivalAndDuration)
	}
}

func byArrival(a, b Task) int { return cmp.Compare(a.Arrival, b.Arrival) }

func byArrivalAndDuration(a, b Task) int {
	return cmp.Compare(cmp.Or(a.Arrival-b.Arrival, a.Duration-b.Duration), 0)
}
