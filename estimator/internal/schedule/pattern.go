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
	// A surge is more than its pattern's if it is higher than usual by this many deviations, and by this share.
	outlierDeviations = 4
	outlierShare      = 0.3
	// A surge may start outside twice its jitter by a delay, or by this share of the period, and still be the one that was due.
	slackShare = 1.0 / 200
	// widestShare is the most of its period, to either side, in which a pattern claims surges.
	widestShare = 1.0 / 6
	// A pattern is forgotten after a silence this many times as long as it had lasted, or of longestSilence seconds.
	silenceFactor  = 4
	longestSilence = 5 * week
)

// A pattern is a surge that recurs.
type pattern struct {
	period float64
	origin float64 // when it was first due
	due    float64 // the next time, or the present one until that is settled
	surges [remembered]surge
	count  int // of surges, the oldest first
	misses int // since the last of them, at times that were seen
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

// wasReadyFor reports whether workers were ready for s, which p claims.
func (p *pattern) wasReadyFor(s *surge) bool {
	return math.Abs(s.Start-p.due) <= p.jitter && s.Height < (1+outlierShare)*p.usual.Height+2*math.Sqrt(p.variance)
}

// fits reports whether a surge is high enough to include p's.
func (p *pattern) fits(height float64) bool { return height*alikeRatio > p.usual.Height }

// outranks reports whether p has the better claim to a surge for which both were due.
func (p *pattern) outranks(other *pattern) bool {
	if samePeriod(p.period, other.period) {
		return p.likely > other.likely
	}
	return p.period*p.likely > other.period*other.likely
}

// shares reports whether p's own surge is probably a part of s, whose owner may be nil.
func (p *pattern) shares(s *surge, owner *pattern) bool {
	if p.claims(s.Start) {
		return owner != nil && p.period < owner.period && !samePeriod(p.period, owner.period)
	}
	alone := p.usual.Height // what s would be if it had one cause
	if owner != nil {
		alone = owner.usual.Height
	}
	return s.Start < p.due && p.due < s.Start+s.Length && p.fits(s.Height-alone)
}

// credit learns from a surge that was due, and returns the height that is too much to be p's.
func (p *pattern) credit(s surge, d *detector, o *Observation) (rest float64) {
	deviation := math.Hypot(math.Sqrt(p.variance), d.deviation(s.Base+p.usual.Height))
	if most := p.usual.Height + max(outlierDeviations*deviation, outlierShare*p.usual.Height); s.Height > most {
		rest, s.Height = s.Height-p.usual.Height, most
	}
	p.add(s)
	p.settle(true)
	p.fit(o)
	return rest
}

// catchUp turns to the first due time that is still to come, without counting those before it.
func (p *pattern) catchUp(o *Observation) {
	p.fit(o)
	p.pass(math.Ceil((o.Time - p.due - p.jitter) / p.period))
	p.floor = o.Level
}

// settle records whether the surge came, and turns to the next.
func (p *pattern) settle(came bool) {
	if p.misses++; came {
		p.misses = 0
	}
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
	lasted := max(p.period, p.last().Start-p.origin)
	return p.silence() > min(longestSilence, silenceFactor*lasted)+p.period/2
}

func (p *pattern) silence() float64 { return p.due - p.last().Start }

const (
	// A few surges vary less than all that are to come, so the scatter of n is multiplied by 1 + fewSurges/n.
	fewSurges = 3
	// Starts that scatter around a fixed time differ from one to the next by twice their variance. If they differ by less
	// than wanderRatio times, they wander, as those of a job that sleeps between runs do. The last is then the best guide.
	wanderRatio = 1.6
	// mostOutside is the most surges that may start outside the jitter, however many misses the goal allows.
	mostOutside = 0.05
)

// roundPeriods are those that people choose.
var roundPeriods = [...]float64{
	minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 20 * minute, 30 * minute,
	hour, 2 * hour, 3 * hour, 4 * hour, 6 * hour, 8 * hour, 12 * hour, day, week,
}

// tooShort reports whether a longer period fits its surges better. A few surges may fit a fraction of their period by luck.
func (p *pattern) tooShort(o *Observation) bool {
	var inARow int
	for i := 1; i < p.count; i++ {
		if p.surges[i].Start-p.surges[i-1].Start < 1.5*p.period {
			inARow++
		}
	}
	var s search
	return inARow < p.count/4 && s.run(p.surges[:p.count], o) && s.best.period > 1.5*p.period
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

	few := 1 + fewSurges/float64(len(surges))
	offsets := column(func(s *surge) float64 { return math.Remainder(s.Start-p.due, p.period) })
	offset, variance := stat.PopMeanVariance(offsets, nil)
	if steps := meanSquareStep(offsets); steps < wanderRatio*variance {
		offset, variance = offsets[len(offsets)-1], steps
	}
	p.due += offset
	reach := distuv.UnitNormal.Quantile(1-min(mostOutside, o.MissShare)) * math.Sqrt(variance) * few
	p.jitter = min(widestShare*p.period, reach+o.Interval/2)
	p.slack = min(widestShare*p.period, 2*p.jitter+max(o.Delay, slackShare*p.period))

	p.usual.Height, p.variance = stat.PopMeanVariance(column(func(s *surge) float64 { return s.Height }), nil)
	p.variance *= few
	p.usual.Slope = upperQuartile(column(func(s *surge) float64 { return s.Slope }))
	p.usual.Climb = upperQuartile(column(func(s *surge) float64 { return s.Climb }))
	p.usual.Length = upperQuartile(column(func(s *surge) float64 { return s.Length }))
	p.pass(0)
}

func meanSquareStep(values []float64) (mean float64) {
	for i, next := range values[1:] {
		mean += (next - values[i]) * (next - values[i]) / float64(len(values)-1)
	}
	return mean
}

// fitPeriod draws a line through the starts, leaving out the gaps in which the schedule moved.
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
	p.period += max(-widestShare*p.period, min(widestShare*p.period, drift))
	for _, round := range roundPeriods {
		if math.Abs(p.period-round)*span <= noise && math.Abs(p.period-round) < widestShare*round/2 {
			p.period = round
		}
	}
}
