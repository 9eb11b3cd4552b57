package schedule

// A Forecast is what the schedule foretells. Times are in seconds.
type Forecast struct {
	// Expected is the highest load that surges will bring within the horizon, in workers; 0 if none is due.
	Expected float64
	Variance float64 // of that, from one surge to the next
	// The likeliest of those surges.
	Chance, Due, Period float64

	// Surging means that the load is now in a surge that was foretold.
	Surging bool
	// Next is when the horizon will next reach a surge, since 1970; 0 if none is known.
	Next float64
}

// Deviation is the standard deviation of demand around a level, by chance alone.
func (l *Learner) Deviation(level float64) float64 { return l.detector.deviation(level) }

// Foretell looks ahead by horizon from the last observation. It leaves out surges less likely than leastChance.
func (l *Learner) Foretell(level, horizon, leastChance float64) (f Forecast) {
	d := &l.detector
	calmBy := l.calmBy(leastChance)
	f.Surging = calmBy > 0
	var first *pattern
	var heights float64
	for i := range l.patterns {
		p := &l.patterns[i]
		start, awaited := l.awaits(p)
		if l.now < start {
			if p.floor = d.base; d.surging && (start < calmBy || calmBy < l.now) {
				p.floor = level
			}
		}
		if next := start - horizon; f.Next == 0 || next < f.Next {
			f.Next = next
		}
		if !awaited || p.likely < leastChance || l.now+horizon < start {
			continue
		}
		share := min(1, (l.now+horizon-start)*p.usual.Slope/p.usual.Height)
		height := share * p.usual.Height
		if samePeriod(p.period, f.Period) { // two times for one surge
			heights = max(heights, height)
			f.Variance = max(f.Variance, share*share*p.variance)
		} else {
			heights += height
			f.Variance += share * share * p.variance
		}
		if first == nil || p.due < first.due {
			first = p
		}
		if p.likely > f.Chance {
			f.Chance, f.Due, f.Period = p.likely, p.due, p.period
		}
	}
	if first != nil {
		f.Expected = first.floor + heights
	}
	return f
}

// awaits returns the earliest that p's next surge may start, and whether that surge may still rise.
func (l *Learner) awaits(p *pattern) (start float64, awaited bool) {
	d := &l.detector
	start, latest := p.due-p.jitter, p.due+p.jitter
	switch {
	case !d.surging:
		return start, d.calmAt <= latest
	case p.claims(d.current.Start) && alikeOrHigher(d.current.Height, p.usual.Height):
		latest = d.current.Start
	}
	if l.now <= latest+p.usual.Climb {
		return start, true
	}
	return start + p.period, true
}

// calmBy returns when the present surge should be over, or 0 if there is none that was foretold.
func (l *Learner) calmBy(leastChance float64) (end float64) {
	d := &l.detector
	for i := range l.patterns {
		if p := &l.patterns[i]; d.surging && p.likely >= leastChance && p.claims(d.current.Start) {
			end = max(end, d.current.Start+p.usual.Length)
		}
	}
	return end
}
