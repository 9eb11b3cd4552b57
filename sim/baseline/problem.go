package baseline

import (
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
