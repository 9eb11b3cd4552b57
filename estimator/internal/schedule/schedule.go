// Package schedule finds load that follows the clock.
//
// A forecast follows any change that is slow beside the start delay, so only
// surges need a schedule:
//
//  1. The detector cuts surges out of the load.
//  2. One that belongs to no pattern is unexplained. A search asks whether it shares a
//     period with earlier ones, more closely than chance allows.
//  3. A pattern keeps its last surges, which say when the next is due and how high it will be.
//  4. Its attendance says how far to trust it, and at which times of the day and week it pauses.
//
// Where no pattern is found, nothing is predicted. Times are in seconds, and dates in seconds since 1970.
package schedule

import (
	"math"
	"slices"
)

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
	week   = 7 * day

	// mostPatterns bounds the memory, at under 4 KB each.
	mostPatterns = 32
	// peakDeviations is how far above the level an interval's peak is by chance.
	peakDeviations = 2
	// aboveChance is how many times more often than by coincidence a pattern's surge must come.
	aboveChance = 2
)

// An Observation is the load in one sample, and the scales by which to read it.
type Observation struct {
	Time    float64 // at its end
	Seconds float64 // its length
	Offset  float64 // of its time zone from UTC

	Arrivals float64
	Level    float64 // the workers that would be busy if no task had waited
	Peak     float64 // the same at its highest, as far as is known

	Interval  float64
	Delay     float64 // the start delay, or the interval if that is longer
	Horizon   float64 // how long before a surge its workers must be asked for
	MissShare float64 // of tasks, that the goal allows
}

// A Learner follows one pool's load.
type Learner struct {
	seen        Observation // the latest
	resumed     float64     // when it began to see the load, or did again
	detector    detector
	unexplained unexplained
	patterns    []pattern

	surprises surprises
	explained bool // see Forecast

	description string
	described   bool // description is up to date
}

// New returns a learner that has seen nothing yet. It allocates all the memory that it will use.
func New() *Learner {
	return &Learner{unexplained: make(unexplained, 0, mostUnexplained), patterns: make([]pattern, 0, mostPatterns)}
}

// Observe learns from the next sample, and looks ahead from it.
func (l *Learner) Observe(o *Observation) Forecast {
	before := l.seen
	l.seen, l.explained = *o, false
	o = &l.seen
	// A batch of short tasks hardly shows in an interval's mean.
	o.Level = max(o.Level, o.Peak-peakDeviations*l.detector.deviation(max(0, o.Peak)))
	if math.Abs(o.Time-o.Seconds-before.Time) > o.Delay {
		l.resume()
	} else if o.Offset != before.Offset {
		l.changeClocks(before.Offset-o.Offset, nil)
	}
	if l.detector.observe(o) {
		l.explain(l.detector.current)
	}
	for i := len(l.patterns) - 1; i >= 0; i-- {
		if p := &l.patterns[i]; p.due+p.slack < l.detector.earliestStart(o) {
			l.miss(i)
		}
	}
	return l.predict()
}

// resume goes on after time that was not seen, or after the clock was set. What was due meanwhile was not missed.
func (l *Learner) resume() {
	l.described = false
	l.resumed = l.seen.Time
	l.detector.restart(&l.seen)
	l.unexplained = slices.DeleteFunc(l.unexplained, func(s surge) bool { return s.Start > l.seen.Time })
	for i := range l.patterns {
		l.patterns[i].catchUp(&l.seen)
	}
}

// miss notes that a pattern's surge did not come, and drops the pattern if it is no longer believable.
func (l *Learner) miss(i int) {
	l.described = false
	p := &l.patterns[i]
	p.settle(false)
	for p.due+p.slack < l.detector.earliestStart(&l.seen) && !p.forgotten() { // a long sample may span many
		p.settle(false)
	}
	if p.forgotten() || l.coincidence(p) {
		l.patterns = slices.Delete(l.patterns, i, i+1)
		return
	}
	l.followMove(p)
}

