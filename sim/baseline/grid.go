package baseline

import (
	"math"
	"slices"
	"time"

	"github.com/tidepool/tidepool/internal/format"
)

// An extent is what a rival needs to know about a problem to lay out its grid.
type extent struct {
	size        int           // the smallest fixed size that meets the goal, or else the nearest
	least, most int           // the sizes worth trying
	slots       int           // the model's
	interval    time.Duration // Tidepool's own; a tuned rival may decide as often
	span        time.Duration // of the trace
	startDelay  time.Duration
	hourlyNeed  func() *hourlyNeed // measured when it is first needed
	thorough    bool               // asks for a wider grid
}

// A ladder is a row of settings along which both the cost and the share within
// target rise, so that a search can bisect it.
type ladder struct {
	rungs int
	rung  func(int) Rival
}

// ladderOf has a rung for each value.
func ladderOf[T any](values []T, setting func(T) Rival) ladder {
	return ladder{rungs: len(values), rung: func(i int) Rival { return setting(values[i]) }}
}

// rungRatio is the ratio between neighbouring rungs. Cost moves by less than a knob does, so by a percent or two.
const rungRatio = 1.06

func roundFigure(x float64) float64 { return format.Round(x, 2) }

// geometric returns round numbers from first to last, each about ratio times the one before.
func geometric(first, last, ratio float64) []float64 {
	var values []float64
	for v := first; v < last; v *= ratio {
		values = append(values, roundFigure(v))
	}
	return slices.Compact(append(values, roundFigure(last)))
}

// times returns durations from the interval to the whole span, each about ratio times the one before.
func (s extent) times(ratio float64) []time.Duration {
	var times []time.Duration
	for _, seconds := range geometric(s.interval.Seconds(), max(s.interval, s.span).Seconds(), ratio) {
		times = append(times, min(maxTime, time.Duration(math.Round(seconds*1e6))*time.Microsecond))
	}
	return times
}

// keepAlives goes down to none at all, which is best when workers start at once.
func (s extent) keepAlives() []time.Duration {
	return append([]time.Duration{0, s.interval / 10, s.interval / 2}, s.times(rungRatio)...)
}

func doubled(d time.Duration) time.Duration { return min(maxTime, 2*d) }

// sizes returns base plus each share of the best fixed size, without repeats.
func (s extent) sizes(base int, shares ...float64) []int {
	var sizes []int
	for _, share := range shares {
		if size := clamp(base+int(math.Round(share*float64(s.size))), 0, s.most); !slices.Contains(sizes, size) {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

func (s extent) cores() []int { return s.sizes(0, 0, 0.25, 0.5, 0.75, 1) }

func (s extent) coresNear(core int) []int { return s.sizes(core, -0.125, -0.05, 0.05, 0.125, 0.3) }

// keepAliveLadders returns a ladder of keep-alive times for each value of another knob.
func keepAliveLadders[T any](s extent, values []T, setting func(T, time.Duration) Rival) []ladder {
	var grid []ladder
	for _, v := range values {
		grid = append(grid, ladderOf(s.keepAlives(), func(t time.Duration) Rival { return setting(v, t) }))
	}
	return grid
}

// lookBacks returns times for an autoscaler to look back over, the likeliest first.
func (s extent) lookBacks() []time.Duration {
	times := s.times(4)
	slices.Reverse(times[:min(len(times), 5)]) // a few hundred intervals is a good first guess
	return times
}

// An autoscaler is a pointer to a rival that aims for a utilisation.
type autoscaler[T any] interface {
	*T
	Rival
	setUtilization(float64)
}

// utilizationLadder changes a setting, and goes from the highest utilisation to the lowest.
func utilizationLadder[T any, A autoscaler[T]](setting T, change func(A)) ladder {
	change(&setting)
	targets := geometric(0.02, 1.5, 1.025)
	slices.Reverse(targets)
	return ladderOf(targets, func(u float64) Rival {
		rung := A(new(setting))
		rung.setUtilization(u)
		return rung
	})
}
