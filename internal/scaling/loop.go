// Package scaling turns totals that were scraped from a workload into a number of replicas.
//
// The scaler's daemon and the simulator both run its [Loop], which is why it
// knows nothing of Kubernetes or Prometheus, and has no clock. A replica has
// some slots, and each slot is one worker to the estimator.
package scaling

import (
	"fmt"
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

// A Decision is the result of one step.
type Decision struct {
	Replicas int
	// Hold says why there may be no fewer replicas than there are.
	Hold Hold
	// Stuck says that most replicas are failing to become ready, so few are added.
	Stuck bool

	rises   bool // for the plan or the backlog, whatever the hold
	plan    estimator.Reason
	backlog int // tasks waiting, if they and not the plan decide
}

// Cause names what decided the replicas, in one word.
func (d Decision) Cause() string {
	switch {
	case d.Stuck:
		return "stuck"
	case d.Hold != NoHold && !d.rises:
		return d.Hold.String()
	case d.backlog > 0:
		return "backlog"
	default:
		return d.plan.Constraint.String()
	}
}

// Reason explains the decision in one line.
func (d Decision) Reason() string {
	switch {
	case d.Stuck:
		return "adding few replicas, since most are not becoming ready"
	case d.Hold != NoHold && !d.rises:
		return "not scaling down: " + d.Hold.Explain()
	case d.backlog > 0:
		return fmt.Sprintf("working off a backlog of %d", d.backlog)
	default:
		return d.plan.String()
	}
}

// A Loop follows one workload. It is not safe for concurrent use.
type Loop struct {
	settings   Settings
	controller *controller.Controller
	meter      meter
	guard      guard
	shadow     shadow

	startDelay time.Duration
	starts     int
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
	return &Loop{settings: s, controller: c, startDelay: s.StartDelay}, nil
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
	if d.Stuck = stuck; stuck {
		d.Replicas = min(d.Replicas, max(o.Replicas, 2*o.Ready+spareReplicas))
	}
	var least int
	d.Hold, least = l.guard.check(asRead, l.meter.seen, l.lead())
	d.rises = d.Replicas > o.Replicas
	d.Replicas = min(l.settings.Max, max(l.settings.Min, d.Replicas, least))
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

func (l *Loop) decide(t Totals, countBacklog bool) Decision {
	d := Decision{plan: l.suggestion.Reason}
	planned := max(l.settings.Min*l.settings.Slots, l.suggestion.SuggestedNumberOfWorkerThreads)
	l.workers = planned
	if needed := l.needed(t); countBacklog && needed > planned {
		l.workers, d.backlog = min(needed, l.settings.Max*l.settings.Slots), int(orZero(t.Waiting))
	}
	if orZero(t.Running)+orZero(t.Waiting) > 0 {
		l.workers = max(1, l.workers)
	}
	d.Replicas = Replicas(l.workers, l.settings.Slots)
	l.shadow.ask(t.Time, d.Replicas*l.settings.Slots)
	return d
}

// needed is the workers for the tasks that run and wait. A queue of short tasks does not get a worker
// each: a new one is given as much work as it takes to start, or as the rest of the target wait allows.
func (l *Loop) needed(t Totals) int {
	if orZero(t.Waiting) == 0 {
		return 0
	}
	work := max(l.lead(), l.settings.TargetWait-l.lead())
	// The queue may be there because tasks have just become slower.
	share := min(1, max(l.meter.taskLength(), l.meter.latestLength)/work.Seconds())
	return int(math.Ceil(orZero(t.Running) + share*t.Waiting))
}
