package monitor

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidepool/tidepool/estimator"
)

const (
	// span is how far back a history goes.
	span = 5 * time.Minute
	// mostEvents is how many decisions are kept, and how many lines.
	mostEvents = 20
	// notable is the ratio by which a limit or a size must change to be told. Two limits that take turns are closer.
	notable = 1.6
)

var recording atomic.Bool

// Record makes every monitor keep a history from now on.
func Record() { recording.Store(true) }

// A history is empty unless [Record] was called. The oldest come first.
type history struct {
	figures   []Figures
	decisions []Event
	lines     []line
}

// An Event is a decision, or a line for the log.
type Event struct {
	Time   time.Time `json:"time"`
	Key    string    `json:"key,omitempty"`
	Text   string    `json:"text"`
	Detail string    `json:"detail,omitempty"`
}

// keep appends to the last most-1 items.
func keep[T any](items []T, item T, most int) []T {
	if items == nil {
		items = make([]T, 0, most)
	}
	return append(slices.Delete(items, 0, max(0, len(items)+1-most)), item)
}

func (m *Monitor) recordLocked() {
	if !recording.Load() {
		return
	}
	figures := &m.whole.figures
	if m.keys == nil {
		m.decideLocked(&m.whole)
	}
	for _, g := range m.keys {
		figures.Limit = min(figures.Limit, g.figures.Limit)
		m.decideLocked(g)
	}
	m.figures = keep(m.figures, *figures, int(span/Period))
}

// noteLineLocked keeps a line whether or not it is logged, unless it comes soon after its like, and no trouble has ended since.
func (m *Monitor) noteLineLocked(now time.Time, l line, soon bool) {
	if !recording.Load() {
		return
	}
	for _, earlier := range slices.Backward(m.lines) {
		if !soon || earlier.level == slog.LevelInfo {
			break
		}
		if earlier.message == l.message {
			return
		}
	}
	l.at = now
	m.lines = keep(m.lines, l, mostEvents)
}

// event calls the methods of users' errors, so no lock may be held.
func (l line) event() Event {
	var details []string
	for _, a := range slog.Group("", l.args...).Value.Group() {
		if a.Key != "stack" {
			details = append(details, strings.ReplaceAll(a.Key, "_", " ")+": "+a.Value.String())
		}
	}
	return Event{Time: l.at, Text: strings.ToUpper(l.message[:1]) + l.message[1:] + ".", Detail: strings.Join(details, " · ")}
}

// A decision is the part of a snapshot that Tidepool chose.
type decision struct {
	limit, suggested int
	constraint       estimator.Constraint
	text             string
}

// decideLocked tells in plain words how the decision has changed, if it is by enough.
func (m *Monitor) decideLocked(g *gauge) {
	s, was := &g.stats, &g.decided
	if was.limit == 0 {
		was.limit, was.suggested = cmp.Or(min(g.cfg.InitialLimit, s.Max), s.Max), s.Min
	}
	var said []string
	if s.Limit != was.limit && (s.Limit == s.Max || differ(s.Limit, was.limit)) {
		said = append(said, change("the limit", was.limit, s.Limit))
		was.limit = s.Limit
	}
	if !g.keyed && differ(s.Suggested+2, was.suggested+2) { // a small pool gains and loses a worker all the time
		said = append(said, change("the suggested size", was.suggested, s.Suggested))
		was.suggested = s.Suggested
	}
	constraint := s.Reason.Constraint
	if constraint == estimator.Min {
		constraint = estimator.Demand
	}
	if len(said) == 0 && (constraint == was.constraint || constraint == estimator.Demand && s.Limit < s.Max) {
		return
	}
	was.constraint = constraint
	text := strings.Join(append(said, g.explain()), " ")
	if text == was.text {
		return
	}
	was.text = text
	m.decisions = keep(m.decisions, Event{g.at, shorten(g.key), text, s.Reason.String()}, mostEvents)
}

func differ(a, b int) bool { return float64(max(a, b)) >= notable*float64(min(a, b)) }

func change(what string, from, to int) string {
	verb := "Raised"
	if to < from {
		verb = "Lowered"
	}
	return fmt.Sprintf("%s %s from %d to %d.", verb, what, from, to)
}

// explain says what matters most at the moment.
func (g *gauge) explain() string {
	switch s := &g.stats; {
	case s.Paused:
		return "Paused: no task starts."
	case g.stalled():
		return "No task is ending."
	case g.startsFail && (s.Queued > 0 || s.Workers < s.Min):
		return "Workers fail to start."
	case g.wasted > wastedShare && s.Limit == s.Max:
		return "Tasks time out, or overload the downstream."
	case g.is(estimator.Downstream):
		return "The limit follows what the downstream can take."
	case g.is(estimator.Trial):
		return "Trying a limit below Max, to see what the downstream can take."
	case g.is(estimator.Max):
		return fmt.Sprintf("The load could use %d workers, but Max is %d.", s.Wanted, s.Max)
	case g.late() && g.full():
		return "Tasks have started late, because of Max."
	case g.late():
		return "Tasks have started late."
	case g.submitted == 0 && s.Busy+s.Queued == 0:
		return "No tasks are coming."
	}
	return "The size follows the load."
}
