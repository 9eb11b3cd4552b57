package baseline

import (
	"context"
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
}

// A Trial is the outcome of one setting.
type Trial struct {
	Rival  Rival
	Result sim.Result
	// Met says whether the goal was met. A setting that misses it is not cheap, whatever it cost.
	Met bool
}

// Tune returns, for each rival, the cheapest setting that it finds to meet the goal. If none does, it returns
// the nearest or, where concurrency can hurt, the one that gets most done. The setting that it is
// given takes part too, and is the only one for a rival from outside this package.
// It uses every core, and the answer does not depend on their number.
func (p Problem) Tune(ctx context.Context, rivals ...Rival) ([]Trial, error) {
	if err := p.Config.Validate(); err != nil {
		return nil, err
	}
	s, extent := newSearch(ctx, p), p.extent()
	fixed, err := s.best(ctx, new(Fixed).grid(extent))
	if err != nil {
		return nil, err
	}
	extent.size = fixed.Rival.(*Fixed).Size

	grids := make([][]ladder, len(rivals))
	for i, r := range rivals {
		if _, isFixed := r.(*Fixed); !isFixed {
			if t, ok := r.(tunable); ok {
				grids[i] = t.grid(extent)
			}
			grids[i] = append(grids[i], ladder{rungs: 1, rung: func(int) Rival { return r }})
			s.steps += int64(len(grids[i]))
		}
	}
	s.done.Store(0)
	return inParallel(ctx, grids, func(ctx context.Context, grid []ladder) (Trial, error) {
		if grid == nil {
			return fixed, nil
		}
		return s.best(ctx, grid)
	})
}

// Try replays the problem against each rival as it is, on every core.
func (p Problem) Try(ctx context.Context, rivals ...Rival) ([]Trial, error) {
	s := newSearch(ctx, p)
	s.steps = int64(len(rivals))
	return inParallel(ctx, rivals, func(ctx context.Context, r Rival) (Trial, error) {
		defer s.advance(1)
		return s.try(ctx, r, nil)
	})
}

// missBudget is a number of misses past which no run can meet the goal.
func (p Problem) missBudget() int {
	return int(math.Ceil((1 - p.Config.WithDefaults().TargetShare) * float64(len(p.Tasks))))
}

// extent leaves the size for the search to find.
func (p Problem) extent() extent {
	cfg := p.Config.WithDefaults()
	s := extent{least: cfg.Min, most: clamp(len(p.Tasks)+p.Model.Slots, max(1, cfg.Min), cfg.Max), slots: p.Model.Slots, interval: cfg.Interval, thorough: p.Thorough}
	s.startDelay, s.hourlyNeed = p.Model.StartDelay, sync.OnceValue(func() *hourlyNeed { return measureHourlyNeed(p.Tasks, p.Model) })
	if n := len(p.Tasks); n > 0 {
		s.span = p.Tasks[n-1].Arrival + p.Tasks[n-1].Duration
	}
	return s
}
