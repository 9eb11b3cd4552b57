package ceiling

import (
	"math"

	"github.com/tidepool/tidepool/window"
)

const (
	// price is the budget: an experiment is paid for by this many times its own
	// length under pressure. It halves throughput, so it costs 2% of that time.
	price = 25
	// The price doubles with each experiment that finds nothing, up to this many times.
	mostDoublings = 5
	// steadyDemand is the variance of the demand, as a share of what independent
	// arrivals would give, below which the tasks come from a fixed set of callers.
	steadyDemand = 0.15
	// fade is the share of its weight that the past keeps at each ripe trial.
	fade = 0.8
)

// open is what the finder remembers of running at Max.
type open struct {
	best       result         // the recent trial with the most throughput for its tasks' length
	merit      float64        // that ratio, faded since
	keptUp     work           // the last trial that was quick, and served what arrived
	demand     window.Moments // at the ticks
	lastDemand int            // at the last one
	last       work           // the last ripe trial
	usual      work           // the recent ones, for as long as the pressure has lasted
	earned     float64        // seconds under pressure since the last experiment
	failures   int            // experiments in a row that found nothing
	cureCost   float64        // seconds to wait after a cure that failed; 0 once most tasks succeed
	untilCure  float64        // those that are left
	slowest    float64        // the lowest throughput from which one of them began
}

// A baseline is how tasks did at Max, just before the limit left it.
type baseline struct{ throughput, busy, length float64 }

// asSlow reports whether tasks are as slow as they were at Max, though far fewer run.
func (b baseline) asSlow(r work) bool { return 2*r.busy() < b.busy && spread*r.length() > b.length }

// stepOpen decides when a lower limit is worth trying. Holding back a pool that
// keeps up with its arrivals gains next to nothing, so it must be under pressure:
// full, or with all its callers inside, or refused by the downstream.
func (f *Finder) stepOpen(s *window.Sample) move {
	o, t := &f.open, &f.trial
	o.demand.Add(float64(max(s.Demand(), o.lastDemand)), s.Length.Seconds()) // one low reading may be a pause of the callers' process
	o.lastDemand, o.untilCure = s.Demand(), o.untilCure-s.Length.Seconds()
	if s.BusyTime == 0 {
		return f.toMax()
	}
	switch { // a full pool is measured by itself, and from its first completion
	case holdsBack(s) && t.held == 0:
		*t = trial{age: s.Length.Seconds()}
	case holdsBack(s) && t.Completions == 0:
		*t = trial{age: t.age}
	}
	if t.add(s); t.Completions == 0 {
		return move{}
	}
	r := f.result()
	o.remember(r, 1-t.share(t.Failures))
	if m := f.answerCollapse(r, s); m != (move{}) || !f.ripe() {
		return m
	}
	f.pace.restart(t)
	crowded := t.full() && !f.keepsUp(s.Queued) || f.fixedCallers()
	if !crowded {
		o.usual = work{}
	}
	if m, decided := f.experiment(r, crowded, s); decided {
		return m
	}
	if f.quickAsEver(r) && t.served() && t.Failures <= t.Completions/2 {
		o.keptUp = r.work
	}
	o.learn(t, r, crowded)
	return f.toMax()
}

// experiment begins one after the ripe trial r, or waits for the moment to, if it is called for and paid for.
func (f *Finder) experiment(r result, crowded bool, s *window.Sample) (m move, decided bool) {
	o, accepted := &f.open, f.trial.accepted()
	refused, paid := r.refusals > 0 && accepted >= 1, f.paid(r, s.Queued)
	switch {
	case r.busy() < float64(f.lowest()+1):
	case refused && crowded && o.failures == 0 && accepted < r.busy()/2: // mostly wasted, so little can be lost
		return f.avoid(r), true
	case refused && paid && (!crowded || o.failures%2 == 0): // if there is no edge, halving gets the next turn
		return f.avoid(r), true
	case !paid || !crowded:
	case o.last.tasks == 0, change(o.last.rate(), r.rate()) > ripeError: // while throughput is rising, any limit seems as good as the last
	case f.highPhase(s.End.Add(-f.interval)) && !f.highPhase(s.End):
		return f.lower(r.work, r.busy()/2), true
	default:
		return move{}, true // until the phase in which other replicas try it too
	}
	return move{}, false
}

