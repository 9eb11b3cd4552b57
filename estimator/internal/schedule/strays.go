package schedule

import (
	"math"
	"slices"
)

// mostStrays is how many are kept.
const mostStrays = 256

// strays are the surges that no pattern explains, the oldest first.
type strays []surge

// add makes room by dropping the oldest of the commonest size, so that many small surges do not push out the rare large ones.
func (all *strays) add(s surge) {
	if len(*all) == mostStrays {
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

// fewLike reports whether at most one stray is as high as about p's surges.
func (all strays) fewLike(p *pattern) bool {
	var count int
	for _, s := range all {
		if p.fits(s.Height) {
			count++
		}
	}
	return count <= 1
}
