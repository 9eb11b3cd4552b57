package estimator

import (
	"fmt"
	"strconv"
	"time"

	"github.com/tidepool/tidepool/estimator/internal/ceiling"
	"github.com/tidepool/tidepool/estimator/internal/schedule"
	"github.com/tidepool/tidepool/estimator/internal/size"
)

// A Constraint is what decides a pool's size at the moment.
type Constraint uint8

// The constraints.
const (
	Demand     Constraint = iota // the pool has what the load needs
	Downstream                   // more at once were seen to get no more done
	Max                          // the load needs more than Max
	Min                          // the load needs less than Min
	Trial                        // a limit below Max is being tried
)

// String returns the constraint's name in lower case.
func (c Constraint) String() string {
	return [...]string{"demand", "downstream", "max", "min", "trial"}[min(c, Trial)]
}

// A Reason says why a suggestion was made. Its figures become text only when
// someone asks, so that a step allocates nothing.
type Reason struct {
	Constraint Constraint
	For        time.Duration // how long the constraint has held

	need    int // workers, whatever the bounds and the ceiling
	size    size.Figures
	ceiling ceilingReason
}

// String gives the reason in one line.
func (r Reason) String() string {
	holder, detail := "Max", describeSize(r.size)
	switch r.Constraint {
	case Demand:
		return "following demand: " + detail
	case Min:
		holder = "Min"
	case Downstream:
		holder, detail = "the downstream", r.ceiling.String()
	case Trial:
		holder, detail = "a trial", r.ceiling.String()
	}
	return fmt.Sprintf("held by %s for %v, need %d: %s", holder, r.For.Round(time.Millisecond), r.need, detail)
}

// A ceilingReason says why the limit is below Max.
type ceilingReason struct {
	state            ceiling.State
	limit, low, high int
	gain             float64
}

func (r ceilingReason) String() string {
	switch r.state {
	case ceiling.Initial:
		return fmt.Sprintf("starting with care, at %d at once", r.limit)
	case ceiling.Lowering:
		return fmt.Sprintf("trying whether %d at once get as much done", r.limit)
	case ceiling.Holding:
		return fmt.Sprintf("keeping to %d at once, to avoid overloads", r.limit)
	default:
		return fmt.Sprintf("running %d at once instead of %d changes successes a second by %+.0f%%", r.high, r.low, 100*r.gain)
	}
}

func describeSize(f size.Figures) string {
	pace := "no task has ended yet"
	if f.WorkerThroughput > 0 {
		pace = "a worker completes " + figure(f.WorkerThroughput) + " a second"
	}
	switch surge := f.Surge; {
	case f.Restored:
		return "keeping the size from before the restart; " + pace
	case surge.Expected > 0:
		return fmt.Sprintf("expecting a demand of %s from %s, as %s (%.0f%% likely); %s",
			figure(surge.Expected), schedule.Time(surge.Due).In(f.Zone).Format("15:04:05 MST"), schedule.Every(surge.Period), 100*surge.Chance, pace)
	case surge.Surging:
		return "following a surge that was expected; " + pace
	case f.OnDemand:
		return "keeping the recent peak; " + pace
	}
	return fmt.Sprintf("aiming at %.1f for a demand of %.1f (spread %s) and %s arrivals a second, with a miss priced at %s worker-seconds; %s",
		f.Target, f.Expected, figure(f.Spread), figure(f.ArrivalRate), figure(f.MissPrice), pace)
}

// figure rounds x to two significant digits, or to a whole number if that has more.
func figure(x float64) string {
	if x >= 10 || x < 0.0001 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 2, 64)
}
