package monitor

import (
	"log/slog"
	"math"
	"time"

	"github.com/tidepool/tidepool/estimator"
)

const (
	// lasting is how long a full or stalled pool is left to get over it, since a burst is nothing to log.
	lasting = 30 * time.Second
	// firstStall stands for that until a task has ended, since they may all be long.
	firstStall = 5 * time.Minute
	// stallLengths is how many mean task lengths must pass with none ending. By chance, that happens once in 22,000 tasks on one worker.
	stallLengths = 10
	// deepCut is the least by which a collapse divides the tasks at once. An ordinary experiment, which is nothing to log, halves them.
	deepCut = 3
	// fewRejections may be callers who changed their minds.
	fewRejections = 5
	// wastedShare of the tasks is also where the estimator takes overloads for pressure.
	wastedShare = 0.1

	cannotStart = "cannot start a worker; will try again"
)

// A trouble is a state that an operator must know of.
type trouble struct {
	label        string // for the debug page
	begins, ends string
	level        slog.Level    // of its beginning
	after        time.Duration // it begins once it has been present for this much longer than absent
	inSums       bool          // it is looked for in the sums of the keys too, which count those that have gone
	// weigh returns how bad it is, and 0 if it is absent. When that has doubled, it is logged again.
	weigh    func(g *gauge, begun bool) float64
	describe func(g *gauge) []any
}

// The worst come first.
var troubles = [...]trouble{{
	label: "stalled", begins: "tasks wait, and none has ended for a long time", ends: "no longer stalled",
	level: slog.LevelWarn,
	weigh: func(g *gauge, _ bool) float64 { return oneIf(g.stalled()) },
	describe: func(g *gauge) []any {
		return []any{"for", g.stalledFor.Round(time.Second), "running", g.stats.Busy, "queued", g.stats.Queued}
	},
}, {
	label: "workers cannot start", begins: cannotStart, ends: "workers no longer fail to start",
	level: slog.LevelWarn,
	weigh: func(g *gauge, begun bool) float64 {
		return oneIf(g.failedStarts > 0 || begun && g.startsFail && g.stats.Starting > 0)
	},
	describe: func(g *gauge) []any { return []any{"error", g.startErr} },
}, {
	label: "tasks time out", begins: "tasks time out, or the downstream says that it is overloaded", ends: "tasks no longer time out",
	level: slog.LevelWarn, after: lasting / 3,
	weigh: func(g *gauge, _ bool) float64 { return oneIf(g.wasted > wastedShare) },
	describe: func(g *gauge) []any {
		return []any{"percent", math.Round(100 * g.wasted), "running", g.stats.Busy, "limit", g.stats.Limit}
	},
}, {
	label: "refusing tasks", begins: "tasks are refused, or give up waiting", ends: "tasks are no longer refused",
	level: slog.LevelWarn, inSums: true,
	weigh: func(g *gauge, _ bool) float64 {
		return oneIf(g.rejectedLately > fewRejections && float64(g.rejected) > (1-g.cfg.TargetShare)*float64(g.submitted))
	},
	describe: func(g *gauge) []any {
		return []any{"rejected", g.rejectedLately, "queued", g.stats.Queued, "limit", g.stats.Limit}
	},
}, {
	label: "limit lowered", begins: "the limit is down, to protect the downstream", ends: "the downstream no longer keeps the limit down",
	level: slog.LevelWarn, after: Period + Period/2,
	weigh: func(g *gauge, begun bool) float64 {
		if g.is(estimator.Downstream) || g.is(estimator.Trial) && (begun || g.peakBusy >= deepCut*g.stats.Limit) {
			return float64(g.stats.Max) / float64(max(1, g.stats.Limit))
		}
		return 0
	},
	describe: func(g *gauge) []any {
		return []any{"limit", g.stats.Limit, "max", g.stats.Max, "reason", g.stats.Reason.String()}
	},
}, {
	label: "paused", begins: "the pool is paused, and tasks wait", ends: "tasks no longer wait for a pause",
	level: slog.LevelInfo, after: lasting,
	weigh:    func(g *gauge, _ bool) float64 { return oneIf(g.stats.Paused && g.stats.Queued > 0) },
	describe: func(g *gauge) []any { return []any{"queued", g.stats.Queued} },
}, {
	// This is no warning, since it is how a batch runs. If tasks time out, a higher Max is no cure.
	label: "late at Max", begins: "the pool is at Max, and misses its goal", ends: "the pool no longer misses its goal at Max",
	level: slog.LevelInfo, after: lasting,
	weigh: func(g *gauge, _ bool) float64 { return oneIf(g.full() && g.late() && g.wasted <= wastedShare) },
	describe: func(g *gauge) []any {
		return []any{"max", g.stats.Max, "late_percent", math.Ceil(100 * g.lateShare), "target_wait", g.cfg.TargetWait}
	},
}}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
