package main

import (
	"context"
	"slices"
	"strings"

	"github.com/tidepool/tidepool/internal/policies"
	"github.com/tidepool/tidepool/internal/ranking"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
)

// An entry is one policy's result in one case.
type entry struct {
	Setting string
	Met     bool
	sim.Result
}

// rivals is what Tidepool is measured against in one case.
type rivals struct {
	Fixed, Cron, StockKnative entry
	Tuned                     []entry // of every family that does not know the schedule, Fixed included, the best first
}

// A row is one case.
type row struct {
	name     string
	tidepool entry
	rivals
}

func (r row) againstFixed() float64 { return r.tidepool.Waste() / r.Fixed.Waste() }
func (r row) againstRival() float64 { return r.tidepool.Waste() / r.Tuned[0].Waste() }
func (r row) againstStarts() float64 { // at least one each, or a case without starts would decide the mean
	return float64(max(1, r.tidepool.WorkerStarts)) / float64(max(1, r.StockKnative.WorkerStarts))
}

func score(ctx context.Context, c testCase, known cache) (row, error) {
	p, err := c.problem()
	if err != nil {
		return row{}, err
	}
	ours, err := p.Try(ctx, policies.Adaptive)
	if err != nil {
		return row{}, err
	}
	if _, ok := known[c.key()]; !ok {
		if known[c.key()], err = tuneRivals(ctx, p); err != nil {
			return row{}, err
		}
	}
	return row{name: c.Name, tidepool: newEntry(ours[0]), rivals: known[c.key()]}, nil
}

func tuneRivals(ctx context.Context, p baseline.Problem) (rivals, error) {
	knative, err := baseline.Parse("knative")
	if err != nil {
		return rivals{}, err
	}
	stock, err := p.Try(ctx, knative)
	if err != nil {
		return rivals{}, err
	}
	trials, err := p.Tune(ctx, policies.For(p.Model)[1:]...)
	if err != nil {
		return rivals{}, err
	}
	slices.SortStableFunc(trials, func(a, b baseline.Trial) int { return ranking.Compare(a.Result, b.Result, p.Config, p.Model) })
	r := rivals{StockKnative: newEntry(stock[0])}
	for _, t := range trials {
		if t.Rival.Name() == "cron" {
			r.Cron = newEntry(t)
			continue
		}
		r.Tuned = append(r.Tuned, newEntry(t))
		if _, isFixed := t.Rival.(*baseline.Fixed); isFixed {
			r.Fixed = newEntry(t)
		}
	}
	return r, nil
}

func newEntry(t baseline.Trial) entry {
	return entry{Setting: strings.Join(append([]string{t.Rival.Name()}, policies.Flags(t.Rival)...), " "), Met: t.Met, Result: t.Result}
}
