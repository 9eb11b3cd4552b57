package monitor

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"
)

const (
	// calm is how long a trouble must be gone to have ended. Experiments, retries and slow tasks leave shorter gaps.
	calm = time.Minute
	// remindAfter is how often a trouble that goes on is logged again.
	remindAfter = time.Hour
	// longestKey is how much of a key is shown, in characters, since a client may have chosen it.
	longestKey = 100
)

// An episode is the course of one trouble.
type episode struct {
	present, absent time.Duration
	began           time.Time // zero unless it is going on
	logged          float64   // how bad it was when it was last logged
}

// judgeLocked follows t through the latest snapshot, and reports whether there is a line to log.
func (m *Monitor) judgeLocked(t *trouble, e *episode) (l line, due bool) {
	now, span := m.whole.at, min(m.whole.span, Period) // any more, and the process was suspended
	begun, p := !e.began.IsZero(), m.paceLocked(t.begins)
	worst, weight, keys := m.worstLocked(t, begun)
	if weight == 0 {
		e.present, e.absent = max(0, e.present-span), e.absent+span
		// It ends only once its return could be logged, so that the log never says wrongly that all is well.
		if !begun || e.absent < calm || !p.allows(now) {
			return l, false
		}
		lasted := now.Sub(e.began) - e.absent + Period
		l = line{level: slog.LevelInfo, message: t.ends, args: []any{"lasted", lasted.Round(time.Second), "ended_ago", e.absent.Round(time.Second)}}
		*e, p.open = episode{}, false
		m.noteLineLocked(now, l, false)
		return l, true
	}

	if e.present, e.absent = min(t.after, e.present+span), 0; !begun && e.present < t.after {
		return l, false
	}
	weight *= float64(max(1, keys))
	if !begun {
		e.began, e.logged = now.Add(-t.after), weight
	}
	if known := p.open && now.Sub(p.last) < remindAfter && weight < 2*e.logged; known || !p.allows(now) {
		return l, false
	}
	e.logged, l = weight, line{level: t.level, message: t.begins, args: t.describe(worst)}
	if keys > 0 {
		l.args = append(l.args, "key", shorten(worst.key), "keys_affected", keys)
	}
	due = m.admitLocked(now, &l)
	return l, due
}

// worstLocked returns the key that has the trouble worst, and how many have it. Without keys, it returns the whole pool.
func (m *Monitor) worstLocked(t *trouble, begun bool) (worst *gauge, weight float64, keys int) {
	for _, g := range m.keys {
		w := t.weigh(g, begun)
		if w == 0 {
			continue
		}
		if keys++; keys == 1 || cmp.Or(cmp.Compare(weight, w), busierFirst(g, worst)) < 0 {
			worst, weight = g, w
		}
	}
	if m.keys == nil || keys == 0 && t.inSums {
		return &m.whole, t.weigh(&m.whole, begun), 0
	}
	return worst, weight, keys
}

func busierFirst(a, b *gauge) int {
	return cmp.Or(cmp.Compare(b.stats.Queued, a.stats.Queued), cmp.Compare(b.submitted+b.rejected, a.submitted+a.rejected), cmp.Compare(a.key, b.key))
}

// shorten cuts a key to a length that can be read.
func shorten(key string) string {
	if short := fmt.Sprintf("%.*s", longestKey, key); len(short) < len(key) {
		return short + "…"
	}
	return key
}
