// Package size plans how many workers to keep warm.
//
// A worker asked for now is ready one start delay from now, so each step looks
// that far ahead:
//
//  1. The forecast blends demand now with the load over five spans of time.
//  2. The history says what arrivals really found after such a forecast.
//  3. The budget puts a price on a miss, from how many misses are left to spend.
//  4. The target keeps each worker that prevents more in misses than it costs.
//  5. The size follows the target loosely, since starting workers costs too.
//
// Surges that follow the clock are planned for apart from this, by package schedule,
// and so is a queue. The size is the most that any of them asks for.
//
// Time is measured in delays. One delay is the time that a worker takes to start, or the
// interval if that is longer. So the same constants serve goroutines and model servers.
package size

import (
	"math"
	"time"

	"github.com/tidepool/tidepool/estimator/internal/schedule"
	"github.com/tidepool/tidepool/window"
)

const (
	// outlastDeviations is how far above the forecast an expected surge must end to have become the new load.
	outlastDeviations = 3
	// missedDelays is for how long tasks miss in a surge that comes unexpected.
	missedDelays = 1.5
	// backlogLoads is the most queued tasks that count as demand, in multiples of
	// the load. A longer queue shows how long workers were short, not how many.
	backlogLoads = 2
	// coldDelays is how long after its start, in delays and task lengths, a pool
	// has had the chance to grow. Misses before that say nothing about the plan.
	coldDelays = 3
	// keepFor is how long, and up to twice how long, a peak is kept. It is the one
	// constant in real time, because quick workers give no time scale of their own:
	// it spares connections a reopening between bursts, and is well below the minute
	// for which thread pools commonly keep theirs.
	keepFor = 10 * time.Second
)

// A Goal is the wait that tasks should keep to, and how often the planner hears of them.
type Goal struct {
	TargetWait  time.Duration
	TargetShare float64
	Interval    time.Duration
}

// Figures are the steps of the latest plan. docs/internals.md says how each follows from the others.
type Figures struct {
	WorkerThroughput float64 // completions a busy second, smoothed
	Expected         float64 // the demand that an arrival will find by the time a new worker is of use
	Spread           float64 // further workers that cut misses by a factor of e
	ArrivalRate      float64 // expected then, in tasks a second
	MissPrice        float64 // worker-seconds worth paying to prevent a miss
	Target           float64 // the size that those figures call for, which the suggestion follows loosely

	// OnDemand means that workers start within the target wait, or that none has
	// started yet. The suggestion is then the recent peak of busy workers.
	OnDemand bool
	// Restored means that the size is the one from before a restart.
	Restored bool

	Surge schedule.Forecast
	Zone  *time.Location // of the samples
}

// A Planner follows one pool.
type Planner struct {
	Goal Goal

	now        float64 // seconds since the first task
	timing     timing
	forecaster forecaster
	prediction prediction // the latest
	pending    pending
	history    history
	budget     budget
	steady     steadySize
	recent     window.Peak // of busy workers, if they start within the target wait
	kept       int         // its value
	begun      bool
	silence    silence
	surges     surges
	queue      queue
	figures    Figures

	// A size from before a restart stands until the pool has had the time to learn its own.
	restored    int
	restoredFor float64 // seconds more
}

// New returns a planner that has seen nothing yet.
func New(goal Goal) *Planner {
	return &Planner{Goal: goal, recent: window.Peak{Span: keepFor}, timing: newTiming(), forecaster: newForecaster(), history: newHistory(), figures: Figures{OnDemand: true}}
}

// Size is the number of workers to keep warm, whatever the bounds.
func (p *Planner) Size() int {
	return max(p.kept, p.restored, int(min(max(p.steady.workers, p.surges.workers, p.queue.workers), math.MaxInt32)))
}

// Load is the number of workers that the work arriving of late would keep
// busy. Its span is the middle one: steady enough to report, and still current.
func (p *Planner) Load() float64 { return p.forecaster.loads[spans/2] }

// Figures returns the steps of the latest plan.
func (p *Planner) Figures() Figures {
	f := p.figures
	f.Restored, f.Surge = p.restored > 0 && p.restored == p.Size(), p.surges.Forecast
	f.Zone = p.surges.zone
	return f
}

// Absorbed is how many waiting tasks the running workers will take before a new worker could be ready.
func (p *Planner) Absorbed() int {
	if p.Size() == 0 {
		return 0
	}
	return int(min(p.queue.absorbed, math.MaxInt32))
}

