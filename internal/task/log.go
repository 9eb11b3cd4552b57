package task

import (
	"time"

	"github.com/tidepool/tidepool/record"
	"github.com/tidepool/tidepool/window"
)

// A Log feeds a recorder. Without one it does nothing, and never reads the clock.
type Log struct {
	Recorder *record.Recorder
	Clock    window.Clock
}

// An Entry travels with a task from one call of the [Log] to the next.
type Entry struct {
	arrived, started time.Duration
	concurrency      int
}

var outcomes = [...]record.Outcome{
	window.Succeeded:  record.OK,
	window.Failed:     record.Error,
	window.Overloaded: record.Overload,
	window.TimedOut:   record.Error,
}

// Arrive notes that a task was offered.
func (l *Log) Arrive(e *Entry) {
	if l.Recorder != nil {
		e.arrived = l.Clock.Elapsed()
	}
}

// Start notes that a task began to run, as one of busy.
func (l *Log) Start(e *Entry, busy int) {
	if l.Recorder != nil {
		e.started, e.concurrency = l.Clock.Elapsed(), busy
	}
}

// Finish records a task that ran.
func (l *Log) Finish(e *Entry, outcome window.Outcome) {
	if l.Recorder != nil {
		l.add(e, l.Clock.Elapsed()-e.started, outcomes[outcome])
	}
}

// Reject records a task that never started.
func (l *Log) Reject(e *Entry) {
	if l.Recorder != nil {
		e.started = l.Clock.Elapsed()
		l.add(e, 0, record.Rejected)
	}
}

func (l *Log) add(e *Entry, ran time.Duration, outcome record.Outcome) {
	l.Recorder.Add(record.Task{
		Arrival:     l.Clock.Origin.Add(e.arrived),
		Wait:        e.started - e.arrived,
		Duration:    ran,
		Outcome:     outcome,
		Concurrency: e.concurrency,
	})
}
