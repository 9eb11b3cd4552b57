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
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/record"
)

// MaxSpan is the longest time from a trace's first arrival to its last.
const MaxSpan = 20 * year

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

// Recorded is what a recording knows about a task besides its arrival and duration.
type Recorded struct {
	// Wait is how long the task queued.
	Wait time.Duration
	// Concurrency is how many tasks were running when it started, itself included.
	Concurrency int32
	// Outcome is how it ended. A rejected task never ran, yet it was demand: its Duration is
	// drawn from the tasks that did run, so leave it out of any fit to measured durations.
	Outcome record.Outcome
}

// A Trace is a workload, and an account of how it was read.
type Trace struct {
	Tasks []Task
	// Recorded runs parallel to Tasks. It is nil unless the input was a recording, at its own load.
	Recorded []Recorded
	// Dropped is how many of a recording's tasks its recorder could not write. Copies of others stand in for them.
	Dropped int
	// Start is the first arrival by the calendar, or zero if the input's times are offsets.
	Start time.Time

	// Format names the input's format, such as "native" or "nginx". Several are joined by "+".
	Format string
	// Columns says which field was read as what.
	Columns []Column
	// Skips counts the rows that gave no task, by reason.
	Skips []Skip
	// Notes says, a sentence each, what was synthesised or assumed.
	Notes []string

	// recording is set if Tasks are its tasks scaled by factor. Their
	// durations were then measured at its concurrency, not at their own.
	recording *Trace
	factor    float64
	seed      uint64
}

// Unscaled returns a scaled recording at the load at which it was recorded, and the function that made
// t's tasks of its tasks. For any other trace it returns t, and a function that changes nothing.
func (t *Trace) Unscaled() (recording *Trace, scale func([]Task) []Task) {
	if t.recording == nil {
		return t, func(tasks []Task) []Task { return tasks }
	}
	return t.recording, func(tasks []Task) []Task { return scaled(tasks, t.factor, t.seed) }
}

// A Column is a field of the input, and how it was understood.
type Column struct {
	Name string `json:"name"`
	// Role is what the field was read as, such as "start", "end", "duration", "count" or "rate".
	Role string `json:"role"`
	// Unit is a unit of time such as "ms", or "date", or empty where none applies.
	Unit string `json:"unit,omitempty"`
}

// A Skip counts the rows that were left out for one reason.
type Skip struct {
	Reason string `json:"reason"`
	Rows   int    `json:"rows"`
	// First is the file and line of the first such row.
	First string `json:"first"`
}

// String describes the skipped rows in a phrase.
func (s Skip) String() string {
	if s.Rows == 1 {
		return fmt.Sprintf("1 row: %s (%s)", s.Reason, s.First)
	}
	return fmt.Sprintf("%d rows: %s (the first is %s)", s.Rows, s.Reason, s.First)
}

// rebase shifts sorted tasks so that the first arrives at 0.
func rebase(tasks []Task) {
	if len(tasks) == 0 {
		return
	}
	first := tasks[0].Arrival
	for i := range tasks {
		tasks[i].Arrival -= first
	}
}

// PeakConcurrency returns the most tasks that would run at once if none waited. They must be sorted by
// arrival. One that ends just as another arrives counts as ended, as it does in the simulator.
func PeakConcurrency(tasks []Task) (peak int) {
	ends := make([]time.Duration, len(tasks))
	for i, task := range tasks {
		ends[i] = task.Arrival + max(task.Duration, 1)
	}
	slices.Sort(ends)
	ended := 0
	for i, task := range tasks {
		for ends[ended] <= task.Arrival {
			ended++
		}
		peak = max(peak, i+1-ended)
	}
	return peak
}

// Write writes the trace in the native form, with a recording's columns if it has them.
func (t *Trace) Write(w io.Writer) error {
	header := row.PlainHeader
	if t.Recorded != nil {
		header = row.Header
	}
	out := bufio.NewWriterSize(w, 64<<10)
	_, err := out.WriteString(header)
	for i := 0; i < len(t.Tasks) && err == nil; i++ {
		_, err = out.Write(t.appendRow(out.AvailableBuffer(), i))
	}
	return out.Flush() // repeats the error of any Write
}

func (t *Trace) appendRow(line []byte, i int) []byte {
	task := t.Tasks[i]
	if t.Recorded == nil {
		return row.AppendPlain(line, task.Arrival, task.Duration)
	}
	seen := t.Recorded[i]
	if seen.Outcome == record.Rejected {
		task.Duration = 0 // it was drawn, not measured
	}
	return row.Append(line, task.Arrival, task.Duration, seen.Wait, seen.Outcome.String(), int(seen.Concurrency))
}
