package ceiling

import (
	"math"

	"github.com/tidepool/tidepool/window"
)

const (
	// spread is the ratio of the two limits. Straddling a peak so widely costs about 2% of
	// it, and a narrower pair drowns in noise. It never varies: a replica with a wider
	// pair than its neighbours would see a gain that is their loss.
	spread = 1.4
	// The pair moves by the factor shortestStep after a turn. While the verdict
	// repeats, the factor is squared, up to longestStep.
	shortestStep = 1.2
	longestStep  = 4
	// sureUp is how many standard errors move the pair up. A wrong step down shows at once, and a wrong step up may not.
	sureUp = 3
	// memory is how many phases the noise covers, and how many without a verdict show that the curve is flat.
	memory = 8
)

// comparing weighs two limits that take turns, so that a downstream whose speed drifts is as often kind to either.
type comparing struct {
	high   int
	sum    [2]work // at the low limit and the high, since they moved
	last   [2]work // the latest phase at each
	phases float64

	// Kept when the limits move.
	gain     float64 // in throughput, from the low limit to the high
	step     float64 // of the last move, as a factor
	patience float64 // how many times the usual evidence it takes to try far lower again
	usual    float64 // the throughput of recent phases
	noise    average // the variance of one phase's throughput
}

// compare begins to compare high with the limit below it.
func (f *Finder) compare(high float64, s *window.Sample) move {
	c := &f.comparing
	c.high = f.bounded(max(high, float64(f.lowest()+1)))
	c.sum, c.last, c.phases = [2]work{}, [2]work{}, 0
	return f.nextPhase(s)
}

func (f *Finder) nextPhase(s *window.Sample) move {
	if f.highPhase(s.End) {
		return move{Comparing, float64(f.comparing.high)}
	}
	return move{Comparing, float64(f.low())}
}

// low is one task further from high than spread makes it. That widens a small
// pair, and so favours the replica that has least.
func (f *Finder) low() int { return f.bounded(math.Ceil(float64(f.comparing.high-1) / spread)) }

// stepComparing measures a phase, until the clock says that it is the other limit's turn.
func (f *Finder) stepComparing(s *window.Sample) move {
	c, t := &f.comparing, &f.trial
	length := f.pace.recent.length()
	if t.settles(s, length, length) {
		t.add(s)
	}
	atHigh := f.limit == c.high
	if f.highPhase(s.End) == atHigh {
		return move{}
	}
	unneeded := t.held == 0 && t.Completions > 0 || (!atHigh || c.high == f.bounds.Max) && !t.full()
	switch {
	case unneeded && s.Queued == 0 && s.Rejections == 0: // the load has fallen, and cannot show that the limit helps
		if f.bounds.Initial > 0 {
			return move{Initial, float64(c.high)}
		}
		return f.toMax()
	case (t.ended == 0 || t.settled == 0) && holdsBack(s) && t.age > f.turnover(length): // far longer tasks fill the limit
		return f.shift(2, s)
	case t.Completions == 0:
		return f.nextPhase(s)
	}
	return f.endPhase(atHigh, s)
}

// endPhase counts a phase in which tasks ended, unless it shows that the downstream has changed.
func (f *Finder) endPhase(atHigh bool, s *window.Sample) move {
	c, t, r := &f.comparing, &f.trial, f.result()
	f.pace.follow(t)
	switch {
	case f.atMax.asSlow(r.work):
		return f.giveUp()
	case f.passed(r):
		return f.restore(s)
	case !atHigh && mostlyTimedOut(&t.Sample):
		return f.cure(r.work, r.busy()/2)
	case r.tasks == 0 && (!atHigh || c.last[0].tasks == 0), f.quickened(c.last[side(atHigh)], r.work):
		return f.shift(2, s)
	case r.tasks >= fewTasks && max(c.last[0].rate(), c.last[1].rate(), r.rate()) < c.usual/2:
		f.pace.restart(t)
		c.usual, c.patience = 0, 1
		return f.lower(r.work, r.busy()/2) // the downstream has changed, perhaps by far
	}
	c.add(r.work, side(atHigh))
	return f.judge(atHigh, s)
}

// judge moves the pair if the phases so far give a verdict.
func (f *Finder) judge(atHigh bool, s *window.Sample) move {
	c := &f.comparing
	excess, stdError := f.weigh()
	fewerWin := excess < -sure*stdError && c.phases > 2 // one in each order, so that a trend cancels
	seemsFlat := excess < stdError && c.phases >= memory && c.patience*stdError*stdError < 2*fineError*fineError
	contended := excess+sure*stdError < math.Log(spread) // or else the higher limit may get its full share more done
	if contended && c.phases >= memory {
		f.atMax, f.open.failures, f.proven = baseline{}, 0, true
	}
	// Doubt favours Max: the longer the verdict takes, the further ahead of Max the limit must be.
	ahead := c.sum[0].plus(c.sum[1]).rate() >= f.atMax.throughput*math.Pow(spread, min(1, c.phases/memory))
	switch {
	case !contended && !ahead:
		return f.shift(2, s)
	case excess > sureUp*stdError, excess > sure*stdError && c.step > shortestStep:
		return f.shift(min(max(c.step*c.step, shortestStep), longestStep), s)
	case fewerWin && f.proven:
		return f.shift(max(min(c.step*c.step, 1/shortestStep), 0.5), s)
	case (fewerWin || seemsFlat && atHigh) && f.low() > f.lowest(): // the best limit may be far below
		c.patience *= spread
		return f.lower(c.sum[0], float64(c.high)/2)
	case c.phases > 4*memory*memory: // old evidence would hide a change
		c.patience = 1
		return f.compare(float64(c.high), s)
	}
	return f.nextPhase(s)
}

// quickened reports whether the downstream sped up between two turns of one limit, so that what the limit was found on has gone.
func (f *Finder) quickened(before, after work) bool {
	variance := f.chance(before.tasks) + f.chance(after.tasks) + 2*f.comparing.noise.value
	return before.tasks > 0 && change(after.length(), before.length()) > max(math.Log(spread), sureUp*math.Sqrt(variance))
}

func side(atHigh bool) int {
	if atHigh {
		return 1
	}
	return 0
}

func (c *comparing) add(w work, side int) {
	if last := c.last[side]; last.tasks > 0 {
		c.noise.add(math.Pow(change(last.length(), w.length()), 2)/2, min(last.tasks, w.tasks), 2*memory*w.tasks)
	}
	c.last[side], c.sum[side], c.phases = w, c.sum[side].plus(w), c.phases+1
	c.usual += (w.rate() - c.usual) / memory
}

// weigh returns by how much the gain is more than worthwhile, and the standard error of that.
func (f *Finder) weigh() (excess, stdError float64) {
	c := &f.comparing
	low, high := c.sum[0], c.sum[1]
	if low.seconds == 0 || high.seconds == 0 {
		return 0, 0
	}
	c.gain = high.rate()*low.seconds/max(1, low.tasks) - 1
	variance := max(f.chance(low.tasks+high.tasks), c.noise.value/c.phases)
	return change(low.rate(), high.rate()) - worthwhile*change(low.busy(), high.busy()), 2 * math.Sqrt(variance)
}

// shift moves the pair by a factor, and by one task at least.
func (f *Finder) shift(by float64, s *window.Sample) move {
	c := &f.comparing
	high := float64(c.high)
	switch c.step = by; {
	case by < 1:
		f.proven = true
		return f.compare(min(high-1, high*by), s)
	case c.high < f.bounds.Max:
		return f.compare(max(high+1, high*by), s)
	}
	return f.giveUp()
}
