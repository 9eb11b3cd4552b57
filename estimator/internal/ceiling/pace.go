package ceiling

import (
	"math"
	"time"
)

const (
	// leastVariation is allowed for in even the steadiest lengths: a standard deviation of half the mean.
	leastVariation = 0.25
	// variationTasks is how many tasks the variation covers, so that it remembers the rare long ones.
	variationTasks = 2000
	// phaseLengths is how long a limit's turn lasts, in the time that it takes to replace the running tasks.
	phaseLengths = 4
)

// goldenRatio is 2^64/φ. Its multiples spread evenly over the range of a uint64.
const goldenRatio = 0x9e3779b97f4a7c15

// A pace is how quickly a pool responds to a change of limit.
type pace struct {
	recent    work
	variation average // of the lengths within a trial, as in [window.Timings.Variation]
}

func (p *pace) learn(t *trial) {
	p.variation.add(t.Tasks.Variation(), float64(t.Tasks.Count-1), variationTasks)
}

// follow brings the length of tasks up to date with t.
func (p *pace) follow(t *trial) {
	p.recent = p.recent.scaled(fade).plus(work{float64(t.Completions), 0, t.BusyTime.Seconds()})
}

// restart takes the length of tasks from t alone.
func (p *pace) restart(t *trial) {
	p.recent = work{}
	p.follow(t)
}

// variation is the pace's, brought up to date with the current trial.
func (f *Finder) variation() float64 {
	p := f.pace
	if f.state == Open {
		p.learn(&f.trial)
	}
	return p.variation.value
}

// turnover is how many completions it takes to replace busy running tasks.
// Where lengths vary it is many more, since those running are mostly the long ones.
func (f *Finder) turnover(busy float64) float64 { return busy * (1 + f.variation()) }

// chance is the variance that the variety of lengths gives to a throughput measured on so many tasks.
func (f *Finder) chance(tasks float64) float64 { return max(leastVariation, f.variation()) / tasks }

// highPhase reports whether the interval that begins now is one for the higher of two limits.
//
// A replica that tried a limit alone would win or lose its neighbours' share of
// the downstream, and take that for the limit's effect. So the answer depends only
// on what replicas have in common, the wall clock and the pace, and they all try together.
func (f *Finder) highPhase(now time.Time) bool {
	p := &f.pace
	tick := uint64(now.Add(f.interval/2).UnixNano() / int64(f.interval))
	ticks := phaseLengths * p.recent.length() * max(1, p.variation.value) / f.interval.Seconds()
	// A phase lasts a power of two of ticks. Any fixed rounding would split the
	// replicas for as long as their pace was near its edge, so the edge moves with the clock.
	fraction, exponent := math.Frexp(max(ticks, 2))
	shift, cycle := exponent-1, tick>>(exponent+1)
	if edge := float64(cycle*goldenRatio) / (1 << 64); 2*fraction-1 > edge {
		shift++
	}
	return tick>>shift&1 == 1
}

// An average is the plain mean of its first values, and then forgets the oldest.
// The ewma package cannot weight a value, and reads 0 until it has had ten.
type average struct{ value, weight float64 }

func (a *average) add(value, weight, memory float64) {
	if weight > 0 {
		a.weight = max(weight, min(a.weight+weight, memory))
		a.value += (value - a.value) * weight / a.weight
	}
}
