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
	byKey, _ := g.snapshot()
	return byKey
}

// snapshot also returns the totals of the keys that have gone.
func (g *Gates) snapshot() (byKey map[string]controller.Stats, gone controller.Stats) {
	g.mu.Lock()
	defer g.mu.Unlock()
	byKey, gone = make(map[string]controller.Stats, len(g.byKey)+1), g.dropped
	for key, k := range g.byKey {
		s := k.Stats()
		addTotals(&s, &k.before, -1)
		addTotals(&gone, &k.before, 1)
		byKey[key] = s
	}
	if s := g.rest.Stats(); s.Submitted > 0 || len(byKey) == 0 {
		byKey[""] = s
	}
	return byKey, gone
}

// Stats returns the sums over the keys, with the reason of the busiest. Totals include the keys that were dropped.
func (g *Gates) Stats() controller.Stats {
	if g.mode == None {
		return g.rest.Stats()
	}
	byKey, sum := g.snapshot()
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
	if meanBusy > 0 {
		sum.MeanWait, sum.WorkerThroughput = time.Duration(waited/sum.Throughput), sum.Throughput/meanBusy
	}
	return sum
}

// addTotals adds those of s to sum, or takes them away if sign is -1.
func addTotals(sum, s *controller.Stats, sign int) {
	sum.Submitted += uint64(sign) * s.Submitted
	sum.Completed += uint64(sign) * s.Completed
	sum.Failed += uint64(sign) * s.Failed
	sum.Overloaded += uint64(sign) * s.Overloaded
	sum.Rejected += uint64(sign) * s.Rejected
	sum.Late += uint64(sign) * s.Late
	sum.BusySeconds += float64(sign) * s.BusySeconds
	sum.WaitSeconds += float64(sign) * s.WaitSeconds
}
