package schedule

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// remembered is how many of its surges a pattern keeps.
	remembered = 16
	fewJitter  = 3
	// A surge may start a stride outside the times seen so far, or this share of the period, and still be the one that was due.
	slackShare = 1.0 / 200
	// widestShare is the most of its period, to either side, in which a pattern claims surges.
	widestShare = 1.0 / 6
	// A pattern is forgotten after a silence this many times as long as it had lasted, or of longestSilence seconds.
	silenceFactor  = 4
	longestSilence = 5 * week
)

// roundPeriods are those that people choose, in seconds.
var roundPeriods = [...]float64{
	60, 2 * 60, 5 * 60, 10 * 60, 15 * 60, 20 * 60, 30 * 60,
	3600, 2 * 3600, 3 * 3600, 4 * 3600, 6 * 3600, 8 * 3600, 12 * 3600, day, week,
}

// A pattern is a surge that recurs. Times are in seconds.
type pattern struct {
	period float64
	origin float64 // when it was first due
	due    float64 // the next time, or the present one until that is settled
	surges [remembered]surge
	count  int // of surges, the oldest first
	attendance

	// These follow from the above.
	usual    surge   // a little on the safe side; Start is unused
	variance float64 // of the height
	jitter   float64 // how far to either side of due it may start
	slack    float64 // the same for a surge that counts as the one that was due
	likely   float64 // the chance that it comes at due

	floor float64 // the load that the coming surge will add to

	scratch [2][remembered]float64 // for gonum, whose arguments escape to the heap
}

func samePeriod(a, b float64) bool { return math.Abs(a-b) < 2*slackShare*a }

func (p *pattern) last() *surge { return &p.surges[p.count-1] }

// claims reports whether a surge that starts at the given time is on time.
func (p *pattern) claims(start float64) bool { return math.Abs(start-p.due) <= p.slack }

// settle records whether the surge came, and turns to the next.
func (p *pattern) settle(came bool) {
	p.record(p.due-p.origin, came)
	p.pass(1)
}

func (p *pattern) pass(periods float64) {
	p.due += periods * p.period
	p.likely = p.chance(p.due - p.origin)
}

func (p *pattern) add(s surge) {
	if p.count == remembered {
		p.count = copy(p.surges[:], p.surges[1:])
	}
	p.surges[p.count] = s
	p.count++
}

// forgotten reports whether the pattern has been silent for too long to keep.
func (p *pattern) forgotten() bool {
	last := p.last().Start
	return p.due-last > min(longestSilence, silenceFactor*max(p.period, last-p.origin))+p.period/2
}

// fit works out the period, the next due time and the usual surge from the surges that came.
func (p *pattern) fit(o *Observation) {
	surges := p.surges[:p.count]
	buffer := &p.scratch[0]
	column := func(of func(*surge) float64) []float64 {
		for i := range surges {
			buffer[i] = of(&surges[i])
		}
		return buffer[:len(surges)]
	}
	upperQuartile := func(values []float64) float64 {
		slices.Sort(values)
		return stat.Quantile(0.75, stat.Empirical, values, nil)
	}
	p.fitPeriod(o.Interval)

	offsets := column(func(s *surge) float64 { return math.Remainder(s.Start-p.due, p.period) })
	offset, variance := stat.PopMeanVariance(offsets, nil)
	p.due += offset
	reach := distuv.UnitNormal.Quantile(1-min(0.05, o.MissShare)) * math.Sqrt(variance) * (1 + fewJitter/float64(len(surges)))
	p.jitter = min(widestShare*p.period, reach+o.Interval/2)
	p.slack = min(widestShare*p.period, p.jitter+max(o.Stride, slackShare*p.period))

	p.usual.Height, p.variance = stat.PopMeanVariance(column(func(s *surge) float64 { return s.Height }), nil)
	p.variance *= 1 + 4/float64(len(surges))
	p.usual.Slope = upperQuartile(column(func(s *surge) float64 { return s.Slope }))
	p.usual.Climb = upperQuartile(column(func(s *surge) float64 { return s.Climb }))
	p.usual.Length = upperQuartile(column(func(s *surge) float64 { return s.Length }))
	p.pass(0)
}

// fitPeriod averages the gaps between surges, but for those in which the schedule moved.
// It prefers a round period that fits about as well.
func (p *pattern) fitPeriod(interval float64) {
	if p.count < 2 {
		return
	}
	var drifts, sizes, periods [remembered]float64
	gaps := p.count - 1
	for i := range gaps {
		gap := p.surges[i+1].Start - p.surges[i].Start
		periods[i], drifts[i] = math.Round(gap/p.period), math.Remainder(gap, p.period)
		sizes[i] = math.Abs(drifts[i])
	}
	slices.Sort(sizes[:gaps])
	noise := 3*sizes[gaps/2] + interval
	turns, lags := &p.scratch[0], &p.scratch[1]
	turns[0], lags[0] = 0, 0
	for i := range gaps {
		turns[i+1], lags[i+1] = turns[i], lags[i]
		if math.Abs(drifts[i]) <= 2*noise {
			turns[i+1], lags[i+1] = turns[i]+periods[i], lags[i]+drifts[i]
		}
	}
	span := turns[gaps]
	if span == 0 {
		return
	}
	_, drift := stat.LinearRegression(turns[:p.count], lags[:p.count], nil, false)
	p.period += drift
	for _, round := range roundPeriods {
		if math.Abs(p.period-round)*span <= noise && math.Abs(p.period-round) < widestShare*round/2 {
			p.period = round
		}
	}
}
