// Package schedule finds load that follows the clock.
//
// A forecast follows any change that is slow beside the start delay, so only
// surges need a schedule:
//
//  1. The detector cuts surges out of the load.
//  2. One that no pattern claims is a stray. A search asks whether it shares a
//     period with earlier strays, more closely than chance allows.
//  3. A pattern keeps its last surges, which say when the next is due and how high it will be.
//  4. Its attendance says how far to trust it, and at which times of the day and week it rests.
//
// Where no pattern is found, nothing is foretold.
package schedule

import (
	"math"
	"slices"
)

const (
	// mostPatterns bounds the memory, at about 3 KB each.
	mostPatterns = 32
	// A surge is more than its pattern's if it is higher than usual by this many deviations, and by this share.
	outlierDeviations = 4
	outlierShare      = 0.3
	// aboveChance is how many times more often than by coincidence a pattern's surge must come.
	aboveChance = 2
	// reliableRate is the rate of coming above which a miss suggests that a pattern has moved.
	reliableRate = 0.7
)

// An Observation is the load in one sample. Times are in seconds.
type Observation struct {
	Time    float64 // at its end, since 1970
	Seconds float64 // its length

	Arrivals float64
	Level    float64 // the workers that would be busy if no task had waited
	Peak     float64 // the same at its highest, as far as is known

	Stride    float64 // the start delay, or the interval if that is longer
	Interval  float64
	MissShare float64 // of tasks, that the goal allows
}

// A Learner follows one pool's load.
type Learner struct {
	now      float64
	detector detector
	strays   strays
	patterns []pattern

	description string
	described   bool // description is up to date
}

// New returns a learner that has seen nothing yet. It allocates all the memory that it will use.
func New() *Learner {
	return &Learner{strays: make(strays, 0, mostStrays), patterns: make([]pattern, 0, mostPatterns)}
}

// Observe learns from the next sample.
func (l *Learner) Observe(o *Observation) {
	if math.Abs(o.Time-o.Seconds-l.now) > o.Stride {
		l.resume(o)
	}
	l.now = o.Time
	if l.detector.observe(o) {
		l.explain(l.detector.current, o)
	}
	// Any surge that began before this has been explained.
	settled := max(l.detector.calmAt, o.Time-baseStrides*o.Stride)
	if l.detector.surging {
		settled = l.detector.current.Start
	}
	for i := len(l.patterns) - 1; i >= 0; i-- {
		if p := &l.patterns[i]; p.due+p.slack < settled {
			l.miss(i, o)
		}
	}
}

// resume goes on after time that was not seen, or after the clock was set. What was due meanwhile was not missed.
func (l *Learner) resume(o *Observation) {
	l.detector.restart(o)
	l.described = false
	l.strays = slices.DeleteFunc(l.strays, func(s surge) bool { return s.Start > o.Time })
	for i := range l.patterns {
		p := &l.patterns[i]
		p.pass(math.Ceil((o.Time - p.due - p.jitter) / p.period))
		p.fit(o)
		p.floor = o.Level
	}
}

func (l *Learner) miss(i int, o *Observation) {
	l.described = false
	p := &l.patterns[i]
	for p.due+p.slack < o.Time-o.Seconds-p.period && !p.forgotten() { // a long sample may span many
		p.settle(false)
	}
	p.settle(false)
	if p.forgotten() || l.coincidence(p, o) {
		l.patterns = slices.Delete(l.patterns, i, i+1)
		return
	}
	l.followMove(p, o)
}

