package schedule

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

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
