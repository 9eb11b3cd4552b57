package loads

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

var harmless = []struct {
	kind string
	draw func(*draft)
}{
	{"batch", (*draft).coldBatch},
	{"sorted batch", (*draft).sortedBatch},
	{"failing batch", (*draft).failingBatch},
	{"batch through a bounded queue", (*draft).fedBatch},
	{"callers", (*draft).callers},
	{"restart", (*draft).restart},
	{"more than Max can serve", (*draft).flood},
	{"regular arrivals", (*draft).regular},
	{"step in load", (*draft).loadStep},
	{"step in length", (*draft).lengthStep},
	{"bursts", (*draft).bursts},
	{"shift in the mix", (*draft).mixShift},
	{"outage", (*draft).outage},
	{"random refusals", (*draft).randomRefusals},
	{"stall", (*draft).stall},
	{"deadlines", (*draft).deadlines},
	{"step in length, with deadlines", (*draft).lengthStepWithDeadlines},
	{"hang, with deadlines", (*draft).hang},
	{"drifting speed", (*draft).drift},
	{"slow starts", (*draft).slowStarts},
	{"slow spells", (*draft).spells},
	{"batch in runs", (*draft).runs},
	{"ramp in length", (*draft).ramp},
	{"refusals in spells", (*draft).refusalSpells},
	{"slow spells that fill the pool", (*draft).fillingSpells},
}

// Harmless returns the load of the given seed. Seeds in a row take each kind in turn.
func Harmless(seed uint64) Load {
	h := harmless[seed%uint64(len(harmless))]
	d := newDraft(h.kind, seed)
	h.draw(d)
	return d.Load
}

// span draws how long something lasts.
func (d *draft) span() time.Duration {
	n := d.logUniform(30, 400)
	d.note("%.0f lengths", n)
	return d.lengths(n)
}

// fitting draws a number of busy workers that fits under Max.
func (d *draft) fitting() float64 {
	workers := d.uniform(0.2, 0.9) * float64(d.Max)
	d.note("%.0f busy", workers)
	return workers
}

func (d *draft) coldBatch() {
	waves := d.logUniform(1, 200)
	d.note("%.1f times Max", waves)
	d.batch(0, waves*float64(d.Max))
}

func (d *draft) sortedBatch() {
	d.coldBatch()
	slices.SortFunc(d.Tasks, func(a, b trace.Task) int { return cmp.Compare(a.Duration, b.Duration) })
	if d.random.IntN(2) == 0 {
		d.note("longest first")
		slices.Reverse(d.Tasks)
	}
}

func (d *draft) failingBatch() {
	d.coldBatch()
	d.Model.Downstream.FailureShare = d.uniform(0.3, 0.95)
}

// fedBatch hides the size of the batch, as a submitter blocked on the default queue does.
func (d *draft) fedBatch() {
	d.coldBatch()
	d.Model.Callers = d.Max + 1024
}

func (d *draft) callers() { d.closedLoop(d.span()) }

func (d *draft) closedLoop(span time.Duration) {
	d.Model.Callers, d.Model.Until = int(d.logUniform(0.1, 4)*float64(d.Max)), span
	d.note("%d callers", d.Model.Callers)
	d.batch(0, 4*float64(min(d.Max, d.Model.Callers))*float64(span/d.mean))
}

func (d *draft) restart() { d.arrivals(0, d.span(), d.fitting()) }

func (d *draft) flood() {
	d.Model.Until = d.span()
	d.arrivals(0, d.Model.Until, d.uniform(1, 2)*float64(d.Max))
}

func (d *draft) regular() {
	span, gap := d.span(), d.lengths(1/d.fitting())
	for at := time.Duration(0); at < span; at += gap {
		d.add(at, 1)
	}
}

func (d *draft) step() float64 {
	factor := d.logUniform(2, 50)
	d.note("by %.0f", factor)
	return factor
}

func (d *draft) loadStep() {
	at, high := d.span(), d.fitting()
	d.arrivals(0, at, high/d.step())
	d.arrivals(at, at+d.span(), high)
}

// lengthStep makes tasks as long as the mean after the step or, one time in four, before it.
func (d *draft) lengthStep() {
	at, factor, up := d.span(), d.step(), d.random.IntN(4) > 0
	d.arrivals(0, at+d.span(), d.fitting())
	d.lengthen(func(arrival time.Duration) float64 {
		if arrival < at == up {
			return 1 / factor
		}
		return 1
	})
}

func (d *draft) bursts() {
	size, gap := d.logUniform(0.2, 5)*float64(d.Max), d.lengths(d.logUniform(10, 100))
	for at := time.Duration(0); at < 30*gap; at += gap {
		d.arrivals(at, at+gap/2, 1)
		d.batch(at+gap/2, size)
	}
}

// mixShift is a cache that is emptied: most tasks turn slow, and fewer and fewer stay so.
func (d *draft) mixShift() {
	at, decay, hit, misses := d.span(), d.span(), 1/d.logUniform(20, 500), d.uniform(0.05, 1)
	d.arrivals(0, at+2*decay, d.fitting())
	d.lengthen(func(arrival time.Duration) float64 {
		if arrival > at && d.random.Float64() < misses*math.Exp(-float64(arrival-at)/float64(decay)) || d.random.Float64() < 0.02 {
			return 1
		}
		return hit
	})
}

// either is arrivals or callers, for the given time.
func (d *draft) either(span time.Duration) {
	if d.random.IntN(2) == 0 {
		d.closedLoop(span)
	} else {
		d.arrivals(0, span, d.fitting())
	}
}

