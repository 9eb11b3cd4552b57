package monitor

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/tidepool/tidepool/estimator"
)

const (
	// lasting is how long a full or stalled pool is left to get over it, since a burst is nothing to log.
	lasting = 30 * time.Second
	// calm is how long a trouble must be gone to have ended. Experiments and retries leave shorter gaps.
	calm = 20 * time.Second
	// remindAfter is how often a trouble that goes on is logged again.
	remindAfter = time.Hour
	// stallLengths is how many mean task lengths must pass with none ending. By chance, that happens once in 22,000 tasks on one worker.
	stallLengths = 10
	// deepCut times the limit are running after a collapse. An ordinary experiment, which is nothing to log, only halves it.
	deepCut = 3
	// longestKey is how much of a key is shown, in characters, since a client may have chosen it.
	longestKey = 100

	cannotStart = "cannot start a worker; will try again"
)

// A trouble is a state that an operator must know of.
type trouble struct {
	label        string // for the debug page
	begins, ends string
	after        time.Duration // it begins once it has been present for this much longer than absent
	inSums       bool          // it is looked for in the sums of the keys too, which count those that have gone
	// weigh returns how bad it is, and 0 if it is absent. When that has doubled, it is logged again.
	weigh    func(g *gauge, begun bool) float64
	describe func(g *gauge) []any
}

// The worst come first.
var troubles = [...]trouble{{
	label: "stalled", begins: "tasks wait, and none has ended for a long time", ends: "no longer stalled",
	weigh: func(g *gauge, _ bool) float64 { return oneIf(g.stalled()) },
	describe: func(g *gauge) []any {
		return []any{"for", g.stalledFor.Round(time.Second), "running", g.stats.Busy, "queued", g.stats.Queued}
	},
}, {
	label: "workers cannot start", begins: cannotStart, ends: "workers no longer fail to start",
	weigh: func(g *gauge, begun bool) float64 {
		return oneIf(g.failedStarts > 0 || begun && g.startsFail && g.stats.Starting > 0)
	},
	describe: func(g *gauge) []any { return []any{"workers", g.stats.Workers} },
}, {
	label: "refusing tasks", begins: "tasks are refused, or give up waiting", ends: "tasks are no longer refused",
	inSums: true,
	weigh: func(g *gauge, _ bool) float64 {
		return oneIf(float64(g.rejected) > (1-g.cfg.TargetShare)*float64(g.submitted))
	},
	describe: func(g *gauge) []any {
		return []any{"rejected", g.rejected, "submitted", g.submitted, "in", g.span.Round(time.Second), "queued", g.stats.Queued, "limit", g.stats.Limit}
	},
}, {
	label: "limit lowered", begins: "the limit is down, to protect the downstream", ends: "the downstream no longer keeps the limit down",
	after: Period + Period/2,
	weigh: func(g *gauge, begun bool) float64 {
		if g.is(estimator.Downstream) || g.is(estimator.Trial) && (begun || g.stats.Busy >= deepCut*g.stats.Limit) {
			return float64(g.stats.Max) / float64(max(1, g.stats.Limit))
		}
		return 0
	},
	describe: func(g *gauge) []any {
		return []any{"limit", g.stats.Limit, "max", g.stats.Max, "reason", g.stats.Reason.String()}
	},
}, {
	label: "late at Max", begins: "the pool is at Max, and misses its goal", ends: "the pool no longer misses its goal at Max",
	after: lasting,
	weigh: func(g *gauge, _ bool) float64 { return oneIf(g.full() && g.late()) },
	describe: func(g *gauge) []any {
		return []any{
			"max", g.stats.Max, "wanted", g.stats.Wanted, "queued", g.stats.Queued,
			"late_percent", math.Ceil(100 * g.lateShare), "target_wait", g.cfg.TargetWait,
		}
	},
}}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// An episode is the course of one trouble.
type episode struct {
	present, absent time.Duration
	began           time.Time // zero unless it is going on
	logged          float64   // its weight, when it was last logged
}

// judgeLocked returns the lines to log for the latest snapshot.
func (m *Monitor) judgeLocked() (lines []line) {
	now, span := m.whole.at, min(m.whole.span, Period) // any more, and the process was suspended
	for i := range troubles {
		t, e := &troubles[i], &m.episodes[i]
		worst, weight, keys := m.worstLocked(t, !e.began.IsZero())
		if weight == 0 {
			e.present, e.absent = max(0, e.present-span), e.absent+span
			if !e.began.IsZero() && e.absent >= calm {
				lines = append(lines, m.endLocked(t, e)...)
			}
			continue
		}
		if e.present, e.absent = min(t.after, e.present+span), 0; e.began.IsZero() && e.present < t.after {
			continue
		}
		isNew, p := e.began.IsZero(), m.paceLocked(t.begins)
		due := !p.open || now.Sub(p.last) >= remindAfter || !isNew && weight >= 2*e.logged
		if isNew {
			e.began, e.logged = now, weight
		}
		if !due || !isNew && !p.allows(now) {
			continue
		}
		l := line{level: slog.LevelWarn, message: t.begins, args: t.describe(worst)}
		if keys > 0 {
			l.args = append(l.args, "key", shorten(worst.key), "keys_affected", keys)
		}
		if t.begins == cannotStart {
			l.args = append(l.args, "error", m.startErr)
		}
		if e.logged = weight; m.admitLocked(now, &l) {
			lines = append(lines, l)
		}
	}
	return lines
}

// endLocked returns a line if the beginning had one.
func (m *Monitor) endLocked(t *trouble, e *episode) []line {
	lasted := m.whole.at.Sub(e.began) - e.absent + Period
	l := line{level: slog.LevelInfo, message: t.ends, args: []any{"lasted", lasted.Round(time.Second), "limit", m.whole.stats.Limit}}
	*e = episode{}
	m.noteLineLocked(m.whole.at, l, false)
	p := m.paceLocked(t.begins)
	if !p.open {
		return nil
	}
	p.open = false
	return []line{l}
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
