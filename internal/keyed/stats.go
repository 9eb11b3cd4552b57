package keyed

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tidepool/tidepool/controller"
)

// StatsByKey returns a snapshot of each key's gate. The empty key is there once it has had a task, or if no other is.
func (g *Gates) StatsByKey() map[string]controller.Stats {
	byKey, _ := g.readKeys()
	return byKey
}

// readKeys also returns the totals of the keys that have gone. Every task needs the
// lock, so it is held only to list the gates, and not while thousands of them are read.
func (g *Gates) readKeys() (byKey map[string]controller.Stats, gone controller.Stats) {
	type listed struct {
		key    string
		gate   *gate
		before *controller.Stats
	}
	g.mu.Lock()
	all, gone := make([]listed, 0, len(g.byKey)), g.dropped
	for key, k := range g.byKey {
		all = append(all, listed{key, k, k.before})
	}
	g.mu.Unlock()

	byKey = make(map[string]controller.Stats, len(all)+1)
	for _, k := range all {
		s := k.gate.Stats()
		if k.before != nil {
			addTotals(&s, k.before, -1)
			addTotals(&gone, k.before, 1)
		}
		byKey[k.key] = s
	}
	if s := g.rest.Stats(); s.Submitted > 0 || len(byKey) == 0 {
		byKey[""] = s
	}
	return byKey, gone
}

// Stats returns the sums over the keys, with the reason of the busiest. Totals include the keys that were dropped.
func (g *Gates) Stats() controller.Stats {
	sum, _ := g.snapshot()
	return sum
}

// snapshot is a [monitor.Source].
func (g *Gates) snapshot() (sum controller.Stats, byKey map[string]controller.Stats) {
	if g.mode == None {
		return g.rest.Stats(), nil
	}
	byKey, sum = g.readKeys()
	var busiest controller.Stats
	var waited, meanBusy float64
	for i, key := range slices.Sorted(maps.Keys(byKey)) {
		s := byKey[key]
		if i == 0 || cmp.Or(cmp.Compare(s.Busy+s.Queued, busiest.Busy+busiest.Queued), cmp.Compare(s.ArrivalRate, busiest.ArrivalRate)) > 0 {
			busiest = s
		}
		addTotals(&sum, &s, 1)
		sum.Workers += s.Workers
		sum.Busy += s.Busy
		sum.Queued += s.Queued
		sum.Suggested = min(s.Max, sum.Suggested+s.Suggested)
		sum.Limit = min(s.Max, sum.Limit+s.Limit)
		sum.Wanted += s.Wanted
		sum.ArrivalRate += s.ArrivalRate
		sum.Throughput += s.Throughput
		sum.Stalled = sum.Stalled || s.Stalled
		waited += float64(s.MeanWait) * s.Throughput
		if s.WorkerThroughput > 0 {
			meanBusy += s.Throughput / s.WorkerThroughput
		}
	}
	sum.Name, sum.Min, sum.Max, sum.Paused, sum.Reason = busiest.Name, busiest.Min, busiest.Max, busiest.Paused, busiest.Reason
	sum.TargetShare = busiest.TargetShare
	if meanBusy > 0 {
		sum.MeanWait, sum.WorkerThroughput = time.Duration(waited/sum.Throughput), sum.Throughput/meanBusy
	}
	return sum, byKey
}

// addTotals adds those of s to sum, or takes them away if sign is -1.
func addTotals(sum, s *controller.Stats, sign int) {
	sum.Submitted += uint64(sign) * s.Submitted
	sum.Completed += uint64(sign) * s.Completed
	sum.Failed += uint64(sign) * s.Failed
	sum.Overloaded += uint64(sign) * s.Overloaded
	sum.Rejected += uint64(sign) * s.Rejected
	sum.TimedOut += uint64(sign) * s.TimedOut
	sum.Late += uint64(sign) * s.Late
	sum.BusySeconds += float64(sign) * s.BusySeconds
	sum.WaitSeconds += float64(sign) * s.WaitSeconds
	sum.Waits.Add(&s.Waits, sign)
}
