package sim

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/internal/deque"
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

	queue    line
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
