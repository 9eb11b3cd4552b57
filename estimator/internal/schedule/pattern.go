package schedule

import "math"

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
