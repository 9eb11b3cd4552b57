package scaling

import (
	"math"
	"time"
)

const (
	// MaxAge is how old totals may be before they are stale: two of Prometheus's default scrape intervals.
	MaxAge = 2 * time.Minute
	// learningLeads is how many leads a loop must have seen before it scales down.
	learningLeads = 3
	// stuckLeads is how many leads most replicas may be unready before they are thought stuck.
	stuckLeads = 3
	// spareReplicas may be added even then, since the fault may be one node's.
	spareReplicas = 4
	// wakeFor is how long a replica is kept that was started for lack of metrics. If
	// the queue's metric comes from the pods, the workload is blind again without it.
	wakeFor = time.Hour
	// mostTasks is beyond any real gauge, and any real count in one interval.
	mostTasks = math.MaxInt32
)

// A Hold is a reason not to scale down.
type Hold uint8

// The holds.
const (
	NoHold Hold = iota
	Learning
	Unscraped
	Woken
	Partial
	Stale
	Missing
)

var holds = [...]struct{ name, explanation string }{
	NoHold:    {},
	Learning:  {"learning", "too little load has been seen yet"},
	Unscraped: {"unscraped", "the metrics have not been scraped since the last decision"},
	Woken:     {"woken", "the metrics were missing while there was no replica"},
	Partial:   {"partial", "part of the metrics is missing"},
	Stale:     {"stale", "the metrics are over " + MaxAge.String() + " old"},
	Missing:   {"missing", "a metric is missing, negative or not a number"},
}

func (h Hold) String() string { return holds[h].name }

// Explain says what is the matter.
func (h Hold) Explain() string { return holds[h].explanation }

// A guard keeps doubtful metrics from costing a workload its replicas, and broken pods from multiplying.
type guard struct {
	scraped    time.Time // of the last totals
	usableAt   time.Time // when totals were last usable, or else of the first step
	readyAt    time.Time // when half of the replicas were last ready, or else of the first step
	wokenUntil time.Time
}

// stuck reports whether most replicas are not coming up, so that asking for more would not help.
func (g *guard) stuck(o Observation, lead time.Duration) bool {
	if 2*o.Ready >= o.Replicas || g.readyAt.IsZero() {
		g.readyAt = o.Time
	}
	return o.Time.Sub(g.readyAt) > stuckLeads*lead
}

// check returns the hold, and the fewest replicas that it allows. Seen is how much load the loop has learnt from.
func (g *guard) check(o Observation, seen, lead time.Duration) (hold Hold, least int) {
	if o.usable() || g.usableAt.IsZero() {
		g.usableAt = o.Time
	}
	if o.Replicas == 0 && o.Time.Sub(g.usableAt) >= min(lead, MaxAge) { // tasks may be waiting unseen
		g.wokenUntil = o.Time.Add(wakeFor)
	}
	if o.Time.Before(g.wokenUntil) {
		least = 1
	}
	fresh := o.Scraped.After(g.scraped)
	g.scraped = o.Scraped

	switch {
	case !o.whole():
		hold = Missing
	case o.stale():
		hold = Stale
	case o.Silent > 0 || o.Incomplete:
		hold = Partial
	case seen < learningLeads*lead:
		hold = Learning
	case !fresh:
		hold = Unscraped
	case least > 0 && o.Replicas <= least:
		return Woken, least
	default:
		return NoHold, least
	}
	return hold, max(least, o.Replicas)
}

func (t Totals) usable() bool    { return t.whole() && !t.stale() }
func (t Totals) stale() bool     { return t.Time.Sub(t.Scraped) > MaxAge }
func (t Totals) whole() bool     { return valid(t.Running) && valid(t.Waiting) && valid(t.Completed) }
func (t Totals) demand() float64 { return t.Running + t.Waiting }

// withoutReplicas fills in the totals that come from replicas, for a time when there may be none.
func (t Totals) withoutReplicas() Totals {
	if math.IsNaN(t.Running) {
		t.Running = 0
	}
	if math.IsNaN(t.Completed) && t.Running == 0 {
		t.Completed = 0
	}
	return t
}

func valid(tasks float64) bool { return tasks >= 0 && tasks <= mostTasks } // false for NaN

func orZero(tasks float64) float64 {
	if !valid(tasks) {
		return 0
	}
	return tasks
}