// interrupt puts the downstream in condition c for a while, and returns when that ends.
func (d *draft) interrupt(c sim.Conditions, lengths float64) time.Duration {
	begin := d.span()
	end := begin + d.lengths(lengths)
	d.note("for %.1f lengths", lengths)
	d.Model.Downstream.Changes = []sim.Change{{At: begin, Conditions: c}, {At: end}}
	return end
}

func (d *draft) outage() {
	d.Model.Warmup = d.interrupt(sim.Conditions{RefuseShare: 1}, d.logUniform(1, 100)) + max(2*time.Second, 5*d.mean)
	d.either(d.Model.Warmup + d.span())
}

func (d *draft) randomRefusals() {
	d.Model.Downstream.RefuseShare = d.logUniform(0.01, 0.5)
	d.note("%.0f%%", 100*d.Model.Downstream.RefuseShare)
	d.either(d.span())
}

func (d *draft) stall() {
	d.either(d.interrupt(sim.Conditions{Stalled: true}, d.logUniform(1, 30)) + d.span())
}

// deadlines are short enough for the slowest tasks to miss them at any limit.
func (d *draft) deadlines() {
	d.Model.Deadline = d.lengths(d.logUniform(1.2, 10))
	d.either(d.span())
}

func (d *draft) lengthStepWithDeadlines() {
	d.Model.Deadline = d.lengths(d.logUniform(1.2, 10))
	d.lengthStep()
}

// hang is an outage in which tasks time out, after taking twice as long as their callers wait.
func (d *draft) hang() {
	patience := d.logUniform(3, 10)
	d.Model.Deadline = d.lengths(patience)
	d.Model.Warmup = d.interrupt(sim.Conditions{Slowdown: 2 * patience}, d.logUniform(5, 100)) + max(2*time.Second, 5*d.mean) + d.Model.Deadline
	d.either(d.Model.Warmup + d.span())
}

func (d *draft) drift() {
	span, level := d.span(), 0.0
	for at := time.Duration(0); at < span; at += d.lengths(d.uniform(1, 5)) {
		level = 0.9*level + 0.15*d.random.NormFloat64()
		d.Model.Downstream.Changes = append(d.Model.Downstream.Changes, sim.Change{At: at, Conditions: sim.Conditions{Slowdown: math.Exp(level)}})
	}
	d.either(span)
}

// spells switch between tasks of the mean length and far quicker ones, at random times.
func (d *draft) spells() {
	span, _ := d.drawSpells()
	d.either(span)
}

// fillingSpells have arrivals that Max serves on average, though not during a slow spell.
func (d *draft) fillingSpells() {
	span, factor := d.drawSpells()
	workers := d.uniform(0.3, 0.8) * float64(d.Max) * min(1+factor, 12) / 2
	d.note("%.0f busy while slow", workers)
	d.arrivals(0, span/2, workers)
	d.Model.TargetWait = d.mean // nearly every task waits a little at any limit
}

func (d *draft) drawSpells() (time.Duration, float64) {
	span, spell, factor := d.lengths(400), d.logUniform(1, 30), d.step()
	d.note("for %.1f lengths", spell)
	for at, slowdown := time.Duration(0), 1.0; at < span; at += d.lengths(spell * d.random.ExpFloat64()) {
		slowdown = 1 / factor / slowdown
		d.Model.Downstream.Changes = append(d.Model.Downstream.Changes, sim.Change{At: at, Conditions: sim.Conditions{Slowdown: slowdown}})
	}
	return span, factor
}

// runs is a batch in which each run of tasks has a length of its own, as one tenant's might.
func (d *draft) runs() {
	run, factor := int(d.logUniform(2, 50)*float64(d.Max)), d.step()
	d.note("of %d", run)
	d.batch(0, 500*float64(d.Max))
	for tasks := range slices.Chunk(d.Tasks, run) {
		share := 1 / d.logUniform(1, factor)
		for i := range tasks {
			tasks[i].Duration = time.Duration(share * float64(tasks[i].Duration))
		}
	}
}

func (d *draft) slowStarts() {
	d.Model.StartDelay = d.lengths(d.logUniform(0.2, 10))
	d.either(d.span())
}

// ramp makes tasks steadily longer or shorter, as a table that grows or a cache that fills does.
func (d *draft) ramp() {
	span, factor, rising := d.span(), d.step(), d.random.IntN(2) == 0
	for at := time.Duration(0); at < span; at += span / 100 {
		part := float64(at) / float64(span)
		if rising {
			part = 1 - part
		}
		d.Model.Downstream.Changes = append(d.Model.Downstream.Changes, sim.Change{At: at, Conditions: sim.Conditions{Slowdown: math.Pow(factor, -part)}})
	}
	d.either(span)
}

// refusalSpells is a downstream that flaps: it refuses a share of tasks, at any concurrency, and then none.
func (d *draft) refusalSpells() {
	span, spell, share := d.lengths(400), d.logUniform(1, 50), d.uniform(0.2, 1)
	d.note("%.0f%% for %.1f lengths", 100*share, spell)
	for at, now := time.Duration(0), share; at < span; at += d.lengths(spell * d.random.ExpFloat64()) {
		now = share - now
		d.Model.Downstream.Changes = append(d.Model.Downstream.Changes, sim.Change{At: at, Conditions: sim.Conditions{RefuseShare: now}})
	}
	d.either(span)
	d.Model.Until = span // or the end would tell only whether the longest task happened to be refused
}
