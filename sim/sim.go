// Package sim replays a trace against a sizing policy, in virtual time.
//
// The [Adaptive] policy drives the same sampler, estimator and controller as a
// live pool, so a result is a statement about the shipped code. The same tasks,
// model and seed always give the same result. docs/internals.md states the queue model.
package sim

import (
	"cmp"
	"context"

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
		if err := cmp.Or(policy(p), p.checkScaler()); err != nil {
			return Result{}, err
		}
	}
	err := e.run(ctx)
	if c := e.pools[0].controller; c != nil && err == nil {
		err = c.Save()
	}
	return e.result(), err
}
