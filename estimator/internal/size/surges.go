package size

import (
	"math"
	"time"

	"github.com/tidepool/tidepool/estimator/internal/schedule"
)

// unseenPeak is the most that a queue is taken to show of a surge's peak, as a multiple of the
// busy workers. A queue of short tasks is far longer than the workers that it lacks.
const unseenPeak = 1.5

// surges plans for the surges that the schedule predicts.
type surges struct {
	learner *schedule.Learner // nil until workers are seen to start slowly
	zone    *time.Location    // of the samples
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
	_, offset := s.End.Zone()
	u.Forecast = u.learner.Observe(&schedule.Observation{
		Time: schedule.Seconds(s.End), Seconds: s.seconds, Offset: float64(offset),
		Arrivals: float64(s.Arrivals), Level: u.level, Peak: min(float64(s.PeakDemand)-u.backlog, unseenPeak*float64(s.PeakBusy)),
		Interval: goal.Interval.Seconds(), Delay: s.delay, Horizon: s.lead + goal.Interval.Seconds(), MissShare: 1 - goal.TargetShare,
	})
	u.zone, u.backlog = s.End.Location(), max(0, float64(s.Demand())-u.level)
}

// plan keeps the workers that pay for the surges to come, and follows the present one down.
func (u *surges) plan(s *step, price float64) {
	worth := func(expected, variance, chance float64) float64 {
		deviation := math.Hypot(u.learner.Deviation(expected), math.Sqrt(variance))
		stake := chance * price * expected / s.taskLength
		// The price rests on the load between surges, of which there may be none.
		return math.Ceil(max(expected+deviation, worthKeeping(expected+1, spreadOf(expected, deviation, s.targetWait), stake)))
	}
	u.workers = 0
	if u.Expected > 0 {
		u.steady, u.workers = u.Expected, worth(u.Expected, u.Variance, u.Chance)
	}
	if u.Surging {
		noise := u.learner.Deviation(u.level)
		u.steady = clamp(u.steady, u.level-noise, u.level+noise)
		u.workers = max(u.workers, worth(u.steady, 0, 1))
	}
}
