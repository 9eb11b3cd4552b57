package schedule

import (
	"math"
	"slices"
)

const (
	// A miss suggests a move only if the pattern's surge came at least this often, and at this rate.
	reliableCount = 3
	reliableRate  = 0.7
	// rareUnexplained is the most unexplained surges in a period at which one of them may be taken for a surge that has moved.
	rareUnexplained = 0.5
)

// followMove looks for an unexplained surge that came in place of a reliable pattern's last surge. The
// pattern is then expected at both times, until one of them fails. So a move is missed only once.
func (l *Learner) followMove(p *pattern) {
	if p.misses != 1 || p.came < max(reliableCount, reliableRate*(p.times-1)) || l.unexplainedRate(p)*p.period > rareUnexplained {
		return
	}
	missed := p.due - p.period
	i := slices.IndexFunc(l.unexplained, func(s surge) bool {
		return math.Abs(s.Start-missed) < p.period-p.slack && alike(s.Height, p.usual.Height)
	})
	if i < 0 {
		return
	}
	shift := math.Remainder(l.unexplained[i].Start-missed, p.period)
	l.unexplained = slices.Delete(l.unexplained, i, i+1)
	if p.followsClocks() && math.Abs(math.Abs(shift)-hour) <= p.slack {
		l.changeClocks(math.Copysign(hour, shift), p)
	}
	l.alsoExpect(p, shift)
}

// changeClocks expects each pattern but one to move with a change to or from summer time, or else to stay.
func (l *Learner) changeClocks(shift float64, but *pattern) {
	for i := range l.patterns {
		if p := &l.patterns[i]; p != but && p.followsClocks() && p.misses <= 1 {
			l.alsoExpect(p, shift)
		}
	}
}

func (p *pattern) followsClocks() bool {
	return p.period > hour && slices.ContainsFunc(roundPeriods[:], func(round float64) bool { return samePeriod(round, p.period) })
}

// alsoExpect adds a copy of p that comes later by shift, unless there is one, or no room.
func (l *Learner) alsoExpect(p *pattern, shift float64) {
	for i := range l.patterns {
		q := &l.patterns[i]
		if samePeriod(p.period, q.period) && math.Abs(math.Remainder(p.due+shift-q.due, p.period)) <= q.slack {
			return
		}
	}
	if len(l.patterns) == mostPatterns {
		return
	}
	l.described = false
	moved := l.newPattern()
	*moved = *p
	moved.origin, moved.due, moved.overall, moved.misses = p.origin+shift, p.due+shift, hasCome, 2 // it may not move again before it has come
	for i := range moved.count {
		moved.surges[i].Start += shift
	}
	moved.catchUp(&l.seen)
}
