package tune

import (
	"math"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/scaling"
)

const (
	// affordableSteps is how many of the controller's steps a replay can afford, if it has fewer tasks than that.
	affordableSteps = 400_000
	// silenceSteps is about what a silence costs, however long: the simulator skips through it.
	silenceSteps = 500
	// safeInterval is short enough for any pool. So is the length of its mean task.
	safeInterval = time.Second
)

// suitableInterval lengthens the default for a long, sparse trace. There nearly
// every sample would be empty, and stepping through them would take minutes.
func (r replay) suitableInterval() time.Duration {
	if r.model.Slots > 0 {
		return scaling.DefaultInterval
	}
	interval, longest := controller.Config{}.WithDefaults().Interval, max(safeInterval, r.meanDuration())
	for r.steps(interval) > max(affordableSteps, len(r.tasks)) && roundDuration(interval+1) <= longest {
		interval = roundDuration(interval + 1)
	}
	return interval
}

func (r replay) steps(interval time.Duration) int {
	var active, last time.Duration
	for _, task := range r.tasks {
		active, last = active+min(task.Arrival-last, silenceSteps*interval), task.Arrival
	}
	return int(active / interval)
}

// roundDuration rounds up to a length that people use: 1, 2 or 5 times a power of ten of some unit.
func roundDuration(d time.Duration) time.Duration {
	unit := time.Microsecond
	for _, larger := range []time.Duration{time.Minute, time.Hour} {
		if d > larger*5/6 {
			unit = larger
		}
	}
	return unit * time.Duration(roundUp(float64(d)/float64(unit), 1, 2, 5))
}

// roundUp returns the least whole number, no less than x, that is a power of ten times one of the steps.
func roundUp(x float64, steps ...float64) int {
	for power := 1.0; ; power *= 10 {
		for _, step := range steps {
			if n := math.Round(step * power); n >= x {
				return int(n)
			}
		}
	}
}
