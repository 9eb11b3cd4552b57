package monitor

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidepool/tidepool/controller"
)

const (
	// mostKeys is how many keys a report lists.
	mostKeys = 50
	// recent is how long a trouble may be absent before its label says so.
	recent = 3 * Period
)

// running has the monitors between Start and Stop. Its lock comes after theirs.
var running = struct {
	sync.Mutex
	byID map[int]*Monitor
	last int
}{byID: map[int]*Monitor{}}

// A listing tells a pool from others, even if it has no name.
type listing struct {
	id      int
	callers [10]uintptr
}

func (m *Monitor) enlist() {
	running.Lock()
	defer running.Unlock()
	running.last++
	m.id = running.last
	running.byID[m.id] = m
}

func (m *Monitor) delist() {
	running.Lock()
	defer running.Unlock()
	delete(running.byID, m.id)
}

// Running returns the monitors of all open pools, by their IDs.
func Running() map[int]*Monitor {
	running.Lock()
	defer running.Unlock()
	return maps.Clone(running.byID)
}

// A Summary is the latest that is known of a pool or a key.
type Summary struct {
	ID       int      `json:"id,omitempty"`
	Name     string   `json:"name"`
	Troubles []string `json:"troubles,omitempty"`
	State    string   `json:"state"` // in plain words
	Idle     bool     `json:"idle"`  // in all of its history
	Now      Figures  `json:"now"`
}

// A Report is all that is known of a pool.
type Report struct {
	Summary
	MadeBy      string           `json:"made_by"`
	ObserveOnly bool             `json:"observe_only"`
	Stats       controller.Stats `json:"stats"`
	History     []Figures        `json:"history"`   // the oldest first
	Decisions   []Event          `json:"decisions"` // the newest first
	Log         []Event          `json:"log"`       // the newest first
	KeyCount    int              `json:"key_count,omitempty"`
	Keys        []Summary        `json:"keys,omitempty"` // those in trouble, and then the busiest
}

// Summary returns the latest snapshot. Like [Monitor.Report] it does not call the pool, so it works even if that is stuck.
func (m *Monitor) Summary() Summary {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.summaryLocked()
}

func (m *Monitor) summaryLocked() Summary {
	s := Summary{ID: m.id, Name: m.whole.cfg.Name, State: m.whole.explain(), Now: m.whole.figures, Idle: m.whole.at.Sub(m.whole.lastWork) > span}
	for i, e := range m.episodes {
		switch {
		case e.began.IsZero():
		case e.absent > recent:
			s.Troubles = append(s.Troubles, fmt.Sprintf("%s, %v ago", troubles[i].label, e.absent.Round(time.Second)))
		default:
			s.Troubles = append(s.Troubles, troubles[i].label)
		}
	}
	return s
}

// Report returns a copy of the history.
func (m *Monitor) Report() Report {
	m.mu.Lock()
	r := Report{
		Summary: m.summaryLocked(), ObserveOnly: m.whole.cfg.ObserveOnly, Stats: m.whole.stats,
		History: append([]Figures{}, m.figures...), Decisions: append([]Event{}, m.decisions...), Log: []Event{},
		KeyCount: len(m.keys), Keys: m.keysLocked(),
	}
	lines := slices.Clone(m.lines)
	m.mu.Unlock()

	r.MadeBy = m.madeBy()
	slices.Reverse(r.Decisions)
	for _, l := range slices.Backward(lines) {
		r.Log = append(r.Log, l.event())
	}
	return r
}

func (m *Monitor) keysLocked() (keys []Summary) {
	labels := map[*gauge][]string{}
	for _, g := range m.keys {
		for i, t := range troubles {
			if !m.episodes[i].began.IsZero() && t.weigh(g, true) > 0 {
				labels[g] = append(labels[g], t.label)
			}
		}
	}
	sorted := slices.SortedFunc(maps.Values(m.keys), func(a, b *gauge) int {
		return cmp.Or(cmp.Compare(len(labels[b]), len(labels[a])), busierFirst(a, b))
	})
	for _, g := range sorted[:min(len(sorted), mostKeys)] {
		keys = append(keys, Summary{Name: shorten(g.key), Troubles: labels[g], State: g.explain(), Now: g.figures})
	}
	return keys
}

// madeBy names the constructor, and the line that called it.
func (l *listing) madeBy() string {
	module := strings.TrimSuffix(reflect.TypeFor[Monitor]().PkgPath(), "internal/monitor")
	frames, constructor := runtime.CallersFrames(l.callers[:]), ""
	for {
		frame, more := frames.Next()
		inside, ours := strings.CutPrefix(frame.Function, module)
		folder, _, _ := strings.Cut(strings.ReplaceAll(inside, ".", "/"), "/")
		if !ours || !more || !slices.Contains([]string{"pool", "wrap", "internal"}, folder) {
			return fmt.Sprintf("%s at %s:%d", constructor, path.Base(frame.File), frame.Line)
		}
		constructor = path.Base(strings.ReplaceAll(inside, "[...]", ""))
	}
}
