// Package scaling turns totals that were scraped from a workload into a number of replicas.
//
// The scaler's daemon and the simulator both run its [Loop], which is why it
// knows nothing of Kubernetes or Prometheus, and has no clock. A replica has
// some slots, and each slot is one worker to the estimator.
package scaling

import (
	"math"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/window"
)

// startsRemembered is how many of the latest starts the start delay averages.
const startsRemembered = 16

// Totals are what all replicas together were doing at one time. A figure that is missing is NaN.
type Totals struct {
	Time             time.Time
	Running, Waiting float64
	Completed        float64 // in the interval that ends at Time
	// Scraped is when the oldest part of them was measured.
	Scraped time.Time
}

// An Observation is all that is known of a workload at a tick.
type Observation struct {
	Totals
	// Silent is how many of the ready replicas are not in the totals.
	Silent int
	// Incomplete says that the totals may lack some other part.
	Incomplete bool

	Replicas int // asked for
	Ready    int
	// ObserveOnly says that the replicas may be someone else's choice.
	ObserveOnly bool
}

// A Loop follows one workload. It is not safe for concurrent use.
type Loop struct {
	settings   Settings
	guard      guard
	startDelay time.Duration
	starts     int
	learnt
}

// learnt is the part of a loop that comes from totals alone.
type learnt struct {
	controller *controller.Controller
	meter      meter
	shadow     shadow
	lag        time.Duration // how far the totals are behind the workload
	workers    int           // wanted at the last step, before rounding to replicas
	suggestion estimator.Suggestion
}

// New returns a loop that has seen nothing yet.
func New(s Settings) (*Loop, error) {
	c, err := controller.New(s.config(), noTarget{}, window.Clock{})
	if err != nil {
		return nil, err
	}
	s.TargetWait = c.Config().TargetWait
	return &Loop{settings: s, startDelay: s.StartDelay, learnt: learnt{controller: c}}, nil
}

// noTarget is the controller's, since the loop brings it samples, and the caller applies decisions.
type noTarget struct{}

func (noTarget) Read() window.Reading         { return window.Reading{} }
func (noTarget) Resize(controller.Size) error { return nil }

// Controller returns the loop's, to be asked what it has learnt.
func (l *Loop) Controller() *controller.Controller { return l.controller }

// Started notes that a replica became ready, this long after it was asked for.
func (l *Loop) Started(took time.Duration) {
	if l.starts > 0 { // one replica that was stuck must not set the pace for the next dozen
		took = min(took, stuckLeads*l.lead())
	}
	l.starts = min(l.starts+1, startsRemembered)
	l.startDelay += (took - l.startDelay) / time.Duration(l.starts)
}

// StartDelay is how long a replica takes to become ready.
func (l *Loop) StartDelay() time.Duration { return l.startDelay }

// Seen is how much of the load it has learnt from.
func (l *Loop) Seen() time.Duration { return l.meter.seen }

// Suggestion is the estimator's latest, in workers.
func (l *Loop) Suggestion() estimator.Suggestion { return l.suggestion }

// lead is how far ahead a decision must look. It rests on totals of some age,
// and the replicas of the next decision are ready only an interval after its own.
func (l *Loop) lead() time.Duration { return l.lag + l.startDelay + l.settings.Interval }

// Learn takes totals from the past, oldest first.
func (l *Loop) Learn(t Totals) {
	if l.settings.Min == 0 {
		t = t.withoutReplicas()
	}
	if t.usable() {
		l.learn(t, l.shadow.queue(t, l.startDelay))
		l.decide(t, true)
	}
}

// Adopt replaces what the loop has learnt of the load with what another has, which must not be used again.
func (l *Loop) Adopt(other *Loop) { l.learnt = other.learnt }

