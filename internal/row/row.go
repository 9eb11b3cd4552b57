// Package row spells the lines of a native trace, for the recorder and the simulator alike.
package row

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// The first line of a plain trace and of a recording.
const (
	PlainHeader = "arrival,duration\n"
	Header      = "arrival,duration,wait,outcome,concurrency\n"
)

// A Task is one row of a recording.
type Task struct {
	// Duration is how long it ran, and Wait how long it queued until it started or was rejected.
	Arrival, Duration, Wait time.Duration
	// Concurrency is how many tasks were running when it started, itself included.
	Concurrency int32
	Outcome     Outcome
}

// An Outcome is how a task ended.
type Outcome uint8

// The outcomes.
const (
	OK       Outcome = iota // it ran and succeeded
	Error                   // it ran and failed
	Overload                // it ran, and failed because something downstream had too much to do
	Rejected                // it never ran
)

// Outcomes spells each outcome, at its index.
var Outcomes = []string{OK: "ok", Error: "error", Overload: "overload", Rejected: "rejected"}

// AppendPlain appends one line of the kind that follows [PlainHeader].
func AppendPlain(b []byte, arrival, duration time.Duration) []byte {
	return append(appendTimes(b, arrival, duration), '\n')
}

// Append appends one line of the kind that follows [Header].
func (t Task) Append(b []byte) []byte {
	b = appendTimes(b, t.Arrival, t.Duration)
	b = appendSeconds(append(b, ','), t.Wait)
	b = append(append(b, ','), Outcomes[t.Outcome]...)
	b = strconv.AppendInt(append(b, ','), int64(t.Concurrency), 10)
	return append(b, '\n')
}

var recorded = regexp.MustCompile(`^[\d.]+,[\d.]+,[\d.]+,(ok|error|overload|rejected),\d+$`)

// IsRecorded reports whether a line is of the kind that follows [Header].
func IsRecorded(line string) bool { return recorded.MatchString(line) }

// A Gap stands for tasks that a recorder could not write. They ended between two times since the Unix epoch.
type Gap struct {
	Tasks    int64
	From, To time.Duration
}

// Join returns the gap that holds both. Either may be empty.
func (g Gap) Join(other Gap) Gap {
	if g.Tasks == 0 || other.Tasks == 0 {
		return cmp.Or(g, other)
	}
	return Gap{g.Tasks + other.Tasks, min(g.From, other.From), max(g.To, other.To)}
}

const gapLine = "# dropped %d rows that ended from %s to %s"

// Append appends the gap as a comment, which is what every release can pass over.
func (g Gap) Append(b []byte) []byte {
	return fmt.Appendf(b, gapLine+"\n", g.Tasks, appendSeconds(nil, g.From), appendSeconds(nil, g.To))
}

// ParseGap reads a line that [Gap.Append] wrote.
func ParseGap(line string) (g Gap, ok bool) {
	var from, to string
	_, err := fmt.Sscanf(line, gapLine, &g.Tasks, &from, &to)
	if err == nil {
		g.From, err = time.ParseDuration(from + "s")
	}
	if err == nil {
		g.To, err = time.ParseDuration(to + "s")
	}
	return g, err == nil && g.Tasks > 0 && 0 <= g.From && g.From <= g.To
}

// Continued begins the comment that says how many rows were written before a file of a bounded recording began.
const Continued = "# earlier rows: "

func appendTimes(b []byte, arrival, duration time.Duration) []byte {
	return appendSeconds(append(appendSeconds(b, arrival), ','), duration)
}

// appendSeconds works in integers because a float64 cannot hold an epoch time to the nanosecond.
func appendSeconds(b []byte, d time.Duration) []byte {
	if d < 0 {
		b, d = append(b, '-'), d.Abs()
	}
	b = strconv.AppendInt(b, int64(d/time.Second), 10)
	if d%time.Second == 0 {
		return b
	}
	// The added second keeps the fraction's leading zeros, and its digit makes way for the point.
	point := len(b)
	b = strconv.AppendInt(b, int64(time.Second+d%time.Second), 10)
	b[point] = '.'
	return bytes.TrimRight(b, "0")
}