// explain gives a surge to the pattern that was due. Where several were, the rarest
// learns what the others do not account for. What none accounts for is a stray.
func (l *Learner) explain(s surge, o *Observation) {
	l.described = false
	var owner *pattern
	for i := range l.patterns {
		p := &l.patterns[i]
		if p.claims(s.Start) && alikeOrHigher(l.remainder(&s, p), p.usual.Height) && (owner == nil || p.outranks(owner)) {
			owner = p
		}
	}
	height := l.remainder(&s, owner)
	for i := range l.patterns {
		if p := &l.patterns[i]; p.shares(&s, owner) {
			p.pass(1)
		}
	}
	if s.Height = height; owner != nil {
		s.Height = l.credit(owner, s, o)
	}
	if s.Height > calmDeviations*l.detector.deviation(l.detector.base) {
		l.addStray(s, o)
	}
	l.patterns = slices.DeleteFunc(l.patterns, func(p pattern) bool { return p.count == 0 })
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

// shares reports whether p's own surge, if it came, cannot be told from s.
func (p *pattern) shares(s *surge, owner *pattern) bool {
	switch {
	case owner != nil && samePeriod(p.period, owner.period) && p.claims(s.Start): // the owner, or an old time of it
		return false
	case p.claims(s.Start):
		return owner != nil && p.period < owner.period
	default:
		return s.Start < p.due && p.due < s.Start+s.Length
	}
}

func alikeOrHigher(height, other float64) bool { return height*alikeRatio > other }

// outranks reports whether p has the better claim to a surge for which both were due.
func (p *pattern) outranks(other *pattern) bool {
	if samePeriod(p.period, other.period) {
		return p.likely > other.likely
	}
	return p.period*p.likely > other.period*other.likely
}

// credit teaches p a surge of its own, and returns the height that is too much to be p's.
func (l *Learner) credit(p *pattern, s surge, o *Observation) (rest float64) {
	deviation := math.Hypot(math.Sqrt(p.variance), l.detector.deviation(l.detector.base+p.usual.Height))
	if most := p.usual.Height + max(outlierDeviations*deviation, outlierShare*p.usual.Height); s.Height > most {
		rest, s.Height = s.Height-p.usual.Height, most
	}
	p.add(s)
	p.settle(true)
	p.fit(o)
	if l.coincidence(p, o) {
		p.count = 0
	}
	return rest
}

// coincidence reports whether p's surges may be just those strays that fell near its due times.
func (l *Learner) coincidence(p *pattern, o *Observation) bool {
	byChance := -math.Expm1(-2 * p.slack * l.strays.rate(p.usual.Height, p.surges[0].Start, o.Time))
	return p.came < aboveChance*byChance*p.times
}

func (l *Learner) addStray(s surge, o *Observation) {
	l.strays.add(s)
	var search search
	if search.run(l.strays, o) {
		p := l.place()
		search.take(&l.strays, p)
		p.fit(o)
		return
	}
	for i := range l.patterns {
		if l.followMove(&l.patterns[i], o) {
			return
		}
	}
}

// followMove looks for a stray that came in place of a reliable pattern's last surge. The pattern is then
// expected at both times, until one of them fails. So a move, or a change to summer time, is missed only once.
func (l *Learner) followMove(p *pattern, o *Observation) bool {
	if missesOf(p.overall) != 1 || p.came < reliableRate*(p.times-1) || p.came < 3 || len(l.patterns) == mostPatterns {
		return false
	}
	missed := p.last().Start + p.period
	if l.strays.rate(p.usual.Height, p.surges[0].Start, o.Time)*p.period > 0.5 {
		return false // strays are too common for one to mean anything
	}
	i := slices.IndexFunc(l.strays, func(s surge) bool {
		return math.Abs(s.Start-missed) < p.period-p.slack && alike(s.Height, p.usual.Height)
	})
	if i < 0 {
		return false
	}
	stray := l.strays[i]
	l.strays = slices.Delete(l.strays, i, i+1)
	moved := l.place()
	*moved = *p
	shift := math.Remainder(stray.Start-p.due, p.period)
	moved.origin, moved.due, moved.overall = p.origin+shift, stray.Start, hasCome
	for i := range moved.count {
		moved.surges[i].Start += shift
	}
	moved.add(stray)
	moved.settle(true)
	moved.pass(math.Ceil((o.Time - moved.due - moved.jitter) / moved.period))
	moved.fit(o)
	return true
}

// place returns room for a new pattern: if need be, that of the one which has been silent for the most periods.
func (l *Learner) place() *pattern {
	if len(l.patterns) < mostPatterns {
		l.patterns = l.patterns[:len(l.patterns)+1]
		return &l.patterns[len(l.patterns)-1]
	}
	silence := func(p *pattern) float64 { return (p.due - p.last().Start) / p.period }
	worst := &l.patterns[0]
	for i := range l.patterns {
		if silence(&l.patterns[i]) > silence(worst) {
			worst = &l.patterns[i]
		}
	}
	return worst
}
