package size

import (
	"math"

	"github.com/tidepool/tidepool/window"
)

const (
	// Forecasts are filed in levels, two to each doubling up to a million workers.
	levels            = 42
	levelsPerDoubling = 2

	// levelDelays is a level's memory, counted only while the forecast is at it.
	// So what bursts are like is not forgotten in the quiet between them.
	levelDelays = 300
	// levelArrivals is the same for a level at which tasks are rare, so that bursts are expected after any pause.
	levelArrivals = 100
	// scatterDelays is the memory of the scatter at any level, which stands in at a level not seen before.
	scatterDelays = 50
	// priorArrivals is how many arrivals that stand-in is worth.
	priorArrivals = 10
	// surpriseDeviations caps what one surprise can teach. A single step in load
	// then leaves little trace, while bursts that recur widen the cap each time.
	surpriseDeviations = 4
	// surpriseDelays caps its weight, at the arrivals expected in so many delays.
	surpriseDelays = 30
	// minDeviation, in workers, keeps a perfectly regular load able to learn of a surprise.
	minDeviation = 0.3
)

// A history remembers what arrivals found after each size of forecast. For
// random arrivals that is the forecast, give or take its square root. After a
// silence that bursts break, it is far more.
type history struct {
	levels [levels]level
	recent window.Moments // of the excess at any level
}

type level struct {
	seconds float64
	excess  window.Moments // of demand found over the forecast, in units of randomScatter; the weight is in arrivals
}

func newHistory() history {
	// Before anything is known, arrivals are taken to be random.
	return history{recent: window.Moments{Weight: priorArrivals, Squares: priorArrivals}}
}

// randomScatter is the scatter of demand under random arrivals, kept above zero.
func randomScatter(forecast float64) float64 { return math.Sqrt(forecast + 0.5) }

// near returns the two levels around a forecast, and the share of it that each
// takes. Sharing keeps the plan from jumping at the edge of a level.
func (h *history) near(forecast float64) ([]level, [2]float64) {
	place := min(levels-1.001, levelsPerDoubling*math.Log2(1+forecast))
	below := int(place)
	above := place - float64(below)
	return h.levels[below : below+2], [2]float64{1 - above, above}
}

func (h *history) learn(s *step, due *prediction) {
	var excess window.Moments
	if s.Found.Weight > 0 {
		arrivals := min(float64(s.Arrivals), max(levelArrivals, surpriseDelays*s.delay*due.arrivalRate))
		unit, reach := randomScatter(due.forecast), surpriseDeviations*due.deviation
		mean := (min(s.Found.Mean(), due.expected+reach) - due.forecast - 1) / unit
		variance := min(s.Found.Variance(), reach*reach) / (unit * unit)
		excess = window.Moments{Weight: arrivals, Sum: arrivals * mean, Squares: arrivals * (mean*mean + variance)}
		h.recent = h.recent.Scaled(fade(s.seconds, scatterDelays*s.delay))
		h.recent.Merge(excess)
	}
	near, shares := h.near(due.forecast)
	for i := range near {
		l, seconds := &near[i], shares[i]*s.seconds
		left := max(fade(seconds, levelDelays*s.delay), fade(shares[i]*excess.Weight, levelArrivals))
		l.seconds = l.seconds*left + seconds
		l.excess = l.excess.Scaled(left)
		l.excess.Merge(excess.Scaled(shares[i]))
	}
}

func (h *history) predict(s *step, p *prediction) {
	var seen level
	near, shares := h.near(p.forecast)
	for i := range near {
		seen.seconds += shares[i] * near[i].seconds
		seen.excess.Merge(near[i].excess.Scaled(shares[i]))
	}
	// At a new level, one delay at the rate that the forecast implies stands in.
	implied := p.forecast / s.taskLength
	p.arrivalRate = (seen.excess.Weight + implied*s.delay) / (seen.seconds + s.delay)

	seen.excess.Merge(window.Moments{Weight: priorArrivals, Squares: priorArrivals * h.recent.Squares / h.recent.Weight})
	unit := randomScatter(p.forecast)
	p.expected = max(1, p.forecast+1+unit*seen.excess.Mean())
	p.deviation = max(minDeviation, unit*math.Sqrt(seen.excess.Variance()))
}

const (
	// The load is taken to have gone once a silence has lasted this many times
	// the longest before it, and this many delays more.
	silenceFactor = 2
	silenceDelays = 30
	// gapDelays is the memory of the longest silence, counted while there is work.
	gapDelays = 10_000
)

// A silence tells a pause between bursts from the end of the load. The history
// alone would keep workers for hours, because of bursts long past.
type silence struct{ seconds, longest float64 }

// update reports whether the load has gone.
func (q *silence) update(s *step) bool {
	if s.PeakDemand > 0 || s.Arrivals > 0 {
		q.longest = max(q.longest*fade(s.seconds, gapDelays*s.delay), q.seconds)
		q.seconds = 0
		return false
	}
	q.seconds += s.seconds
	return q.seconds > silenceFactor*q.longest+silenceDelays*s.delay
}
