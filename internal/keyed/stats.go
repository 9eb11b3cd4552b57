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

func (g *Gates) snapshot() (byKey map[string]controller.Stats, dropped controller.Stats) {
	g.mu.Lock()
	gates, dropped := maps.Clone(g.byKey), g.dropped
	dropped.Name = g.cfg.Name
	g.mu.Unlock()
	byKey = make(map[string]controller.Stats, len(gates)+1)
	for key, k := range gates {
		byKey[key] = k.Stats()
	}
	if s := g.rest.Stats(); s.Submitted > 0 || len(gates) == 0 {
		byKey[""] = s
	}
	return byKey, dropped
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
		addTotals(&sum, &s)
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
	sum.Min, sum.Max, sum.Paused, sum.Reason = busiest.Min, busiest.Max, busiest.Paused, busiest.Reason
	if meanBusy > 0 {
		sum.MeanWait, sum.WorkerThroughput = time.Duration(waited/sum.Throughput), sum.Throughput/meanBusy
	}
	return sum
}

func addTotals(sum, s *controller.Stats) {
	sum.Submitted += s.Submitted
	sum.Completed += s.Completed
	sum.Failed += s.Failed
	sum.Overloaded += s.Overloaded
	sum.Rejected += s.Rejected
	sum.Late += s.Late
	sum.BusySeconds += s.BusySeconds
	sum.WaitSeconds += s.WaitSeconds
}
