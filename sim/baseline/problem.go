package baseline

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

// A Problem is a workload, the conditions that it runs under, and the goal.
type Problem struct {
	Tasks []trace.Task
	// Model's TargetWait is not used: Config's is.
	Model sim.Model
	// Config gives the bounds, the goal and the interval.
	Config controller.Config
	// Thorough makes tuning go on from the best of each grid to the settings near
	// it. That takes about twice as long, and can save the autoscalers a tenth or more.
	Thorough bool
	// Progress, if set, is told how far a search has come. It is called from many goroutines.
	Progress func(done, total int64)
}

// A Trial is the outcome of one setting.
type Trial struct {
	Rival  Rival
	Result sim.Result
	// Met says whether the goal was met. A setting that misses it is not cheap, whatever it cost.
	Met bool
}

// Meets reports whether a result meets the goal.
func (p Problem) Meets(r sim.Result) bool {
	return r.WithinTarget >= p.Config.WithDefaults().TargetShare
}

// Run replays the problem against any policy, and scores it by the goal's target wait.
func (p Problem) Run(ctx context.Context, policy sim.Policy, observer sim.Observer) (sim.Result, error) {
	p.Model.TargetWait = p.Config.TargetWait
	return sim.Watch(ctx, p.Tasks, policy, p.Model, observer)
}

// Try replays the problem against one setting.
func (p Problem) Try(ctx context.Context, r Rival) (Trial, error) {
	return p.try(ctx, r, sim.Observer{})
}

func (p Problem) try(ctx context.Context, r Rival, observer sim.Observer) (Trial, error) {
	result, err := p.Run(ctx, r.Policy(p.Config), observer)
	if errors.Is(err, sim.ErrEndless) { // a run that never ends is a result, so the comparison goes on
		err = nil
	}
	return Trial{Rival: r, Result: result, Met: p.Meets(result)}, err
}

// Compare orders results from the best. Those that meet the goal come first,
// cheapest first. The rest follow by how near they come or, where
// concurrency can hurt, by the work that they get done and then by how soon.
func (p Problem) Compare(a, b sim.Result) int {
	cheaper := cmp.Compare(a.WorkerSeconds, b.WorkerSeconds)
	switch {
	case p.Meets(a) && p.Meets(b):
		return cheaper
	case p.Meets(a) == p.Meets(b) && p.Contended():
		return cmp.Or(compareRoughly(b.Goodput, a.Goodput), compareRoughly(secondsToFinish(a), secondsToFinish(b)), cheaper)
	default:
		return cmp.Or(cmp.Compare(b.WithinTarget, a.WithinTarget), cheaper)
	}
}

// compareRoughly goes in steps of 1%, so that a trifle does not outweigh the next measure.
func compareRoughly(a, b float64) int {
	return cmp.Compare(math.Round(100*math.Log(a)), math.Round(100*math.Log(b)))
}

// secondsToFinish is a task's mean time from arrival to end. The wait alone would favour starting every task at once.
func secondsToFinish(r sim.Result) float64 {
	return r.WaitMean.Seconds() + r.BusySeconds/float64(max(r.Completed, 1))
}

// Contended reports whether concurrency ever slows or overloads the downstream, so that more workers can be worse.
func (p Problem) Contended() bool {
	suffers := func(c sim.Conditions) bool {
		return c.Alpha > 0 || c.Beta > 0 || c.Capacity > 0 || c.OverloadAbove > 0 || c.RefuseAbove > 0
	}
	contended := suffers(p.Model.Downstream.Conditions)
	for _, change := range p.Model.Downstream.Changes {
		contended = contended || suffers(change.Conditions)
	}
	return contended
}

// missBudget is a number of misses past which no run can meet the goal.
func (p Problem) missBudget() int {
	return int(math.Ceil((1 - p.Config.WithDefaults().TargetShare) * float64(len(p.Tasks))))
}

// scale leaves the size for the search to find.
func (p Problem) scale() scale {
	cfg := p.Config.WithDefaults()
	s := scale{least: cfg.Min, most: clamp(len(p.Tasks)+p.Model.Slots, max(1, cfg.Min), cfg.Max), slots: p.Model.Slots, interval: cfg.Interval, thorough: p.Thorough}
	s.startDelay, s.crowding = p.Model.StartDelay, sync.OnceValue(func() *crowding { return measureCrowding(p.Tasks, p.Model) })
	if n := len(p.Tasks); n > 0 {
		s.span = p.Tasks[n-1].Arrival + p.Tasks[n-1].Duration
	}
	return s
}
