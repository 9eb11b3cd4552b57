package schedule

import (
	"math"
	"slices"
)

const (
	// mostStrays is how many are kept.
	mostStrays = 256
	// Of the last threatStrays, those of at least threatShare of the highest make a threat.
	threatStrays = 32
	threatShare  = 0.5
	// threatGaps is how long a threat lasts, in multiples of the longest gap between them.
	threatGaps = 3
)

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
	*all = append(*all, s)
}

// A threat is the load that large strays have reached, and until when another is to be reckoned with.
type threat struct{ load, until float64 }

// threat is over at once if there was only one such stray, which may never come again.
func (all strays) threat() (t threat) {
	all = all[max(0, len(all)-threatStrays):]
	var highest, last, gap float64
	for _, s := range all {
		highest = max(highest, s.Height)
	}
	for _, s := range all {
		if s.Height < threatShare*highest {
			continue
		}
		if t.load > 0 {
			gap = max(gap, s.Start-last)
		}
		t.load, last = max(t.load, s.Base+s.Height), s.Start
	}
	t.until = last + threatGaps*gap
	return t
}
