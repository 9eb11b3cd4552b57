package schedule

import (
	"math"
	"slices"
)

// mostUnexplained is how many such surges are kept.
const mostUnexplained = 256

// unexplained are the surges that no pattern explains, the oldest first.
type unexplained []surge

// add makes room by dropping the oldest of the commonest size, so that many small surges do not push out the rare large ones.
func (all *unexplained) add(s surge) {
	if len(*all) == mostUnexplained {
		size := func(s surge) int { return min(63, max(0, math.Ilogb(s.Height))) }
		var counts [64]int
		for _, s := range *all {
			counts[size(s)]++
		}
		most := slices.Max(counts[:])
		i := slices.IndexFunc(*all, func(s surge) bool { return counts[size(s)] == most })
		*all = slices.Delete(*all, i, i+1)
	}
	at := len(*all)
	for at > 0 && (*all)[at-1].Start > s.Start {
		at--
	}
	*all = slices.Insert(*all, at, s)
}

// fewLike reports whether at most one of them is about as high as p's surges.
func (all unexplained) fewLike(p *pattern) bool {
	var count int
	for _, s := range all {
		if p.fits(s.Height) {
			count++
		}
	}
	return count <= 1
}

const (
	// Of the last keptSurprises, those of at least threatShare of the highest make a threat.
	keptSurprises = 32
	threatShare   = 0.3
	// threatGaps is how long a threat lasts, in multiples of the longest gap between them.
	threatGaps = 3
)

// surprises are the last surges that were not predicted, and the threat that they make.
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
