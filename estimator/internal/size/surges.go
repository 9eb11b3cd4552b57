package size

import (
	"math"

	"github.com/tidepool/tidepool/estimator/internal/schedule"
)

const (
	// A surge is ignored if its chance is under this many times the share of tasks that may miss.
	// Few surges hold over half of a period's tasks in their first start delay, so the goal can afford that.
	ignoredChance = 2
	// shortfall is the most that a queue is taken to show beyond the workers that there were, as a multiple of them.
	shortfall = 1.5
)

// surges plans for the surges that the schedule foretells.
type surges struct {
	learner *schedule.Learner // nil until workers are seen to start slowly
	schedule.Forecast

	level   float64 // the workers that would be busy if no task had waited
	backlog float64 // demand beyond that, at the last sample
	steady  float64 // the level during a surge, without its noise
	workers float64
}

func (u *surges) observe(s *step, goal Goal) {
	if s.onDemand() {
		u.Forecast = schedule.Forecast{}
		return
	}
	if u.learner == nil {
		u.learner = schedule.New()
	}
	u.level = max(0, s.load+(u.level-s.load)*fade(s.seconds, s.taskLength))
	u.learner.Observe(&schedule.Observation{
		Time: schedule.Seconds(s.End), Seconds: s.seconds,
		Arrivals: float64(s.Arrivals), Level: u.level, Peak: min(float64(s.PeakDemand)-u.backlog, shortfall*float64(s.PeakBusy)),
		Stride: s.stride, Interval: goal.Interval.Seconds(), MissShare: 1 - goal.TargetShare,
	})
	u.backlog = max(0, float64(s.Demand())-u.level)
	u.Forecast = u.learner.Foretell(u.level, s.lead+goal.Interval.Seconds(), goal.leastChance())
}

func (g Goal) leastChance() float64 { return min(0.05, ignoredChance*(1-g.TargetShare)) }

func (u *surges) plan(s *step, goal Goal, price float64) {
	worth := func(expected, variance, chance float64) float64 {
		deviation := math.Hypot(u.learner.Deviation(expected), math.Sqrt(variance))
		spread := spreadOf(expected, deviation, goal.TargetWait.Seconds()/s.taskLength)
		return math.Ceil(max(expected, worthKeeping(expected+1, spread, chance*price*expected/s.taskLength)))
	}
	var workers float64
	if u.Expected > 0 {
		workers = worth(u.Expected, u.Variance, u.Chance)
	}
	if u.Surging {
		noise := u.learner.Deviation(u.level)
		u.steady = min(max(u.steady, u.level-noise), u.level+noise)
		workers = max(workers, worth(u.steady, 0, 1))
	}
	if workers == 0 || u.Expected > 0 {
		u.steady = u.Expected
	}
	u.workers = workers
}
