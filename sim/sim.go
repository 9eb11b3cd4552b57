// Package sim replays a trace against a sizing policy, in virtual time.
//
// The [Adaptive] policy drives the same sampler, estimator and controller as a
// live pool, so a result is a statement about the shipped code. The same tasks,
// model and seed always give the same result. docs/internals.md states the queue model.
package sim

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim/trace"
)

// A Policy sizes a pool. It is called once for each replica, at time 0, to set
// the pool up and attach its hooks, and keeps its state in their closures. So
// one Policy may serve many runs at once.
type Policy func(*Pool) error

// Run replays tasks, which must be in order of arrival. If an error cuts the
// run short, the result covers it so far.
func Run(ctx context.Context, tasks []trace.Task, policy Policy, model Model) (Result, error) {
	model = model.withDefaults()
	if err := model.Validate(); err != nil {
		return Result{}, err
	}
	e := newEngine(tasks, model, simrun.ObserverOf(ctx))
	for _, p := range e.pools {
		if err := policy(p); err != nil {
			return Result{}, err
		}
		if model.Slots > 0 && (p.Admit != nil || p.OnQueued != nil || p.OnCompletion != nil || p.OnIdle != nil) {
			return Result{}, simrun.ErrNotAScaler
		}
	}
	err := e.run(ctx)
	if c := e.pools[0].controller; c != nil && err == nil {
		err = c.Save()
	}
	return e.result(), err
}

// A Model is the world that a policy runs in, and how the run is scored. In the
// zero Model workers start at once, tasks do not slow each other, and the queue is unbounded.
type Model struct {
	// StartDelay is how long a new worker takes to become ready.
	StartDelay time.Duration
	// Slots, if set, makes the pool a Kubernetes workload whose replicas each have this many
	// workers. Sizes and bounds still count workers. A policy may then act only at ticks.
	Slots int
	// Database makes [Adaptive] keep idle workers for as long as a wrapped sql.DB keeps its connections.
	Database bool
	// TargetWait is the longest wait that counts as within target. Zero means 10 ms.
	TargetWait time.Duration
	// Start is the date of time 0. Zero means the first Monday of 2001, at midnight UTC.
	Start time.Time
	// Warmup is the time at the beginning that is not scored.
	Warmup time.Duration
	// Until, if set, ends the run at that time, whatever work is left.
	Until time.Duration

	// QueueLimit, if set, is how many tasks may wait in a pool. More are rejected.
	QueueLimit int
	// Deadline, if set, is how long after its arrival a task is still wanted.
	// Then it expires if it is waiting, and fails if it is running.
	Deadline time.Duration
	// Retries is how often a task is submitted again, at once, after it was
	// rejected, overloaded or too late. Each try is scored as a task.
	Retries int
	// Callers, if set, closes the loop: each submits the trace's next task when
	// its last one ends, and the trace's arrival times are not used.
	Callers int

	// Replicas is how many pools, each with its own policy, share the tasks and
	// the downstream. Zero means 1, and the most is 1,000.
	Replicas int
	// ClockSkew is the most by which the replicas' clocks differ.
	ClockSkew time.Duration

	Downstream Downstream
	// Seed decides every random choice.
	Seed uint64
}

func (m Model) withDefaults() Model {
	m.TargetWait = cmp.Or(m.TargetWait, controller.Config{}.WithDefaults().TargetWait)
	m.Replicas = cmp.Or(m.Replicas, 1)
	m.Start = cmp.Or(m.Start, simrun.DefaultStart)
	return m
}

// Validate returns an error that names the first field that is wrong.
func (m Model) Validate() error {
	return cmp.Or(
		inRange("StartDelay", m.StartDelay, horizon),
		inRange("Slots", m.Slots, maxWorkers),
		notNegative("TargetWait", m.TargetWait),
		notNegative("Warmup", m.Warmup),
		notNegative("Until", m.Until),
		notNegative("QueueLimit", m.QueueLimit),
		inRange("Deadline", m.Deadline, horizon),
		notNegative("Retries", m.Retries),
		notNegative("Callers", m.Callers),
		inRange("Replicas", m.Replicas, simrun.MaxReplicas),
		inRange("ClockSkew", m.ClockSkew, horizon),
		m.Downstream.validate(),
	)
}

func inRange[T int | time.Duration](field string, value, most T) error {
	if value > most {
		return fmt.Errorf("%s is %v; it must be at most %v", field, value, most)
	}
	return notNegative(field, value)
}

func notNegative[T int | float64 | time.Duration](field string, value T) error {
	if value >= 0 {
		return nil
	}
	return fmt.Errorf("%s is %v; it must be 0 or more", field, value)
}
