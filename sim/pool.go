package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/internal/deque"
	"github.com/tidepool/tidepool/internal/scaling"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/window"
)

// A Pool is one simulated pool, as its [Policy] sees it. It shows only what a
// live pool could know.
type Pool struct {
	// Admit, if set, is asked about each task before it joins the pool, and rejects it by returning false.
	Admit func() bool
	// OnQueued, if set, is called when a task arrives and has to wait.
	OnQueued func()
	// OnCompletion, if set, is called when a task ends, before its worker takes another.
	OnCompletion func(Completion)
	// OnIdle, if set, is called when a worker is ready for a task and finds none that it may start.
	OnIdle func()
	// Ahead, if Admit sets it, gives that task to the worker started last, ahead of the queue.
	Ahead bool
	// OldestFirst gives a task to the worker idle longest, not to the most recent.
	OldestFirst bool

	engine *engine
	skew   time.Duration // how far its clock is ahead

	queue    taskQueue
	idle     deque.Deque[time.Duration] // since when, oldest first
	busy     int
	starting int
	limit    int // on busy
	spare    int // places in the queue beyond its limit
	keep     int // a worker that ends a task retires while more than this are ready

	totals   simrun.Totals
	totalsAt time.Duration
	expiring bool // a timer is set for the head of the queue

	// Set by the adaptive policy.
	sampler    *window.Sampler
	controller *controller.Controller
	suggestion estimator.Suggestion
}

// A Completion describes a task that has just ended.
type Completion struct {
	Ran     time.Duration // without its wait
	Outcome window.Outcome
	Among   int // tasks running when it started, itself included
}

// Totals are a pool's sums since time 0, the warm-up included.
type Totals struct {
	Arrivals, Completions      int
	BusySeconds, QueuedSeconds float64 // that tasks have spent running, and waiting
}

func newPool(e *engine) *Pool {
	p := &Pool{engine: e, limit: math.MaxInt, keep: math.MaxInt}
	if e.model.ClockSkew > 0 {
		p.skew = time.Duration(e.random.Int64N(int64(e.model.ClockSkew)))
	}
	return p
}

// Now is the time since the first arrival.
func (p *Pool) Now() time.Duration { return p.engine.now }

// Date is what the replica's wall clock shows.
func (p *Pool) Date() time.Time { return p.origin().Add(p.Now()) }

// origin is what the replica's wall clock shows at time 0.
func (p *Pool) origin() time.Time { return p.engine.model.Start.Add(p.skew) }

// Random is the run's seeded source, for policies that draw.
func (p *Pool) Random() *rand.Rand { return p.engine.random }

// State returns the pool's gauges.
func (p *Pool) State() window.State {
	s := window.State{Workers: p.ready(), Starting: p.starting, Busy: p.busy, Queued: p.queue.Len()}
	if p.limit < math.MaxInt {
		s.Limit = p.limit
	}
	return s
}

// Totals returns the pool's sums up to now.
func (p *Pool) Totals() Totals {
	t := p.totalsNow()
	return Totals{t.Arrivals, t.Completions, t.BusySeconds, t.QueuedSeconds}
}

func (p *Pool) totalsNow() simrun.Totals {
	totals := p.totals
	p.addElapsed(&totals)
	return totals
}

// account brings the time-weighted totals up to now. Call it before any gauge changes.
func (p *Pool) account() {
	p.addElapsed(&p.totals)
	p.totalsAt = p.Now()
}

func (p *Pool) addElapsed(t *simrun.Totals) {
	seconds := float64(p.Now()-p.totalsAt) * 1e-9
	t.WorkerSeconds += seconds * float64(p.ready()+p.starting)
	t.BusySeconds += seconds * float64(p.busy)
	t.QueuedSeconds += seconds * float64(p.queue.Len())
}

func (p *Pool) ready() int { return p.busy + p.idle.Len() }

// Every calls tick at each multiple of interval on the replica's clock. In a
// long silence it skips ticks, so a policy should go by [Pool.Now], not by counting them.
func (p *Pool) Every(interval time.Duration, tick func()) {
	if interval <= 0 {
		p.engine.err = fmt.Errorf("the policy ticks every %v; the interval must be above 0", interval)
		return
	}
	t := ticker{every: interval, at: p.Now() + interval - (p.Now()+p.skew)%interval}
	var fire func()
	fire = func() {
		tick()
		alarm := never
		if prepare := p.suggestion.Prepare; !prepare.IsZero() {
			alarm = prepare.Sub(p.origin())
		}
		t.advance(p.engine, alarm)
		p.At(t.at, fire)
	}
	p.At(t.at, fire)
}

// At calls f once, at the given time or at once if that has passed.
func (p *Pool) At(at time.Duration, f func()) { *p.engine.timers.push(max(at, p.Now())) = f }

// Slots is the [Model]'s. If it is not 0, workers start and retire so many together, and a policy may act only at ticks.
func (p *Pool) Slots() int { return p.engine.model.Slots }

// whole rounds workers up to whole replicas.
func (p *Pool) whole(workers int) int {
	if p.Slots() <= 1 { // saves a division for most tasks
		return workers
	}
	return scaling.Replicas(min(workers, maxWorkers+1), p.Slots()) * p.Slots()
}

// Prestart makes n workers ready at no cost in time. It is for time 0 only.
func (p *Pool) Prestart(n int) {
	if n = p.whole(n); p.engine.admitWorkers(n) {
		for range n {
			p.idle.PushBack(0)
		}
	}
}

// Grow starts workers until n are ready or starting.
func (p *Pool) Grow(n int) {
	missing := p.whole(n) - p.ready() - p.starting
	if missing <= 0 || !p.engine.admitWorkers(missing) {
		return
	}
	p.account()
	e := p.engine
	for range missing {
		e.starting.PushBack(start{ready: e.now + e.model.StartDelay, pool: p})
	}
	p.starting += missing
	p.totals.WorkerStarts += missing
}

// admitWorkers counts n new workers, or fails the run if they are too many.
func (e *engine) admitWorkers(n int) bool {
	if n > maxWorkers-e.score.workers {
		e.err = simrun.ErrTooManyWorkers
		return false
	}
	e.score.workersChanged(n)
	return true
}

// Shrink retires idle workers, the longest idle first, until only n are ready.
func (p *Pool) Shrink(n int) {
	for n = p.whole(n); p.ready() > n && p.idle.Len() > 0; {
		p.account()
		p.idle.PopFront()
		p.engine.score.workersChanged(-1)
	}
}

// Resize makes n the number of workers: it grows, shrinks, and retires busy workers as they finish.
func (p *Pool) Resize(n int) {
	p.keep = p.whole(n)
	p.Shrink(n)
	p.Grow(n)
}

// SetLimit caps the tasks that run at once. It never interrupts one.
func (p *Pool) SetLimit(n int) {
	p.limit = n
	p.dispatch()
}

// IdleSince returns when the worker idle longest became so, and false if none is idle.
func (p *Pool) IdleSince() (time.Duration, bool) {
	if p.idle.Len() == 0 {
		return 0, false
	}
	return *p.idle.At(0), true
}

func (p *Pool) workerReady() {
	p.account()
	p.starting--
	p.idle.PushBack(p.Now())
	if p.sampler != nil {
		p.sampler.WorkerStarted(p.engine.model.StartDelay)
	}
	p.workerFreed()
}
