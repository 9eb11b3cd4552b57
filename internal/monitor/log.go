package monitor

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"
)

// The pause after a message doubles from the first to the longest, so it is logged at most seven times in an hour.
// After an hour without it, the pauses start afresh.
const (
	firstPause   = time.Minute
	longestPause = 15 * time.Minute
	forgetAfter  = time.Hour
)

type line struct {
	level   slog.Level
	message string
	args    []any
	at      time.Time // is set only in a history
}

// A pace is how often one message has been logged.
type pace struct {
	last    time.Time
	pause   time.Duration
	skipped int
	open    bool // no line has said since that the trouble is over
}

func (p *pace) allows(now time.Time) bool { return now.Sub(p.last) >= p.pause }

func (m *Monitor) paceLocked(message string) *pace {
	if m.paces[message] == nil {
		m.paces[message] = new(pace)
	}
	return m.paces[message]
}

// Log writes a line, unless the message, which must be a constant, was logged too recently.
// An error is always written, since it may be the only trace of a panic or of a lost job.
func (m *Monitor) Log(level slog.Level, message string, args ...any) {
	l := line{level: level, message: message, args: args}
	m.mu.Lock()
	admitted := m.admitLocked(time.Now(), &l)
	m.mu.Unlock()
	if admitted {
		m.write(l)
	}
}

// StartFailed logs why a worker could not start.
func (m *Monitor) StartFailed(err error) {
	m.mu.Lock()
	m.whole.startErr = err
	m.mu.Unlock()
	m.Log(slog.LevelWarn, cannotStart, "error", err)
}

// configChangeLocked returns a line if settings have changed since the last such line, and there may be another.
func (m *Monitor) configChangeLocked() []line {
	was, now := m.told, m.whole.cfg
	l := line{level: slog.LevelInfo, message: "the Config has changed", args: slices.Concat(
		changed("min", was.Min, now.Min), changed("max", was.Max, now.Max),
		changed("target_wait", was.TargetWait, now.TargetWait), changed("target_share", was.TargetShare, now.TargetShare),
		changed("no_ceiling", was.NoCeiling, now.NoCeiling), changed("observe_only", was.ObserveOnly, now.ObserveOnly))}
	if len(l.args) == 0 || !m.paceLocked(l.message).allows(m.whole.at) {
		return nil
	}
	m.told = now
	m.admitLocked(m.whole.at, &l)
	return []line{l}
}

func changed[T comparable](name string, was, now T) []any {
	if was == now {
		return nil
	}
	return []any{name, fmt.Sprintf("%v to %v", was, now)}
}

// admitLocked reports whether to write l, to which it adds how many like it were not written.
func (m *Monitor) admitLocked(now time.Time, l *line) bool {
	p := m.paceLocked(l.message)
	m.noteLineLocked(now, *l, !p.allows(now))
	if l.level < slog.LevelError && !p.allows(now) {
		p.skipped++
		return false
	}
	if p.skipped > 0 {
		l.args = append(l.args, "skipped", p.skipped)
	}
	if now.Sub(p.last) >= forgetAfter {
		p.pause = 0
	}
	*p = pace{last: now, pause: min(max(firstPause, 2*p.pause), longestPause), open: true}
	return true
}

func (m *Monitor) write(l line) {
	defer func() { _ = recover() }() // there is nowhere to report a logger's own panic
	cfg := m.config()
	logger := cmp.Or(cfg.Logger, slog.Default()).With("pool", cfg.Name)
	if cfg.Name == "" {
		logger = logger.With("made_by", m.madeBy())
	}
	logger.Log(context.Background(), l.level, "tidepool: "+l.message, l.args...)
}
