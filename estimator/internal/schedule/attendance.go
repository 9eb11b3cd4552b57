package schedule

import "math"

const (
	// slotSeconds is how finely the times of the day and of the week are told apart.
	slotSeconds = 5 * minute

	// rateMemory is how many due times the rate of coming averages.
	rateMemory = 40
	// mostRate keeps one or two skipped runs from ending the trust in a pattern.
	mostRate = 0.95
	// The odds that a pattern applies, before any miss: where it has come, and where it never has.
	provenOdds   = 100
	unprovenOdds = 4
)

// A streak counts the misses since a surge last came, in its low bits.
type streak = byte

const hasCome streak = 1 << 7

func missesOf(s streak) int { return int(s &^ hasCome) }

func extend(s *streak) {
	if *s+1 != hasCome && *s+1 != 0 {
		*s++
	}
}

// attendance is when a pattern's surge came, and when it did not. A miss may be a skipped run. Misses in
// a row mean that the pattern has ended or, if they fall at one time of the day or week, that it pauses then.
type attendance struct {
	came, times float64 // fading counts, of the times at which it was not known to pause
	overall     streak
	byDay       [day / slotSeconds]streak
	byWeek      [week / slotSeconds]streak

	// The slot of the last due time, and whether it had misses before it began. A short
	// period is due many times in one slot, and its misses there must not be taken for last week's.
	slot   int
	paused bool
}

// slotOf takes seconds since the pattern's origin.
func slotOf(at float64) int { return int(math.Round(max(0, at) / slotSeconds)) }

// slots returns the streaks for a time, in seconds since the pattern's origin.
func (a *attendance) slots(at float64) (byDay, byWeek *streak) {
	slot := slotOf(at)
	return &a.byDay[slot%len(a.byDay)], &a.byWeek[slot%len(a.byWeek)]
}

// rate is how often the surge comes when the pattern applies.
func (a *attendance) rate() float64 { return min(mostRate, (a.came+0.5)/(a.times+1)) }

// belief is the probability that the pattern applies, by Bayes's rule.
func (a *attendance) belief(s streak) float64 {
	odds := float64(unprovenOdds)
	if s >= hasCome {
		odds = provenOdds
	}
	odds *= math.Pow(1-a.rate(), float64(missesOf(s)))
	return odds / (1 + odds)
}

// chance is the probability that the surge comes at a time when it is due.
func (a *attendance) chance(at float64) float64 {
	byDay, byWeek := a.slots(at)
	belief := a.belief(a.overall)
	for _, s := range [...]streak{*byDay, *byWeek} {
		if missesOf(s) > 0 {
			belief = min(belief, a.belief(s))
		}
	}
	return a.rate() * belief
}

// record counts a due time. A miss that repeats last week's says nothing about the
// day, and one that repeats last week's or yesterday's says nothing about other times.
func (a *attendance) record(at float64, came bool) {
	byDay, byWeek := a.slots(at)
	pausesWeekly := missesOf(*byWeek) > 0
	if slot := slotOf(at); slot != a.slot {
		a.slot, a.paused = slot, pausesWeekly || missesOf(*byDay) > 0
	}
	if came {
		a.count()
		a.overall, *byDay, *byWeek = hasCome, hasCome, hasCome
		return
	}
	if extend(byWeek); !pausesWeekly {
		extend(byDay)
	}
	if !a.paused {
		extend(&a.overall)
	}
}

// count brings the rate up to date when a surge comes. Only then are the misses before it known not to have been the end.
func (a *attendance) count() {
	skipped, came := a.skipped(), 1.0
	if a.paused { // misses at such a time would not have counted either
		came = 0
	}
	left := rateMemory / (rateMemory + skipped + came)
	a.came, a.times = a.came*left+came, a.times*left+came+skipped
}

// skipped is how many of the latest misses were probably skipped runs.
func (a *attendance) skipped() (runs float64) {
	for s := hasCome; s < a.overall; s++ {
		runs += a.belief(s + 1)
	}
	return runs
}