// explain gives a surge to the pattern that was due. Where several were, the rarest
// learns what the others do not account for. What none accounts for is unexplained.
func (l *Learner) explain(s surge) {
	l.described = false
	owner := l.ownerOf(&s)
	if owner == nil && s.Start < l.resumed+baseDelays*l.seen.Delay {
		return // it may have begun at any time before, or be the whole load coming back
	}
	if owner == nil || !owner.wasReadyFor(&s) {
		l.surprises.add(s)
	}
	s.Height = l.remainder(&s, owner)
	for i := range l.patterns {
		if p := &l.patterns[i]; p.shares(&s, owner) {
			p.pass(1)
		}
	}
	if owner != nil {
		s.Height = owner.credit(s, &l.detector, &l.seen)
		if owner.tooShort(&l.seen) {
			s = l.dissolve(owner)
		}
	}
	if s.Height > calmDeviations*l.detector.deviation(l.detector.base) {
		l.findPattern(s)
	}
}

// dissolve drops p. Its surges become unexplained, except the last, which it returns.
func (l *Learner) dissolve(p *pattern) surge {
	for _, s := range p.surges[:p.count-1] {
		l.unexplained.add(s)
	}
	last := *p.last()
	*p = l.patterns[len(l.patterns)-1]
	l.patterns = l.patterns[:len(l.patterns)-1]
	return last
}

// ownerOf returns the pattern that best explains s, or nil.
func (l *Learner) ownerOf(s *surge) (owner *pattern) {
	for i := range l.patterns {
		p := &l.patterns[i]
		if p.claims(s.Start) && p.fits(l.remainder(s, p)) && (owner == nil || p.outranks(owner)) {
			owner = p
		}
	}
	return owner
}

// remainder is the height of s that is left for its owner, which may be nil, after the patterns that share it.
func (l *Learner) remainder(s *surge, owner *pattern) float64 {
	height := s.Height
	for i := range l.patterns {
		if p := &l.patterns[i]; p.shares(s, owner) {
			height -= p.likely * p.usual.Height
		}
	}
	return height
}

// coincidence reports whether p's surges may be just random ones that fell near its due times.
func (l *Learner) coincidence(p *pattern) bool {
	byChance := -math.Expm1(-2 * p.slack * l.unexplainedRate(p))
	return p.came < aboveChance*byChance*(p.times+p.skipped())
}

// unexplainedRate returns how many unexplained surges of about p's height came each second, since the oldest surge that p remembers.
func (l *Learner) unexplainedRate(p *pattern) float64 {
	var count float64
	for _, s := range l.unexplained {
		if s.Start >= p.surges[0].Start && alike(s.Height, p.usual.Height) {
			count++
		}
	}
	return count / max(p.period, l.seen.Time-p.surges[0].Start)
}

// findPattern keeps a surge that no pattern explains, and looks for one that does.
func (l *Learner) findPattern(s surge) {
	l.unexplained.add(s)
	var search search
	if search.run(l.unexplained, &l.seen) {
		p := l.newPattern()
		search.take(&l.unexplained, p)
		p.catchUp(&l.seen)
		if l.explained = l.unexplained.fewLike(p); l.explained {
			l.surprises = surprises{}
		}
		return
	}
	for i := range l.patterns {
		l.followMove(&l.patterns[i])
	}
}

// newPattern returns room for one: if need be, that of the one which has been silent for the most periods.
func (l *Learner) newPattern() *pattern {
	if len(l.patterns) < mostPatterns {
		l.patterns = l.patterns[:len(l.patterns)+1]
		return &l.patterns[len(l.patterns)-1]
	}
	worst := &l.patterns[0]
	for i := range l.patterns {
		if p := &l.patterns[i]; p.silence()/p.period > worst.silence()/worst.period {
			worst = p
		}
	}
	return worst
}