// learn takes in a ripe trial that led to no experiment.
func (o *open) learn(t *trial, r result, crowded bool) {
	switch {
	case r.tasks == 0: // an outage: whichever limit saw it end would seem the cure
		o.tryFrom(o.best.work)
		o.earned, o.failures = 0, max(o.failures, 1)
	case crowded || r.refusals > 0:
		o.earned, o.usual = o.earned+t.age, o.usual.scaled(fade).plus(r.work)
	}
	if t.Failures <= t.Completions/2 { // while most tasks fail, the best trial is the way back
		o.merit, o.cureCost, o.untilCure = fade*o.merit, 0, 0
		if crowded && r.rate() < o.best.rate()/clearSlowdown {
			o.replace(r)
		}
		if crowded && r.rate() < o.slowest/clearSlowdown {
			o.failures = 0 // the downstream has changed, so what failed before may not now
		}
	}
	o.last, o.demand = r.work, o.demand.Scaled(fade)
}

// tryFrom notes the work from which an experiment begins.
func (o *open) tryFrom(r work) {
	if r.seconds > 0 && (o.failures == 0 || o.slowest == 0 || r.rate() < o.slowest) {
		o.slowest = r.rate()
	}
}

// leaveMax notes what an experiment that follows the trial r will be measured against. Lengths also
// change by themselves, so to do as well as Max did in one slow trial would show nothing.
func (f *Finder) leaveMax(r work) {
	f.open.tryFrom(r)
	f.fits = !f.trial.full()
	f.atMax = baseline{max(r.rate(), f.open.usual.plus(r).rate()), r.busy(), min(r.length(), f.trial.Tasks.Max.Seconds())}
}

// keepsUp reports whether the queue of a full pool comes and goes, or is slowly being worked
// off. Such a pool serves its arrivals, and has no slack to make up for an experiment.
func (f *Finder) keepsUp(queued int) bool {
	t := &f.trial
	done, arrived := float64(t.Completions), float64(t.Arrivals)
	short := float64(queued) < min(t.MeanBusy(), 2*sure*math.Sqrt(f.open.demand.Variance()))
	shrinking := done/2 < arrived && arrived < done-sure*math.Sqrt(done)
	return t.Rejections == 0 && (short || shrinking)
}

// fixedCallers reports whether each arrival seems to wait for a completion, because the
// demand is far steadier than the variety of lengths, or of arrivals, would otherwise leave it.
func (f *Finder) fixedCallers() bool {
	demand := f.open.demand
	otherwise := max(demand.Mean()*math.Sqrt(f.variation()), f.trial.Found.Variance())
	const flicker = 0.25 // the variance of a count that moves by one
	return max(demand.Variance(), flicker) < steadyDemand*min(otherwise, demand.Mean())
}

// paid reports whether the budget allows for an experiment after the trial r.
func (f *Finder) paid(r result, queued int) bool {
	o, throughput := &f.open, r.rate()
	tasks := max(f.turnover(r.busy()), f.chance(ripeError*ripeError))
	length := max(tasks/throughput, f.interval.Seconds())
	earned := o.earned + f.trial.age
	earned += min(float64(queued)/throughput, price*earned) // a backlog will pay for it, so waiting helps nobody
	return r.tasks > 0 && earned >= math.Ldexp(price*length, min(o.failures, mostDoublings))
}

// giveUp ends an experiment that found nothing.
func (f *Finder) giveUp() move {
	f.open.earned = 0
	f.open.failures++
	return f.toMax()
}
