package schedule

const (
	// Of the last keptSurprises, those of at least threatShare of the highest make a threat.
	keptSurprises = 32
	threatShare   = 0.3
	// threatGaps is how long a threat lasts, in multiples of the longest gap between them.
	threatGaps = 3
)

// surprises are the last surges that were not foretold, and the threat that they make.
type surprises struct {
	surges [keptSurprises]surge // the oldest first; unused ones have no height

	threat float64 // the load that the large ones reached
	until  float64 // when it is over: at once if there was only one, which may never come again
}

func (r *surprises) add(newest surge) {
	r.surges[copy(r.surges[:], r.surges[1:])] = newest
	var highest, last, gap float64
	for _, s := range r.surges {
		highest = max(highest, s.Height)
	}
	r.threat = 0
	for _, s := range r.surges {
		if s.Height < threatShare*highest {
			continue
		}
		if r.threat > 0 {
			gap = max(gap, s.Start-last)
		}
		r.threat, last = max(r.threat, s.Base+s.Height), s.Start
	}
	r.until = last + threatGaps*gap
}
