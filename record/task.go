// Package record writes a trace of live work, which the simulate command can replay and tune for.
// It records times and outcomes only: never a payload, a query or a URL.
//
// # Format
//
// A recording is CSV, gzipped or not, and every later release reads it:
//
//	arrival,duration,wait,outcome,concurrency
//	1767225600.25,0.0125,0.000003,ok,4
//
// The first three columns are seconds, with up to nine decimals. Arrivals count from the Unix epoch, so
// recordings of several processes merge, but advance by the monotonic clock, so a change of the wall clock
// does not bend them. Rows stand in the order in which tasks ended. The fields of [Task] give each column's
// meaning. Later releases may add columns at the end, and change none of these.
//
// A line that begins with "# " is a comment. One says how many tasks were dropped, and when they ended. Another
// begins a file that follows a rotation, and says how many rows were written before it:
//
//	# dropped 1200 rows that ended from 1767225601.5 to 1767225602.25
//	# earlier rows: 5000000
package record

import (
	"strconv"
	"time"
)

// A Task is one finished or rejected unit of work.
type Task struct {
	// Arrival is when the task was submitted.
	Arrival time.Time
	// Wait is how long it queued, until it started or was rejected.
	Wait time.Duration
	// Duration is how long it ran: zero if it was rejected.
	Duration time.Duration
	// Outcome is how it ended.
	Outcome Outcome
	// Concurrency is how many tasks were running when it started, itself included.
	Concurrency int
}

// An Outcome is how a task ended.
type Outcome uint8

// The outcomes, written as ok, error, overload and rejected.
const (
	OK       Outcome = iota // it ran and succeeded
	Error                   // it ran and failed
	Overload                // it ran, and failed because something downstream had too much to do
	Rejected                // it never ran
)

// String returns the outcome as a recording spells it.
func (o Outcome) String() string {
	switch o {
	case OK:
		return "ok"
	case Error:
		return "error"
	case Overload:
		return "overload"
	case Rejected:
		return "rejected"
	}
	return "Outcome(" + strconv.Itoa(int(o)) + ")"
}
