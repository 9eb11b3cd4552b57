package schedule

const (
	// A surge is ignored if its chance is under this many times the share of tasks that may miss. Few
	// surges bring over half of a period's tasks in their first start delay, so the goal can afford that.
	ignoredChance = 2
	// alwaysChance is a chance that is never ignored, since it is only an estimate.
	alwaysChance = 0.05
	// jointChance is the least chance at which two surges that are due together are expected on top of each other.
	jointChance = 0.2
)

// A Forecast is what the schedule predicts.
type Forecast struct {
	// Expected is the highest load that surges will bring within the horizon, in workers; 0 if none is due.
	Expected float64
	Variance float64 // of that, from one surge to the next
	// Of the likeliest of those surges.
	Chance, Due, Period float64

	// Surging means that the load is now in a surge that was predicted.
	Surging bool
	// Next is when the horizon next reaches a due time, or 0 if there is no pattern.
	Next float64

	// Threat is the load that large, unforeseen surges have reached of late, or 0.
	Threat float64
	// Highest is the height of the highest surge that the schedule counts on.
	Highest float64
	// Explained means that a pattern has just been found, and accounts for the surges so far.
	Explained bool
}

// Deviation is how far demand moves from a level by chance.
func (l *Learner) Deviation(level float64) float64 { return l.detector.deviation(level) }

func (l *Learner) leastChance() float64 { return min(alwaysChance, ignoredChance*l.seen.MissShare) }

func (l *Learner) predict() (f Forecast) {
	now, d := l.seen.Time, &l.detector
	calmBy := l.calmBy()
	f.Surging = calmBy > 0
	if now < l.surprises.until {
		f.Threat = l.surprises.threat
	}
	f.Explained = l.explained
	var first *pattern
	for i := range l.patterns {
		p := &l.patterns[i]
		start := l.nextStart(p)
		if now < start {
			if p.floor = d.base; d.surging && (start < calmBy || calmBy < now) {
				p.floor = l.seen.Level
			}
		}
		f.Highest = max(f.Highest, p.likely*p.usual.Height)
		ask := start - l.seen.Horizon
		if f.Next == 0 || ask < f.Next {
			f.Next = ask
		}
		if now > ask && p.likely >= l.leastChance() {
			f.add(p, min(1, (now-ask)*p.usual.Slope/p.usual.Height))
			if first == nil || p.due < first.due {
				first = p
			}
		}
	}
	if first != nil {
		f.Expected += first.floor
	}
	return f
}

// add expects a share of p's surge.
func (f *Forecast) add(p *pattern, share float64) {
	height, variance := share*p.usual.Height, share*share*p.variance
	// Two times for one period are one surge, of which only one time is right.
	if samePeriod(p.period, f.Period) || p.likely*f.Chance < jointChance {
		f.Expected, f.Variance = max(f.Expected, height), max(f.Variance, variance)
	} else {
		f.Expected, f.Variance = f.Expected+height, f.Variance+variance
	}
	if p.likely > f.Chance {
		f.Chance, f.Due, f.Period = p.likely, p.due, p.period
	}
}

// calmBy returns when the present surge should be over, or 0 if there is none that was predicted.
func (l *Learner) calmBy() (end float64) {
	d := &l.detector
	for i := range l.patterns {
		if p := &l.patterns[i]; d.surging && p.likely >= l.leastChance() && p.claims(d.current.Start) {
			end = max(end, d.current.Start+p.usual.Length)
		}
	}
	return end
}

// nextStart returns the earliest start of the first of p's surges that may yet rise.
func (l *Learner) nextStart(p *pattern) float64 {
	d := &l.detector
	earliest, latest := p.due-p.jitter, p.due+p.jitter
	if p.likely > reliableRate { // it is more probably late than skipped
		latest = p.due + min(p.slack, 2*p.jitter)
	}
	if d.surging && p.claims(d.current.Start) && p.fits(d.current.Height) {
		latest = d.current.Start
	}
	if d.calmAt > latest && !d.surging || l.seen.Time > latest+p.usual.Climb {
		return earliest + p.period
	}
	return earliest
}