// Step ends an interval, and decides on the replicas for the next.
func (l *Loop) Step(o Observation) Decision {
	if o.Replicas == 0 {
		o.Totals = o.withoutReplicas()
	}
	asRead := o
	if o.Ready == 0 { // good enough to scale up on, but pods that are not ready may yet be working
		o.Totals = o.withoutReplicas()
	}
	if o.Silent > 0 && o.Silent < o.Ready { // the silent are probably as busy as the others
		share := float64(o.Ready-o.Silent) / float64(o.Ready)
		o.Running, o.Completed = o.Running/share, o.Completed/share
	}
	if l.meter.seen == 0 { // the estimator begins from the workers that it finds
		l.workers = o.Replicas * l.settings.Slots
	}
	stuck := l.guard.stuck(o, l.lead())
	if o.usable() && (!stuck || o.Waiting == 0) { // a queue behind stuck replicas says nothing of the plan
		q := queue{slots: float64(o.Ready * l.settings.Slots), running: o.Running, waiting: o.Waiting}
		if o.ObserveOnly {
			q = l.shadow.queue(o.Totals, l.startDelay)
		}
		l.learn(o.Totals, q)
	}
	d := l.decide(o.Totals, !o.stale())
	var least int
	d.Hold, least = l.guard.check(asRead, l.meter.seen, l.lead())
	if d.Stuck = stuck; stuck {
		d.Replicas, d.cause = min(d.Replicas, max(o.Replicas, 2*o.Ready+spareReplicas)), byStuck
	} else if d.Hold != NoHold && (d.Replicas <= least || !o.usable() && d.cause != byBacklog) {
		d.cause = cause(d.Hold.String())
	}
	if d.Replicas = max(l.settings.Min, d.Replicas, least); d.Replicas > l.settings.Max {
		d.Replicas, d.cause = l.settings.Max, byMax
	}
	return d
}

func (l *Loop) learn(t Totals, q queue) {
	s, scraped := l.meter.sample(t, q, l.settings)
	if !scraped {
		return
	}
	// Where scrapes are rarer than ticks, these totals have to serve for longer.
	l.lag = max(0, t.Time.Sub(t.Scraped)) + l.meter.reread
	// The estimator holds on to workers that it did not ask for, so it must not
	// see those that only round a replica up, or that someone else asked for.
	s.Workers, s.Limit = l.workers, l.settings.Max*l.settings.Slots
	delay := l.lag + l.startDelay
	if delay <= l.settings.TargetWait { // it would count on workers starting as tasks arrive, not at the next tick
		delay = l.lead()
	}
	s.Starts = window.Timings{Count: 1, Total: delay, Min: delay, Max: delay}
	l.suggestion = l.controller.StepSample(&s).Suggestion
}

// decide returns what the load calls for, whatever the state of the replicas and the metrics.
func (l *Loop) decide(t Totals, countBacklog bool) Decision {
	d := Decision{cause: byDemand, plan: l.suggestion.Reason, running: orZero(t.Running), waiting: orZero(t.Waiting)}
	d.workers = l.suggestion.SuggestedNumberOfWorkerThreads
	if needed := l.needed(d.running, d.waiting); countBacklog && needed > d.workers {
		d.workers, d.cause = needed, byBacklog
	}
	if d.running+d.waiting > 0 {
		d.workers = max(1, d.workers)
	}
	if least, most := l.settings.Min*l.settings.Slots, l.settings.Max*l.settings.Slots; d.workers >= most {
		d.workers, d.cause = most, byMax
	} else if d.workers <= least {
		d.workers, d.cause = least, byMin
	}
	l.workers, d.Replicas = d.workers, Replicas(d.workers, l.settings.Slots)
	l.shadow.ask(t.Time, d.Replicas*l.settings.Slots)
	return d
}

// needed is the workers for the tasks that run and wait. A queue of short tasks does not get a worker
// each: a new one is given as much work as it takes to start, or as the rest of the target wait allows.
func (l *Loop) needed(running, waiting float64) int {
	if waiting == 0 {
		return 0
	}
	work := max(l.lead(), l.settings.TargetWait-l.lead())
	// The queue may be there because tasks have just become slower.
	share := min(1, max(l.meter.taskLength(), l.meter.latestLength)/work.Seconds())
	return int(math.Ceil(running + share*waiting))
}
