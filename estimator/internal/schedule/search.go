package schedule

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// A search looks at this many surges like the newest, and tries its distance from the last oddPeriods as a period.
	searched   = 96
	oddPeriods = 12
	// shortestDelays is the shortest period. Workers cannot be let go and fetched back any faster.
	shortestDelays = 2.5
	// slackRatio is the ratio between the slacks that a search tries.
	slackRatio = 4
	// sparsest is the most due times for each surge that came.
	sparsest = 24

	// The evidence for a period is −ln of the probability that surges at random times would fit it as
	// well. It must reach these, which are higher where more periods are tried and fewer are real.
	dailyEvidence = 3.5
	roundEvidence = 5
	oddEvidence   = 7
	// The more surges a period leaves over, the less likely it is to be real. It needs this many times their logarithm more.
	doubtPower = 1.5
)

// A candidate is how well a period explains the newest surge and those before it.
type candidate struct {
	period  float64
	surplus float64 // evidence beyond what is needed
	onTime  [searched]bool
}

// A search looks for a period that the newest unexplained surge shares with earlier ones.
type search struct {
	ages    [searched]float64 // of the surges like the newest, in seconds before it, the nearest first
	indexes [searched]int
	count   int
	best    candidate
}

// run reports whether there is such a period.
func (s *search) run(all unexplained, o *Observation) bool {
	newest := all[len(all)-1]
	for i := len(all) - 2; i >= 0 && s.count < searched; i-- {
		if alike(all[i].Height, newest.Height) {
			s.ages[s.count], s.indexes[s.count] = newest.Start-all[i].Start, i
			s.count++
		}
	}
	for _, period := range roundPeriods {
		needed := float64(roundEvidence)
		if period >= day {
			needed = dailyEvidence
		}
		s.try(period, false, needed, o)
	}
	for _, age := range s.ages[:min(s.count, oddPeriods)] {
		s.try(age, true, oddEvidence, o)
	}
	return s.best.surplus > 0
}

func (s *search) try(period float64, odd bool, needed float64, o *Observation) {
	if period < shortestDelays*o.Delay || period > week*(1+slackShare) {
		return
	}
	narrowest := max(min(o.Delay/2, period/16), 1.5*o.Interval, period*slackShare/slackRatio/slackRatio)
	for slack := narrowest; slack <= widestShare*period; slack *= slackRatio {
		s.tryWithin(slack, period, odd, needed)
		needed++ // each further try is a further chance of a coincidence
	}
}

// tryWithin goes back through the surges, and keeps the stretch that fits best, since a schedule
// may be new. An odd period was taken from one of them, which is then no evidence, and is corrected by each.
func (s *search) tryWithin(slack, period float64, odd bool, needed float64) {
	c := candidate{period: period}
	byChance := distuv.Binomial{P: 2 * slack / period}
	var given, lastTurn float64
	if odd {
		given = 1
	}
	hits := -given
	byChance.N = -given
	for i, age := range s.ages[:s.count] {
		byChance.N++
		turn := math.Floor(age/c.period + 0.5)
		if turn > sparsest*(hits+2) {
			return
		}
		if turn == lastTurn || math.Abs(age-turn*c.period) > slack {
			continue
		}
		hits, lastTurn, c.onTime[i] = hits+1, turn, true
		if odd {
			c.period = age / turn
		}
		if hits <= 2*byChance.Mean() {
			continue
		}
		// So far out in the tail, the probability of this many hits is nearly that of as many or more.
		doubt := doubtPower * math.Log(1+float64(s.count)-hits-given)
		if c.surplus = -byChance.LogProb(hits) - needed - doubt; c.surplus > s.best.surplus {
			s.best = c
		}
	}
}

// take moves the surges that fit into p.
func (s *search) take(all *unexplained, p *pattern) {
	*p = pattern{period: s.best.period}
	move := func(came *surge) {
		if p.count == 0 {
			p.origin, p.due = came.Start, came.Start
		}
		for p.due < came.Start-p.period/2 {
			p.settle(false)
		}
		p.add(*came)
		p.settle(true)
		came.Height = 0
	}
	for i := s.count - 1; i >= 0; i-- {
		if s.best.onTime[i] {
			move(&(*all)[s.indexes[i]])
		}
	}
	move(&(*all)[len(*all)-1])
	*all = slices.DeleteFunc(*all, func(s surge) bool { return s.Height == 0 })
}