// Prepare is when workers will next be asked for ahead of a surge, or zero.
func (p *Planner) Prepare() time.Time {
	if p.surges.Next == 0 {
		return time.Time{}
	}
	return schedule.Time(p.surges.Next)
}

// Schedule describes the recurring load that was found.
func (p *Planner) Schedule() string {
	if p.surges.Next == 0 {
		return ""
	}
	return p.surges.learner.Describe(p.surges.zone)
}

// Update learns from the next sample, and plans again.
func (p *Planner) Update(sample *window.Sample) {
	if sample.Length <= 0 {
		return
	}
	p.timing.update(sample)
	s := newStep(sample, &p.timing, p.Goal)
	p.keepPeak(&s)
	if p.restoredFor -= s.seconds; p.restoredFor <= 0 {
		p.restored = 0
	}
	p.queue.update(&s)
	wasSurging := p.surges.Surging
	p.surges.observe(&s, p.Goal)
	// The wait for the first task is no evidence of a low load, nor the wait for the first worker of a high one.
	if p.now > 0 || s.BusyTime > 0 || s.Completions > 0 {
		p.follow(&s, wasSurging)
	}
	p.surges.plan(&s, p.figures.MissPrice)
}

// follow plans for the load that the schedule does not predict. It stands
// still during a surge that was predicted, so that it keeps no reserve against that.
func (p *Planner) follow(s *step, wasSurging bool) {
	cold := p.now < coldDelays*(s.delay+s.taskLength)
	p.budget.spend(s, 1-p.Goal.TargetShare, missedDelays*s.delay*p.surges.Highest/s.taskLength, cold || s.onDemand())
	gone := p.silence.update(s)
	if p.surges.Explained {
		p.history = newHistory()
		p.budget.forgetRuns()
	}
	if p.surges.Surging {
		return
	}
	if wasSurging && p.surges.level > p.prediction.expected+outlastDeviations*p.prediction.deviation {
		p.forecaster.restart(s, p.surges.level)
		p.pending.clear()
		p.surges.workers = 0 // the steady size takes them over
	}
	p.learn(s)
	p.now += s.seconds
	p.plan(s, gone)
}

// keepPeak sizes a pool whose workers start within the target wait. No task misses
// for lack of one, so there is nothing to forecast, only needless starts and stops to avoid.
func (p *Planner) keepPeak(s *step) {
	var workers int
	if s.onDemand() {
		workers = s.PeakBusy
	}
	if !p.begun { // one sample is no reason to shrink the pool that was found
		workers, p.begun = max(workers, s.Workers), true
	}
	p.kept = p.recent.Observe(s.End, workers)
}

// learn compares the step with what was predicted of it.
func (p *Planner) learn(s *step) {
	p.forecaster.observe(s)
	s.demand = float64(s.Busy) + min(float64(s.Queued), backlogLoads*p.forecaster.load()+1)

	due := p.pending.due(p.now - s.lead)
	if due == nil || s.Limited() { // a queue behind the limit grows however good the plan
		return
	}
	p.forecaster.learn(s, due)
	// The first delay is a step up from nothing, and a step would mislead each level that it passed through.
	if due.madeAt >= s.delay && !due.unsettled {
		p.history.learn(s, due)
	}
}

func (p *Planner) plan(s *step, gone bool) {
	next := &p.prediction
	next.madeAt = p.now
	p.forecaster.predict(s, next)
	p.history.predict(s, next)
	p.pending.add(next, s.lead)

	spread := spreadOf(next.forecast, next.deviation, s.targetWait)
	p.budget.pay(spread * s.seconds * min(1, float64(p.Size())/next.expected))
	price := p.budget.price(spread * s.delay)
	target := max(next.forecast, worthKeeping(next.expected, spread, price*next.arrivalRate))
	if threat := p.surges.Threat; threat > 0 && p.budget.inDanger() { // no price prevents the misses of a rare, large surge
		target = max(target, threat+randomScatter(threat))
	}

	if gone || s.onDemand() {
		target, p.steady = 0, steadySize{}
	} else {
		p.steady.follow(s, target, spread, next.forecast, p.surges.workers > 0)
	}
	p.figures = Figures{
		WorkerThroughput: p.timing.workerThroughput(),
		Expected:         next.expected, Spread: spread, ArrivalRate: next.arrivalRate,
		MissPrice: price, Target: target, OnDemand: s.onDemand(),
	}
}
