// Package simrun lets the simulate command, tuning and tests follow a run of package sim, and tell why it ended.
package simrun

import (
	"context"
	"errors"
	"time"

	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/window"
)

// MaxReplicas is the most pools in one run.
const MaxReplicas = 1000

// DefaultStart is the date of time 0 in a model that gives none. It is a Monday.
var DefaultStart = time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)

// Why a run may be refused or cut short.
var (
	ErrEndless        = errors.New("the run does not end within 100 years: tasks are too long, or nothing serves them")
	ErrTooManyWorkers = errors.New("the policy asks for more than 2 million workers, the most that are simulated")
	ErrNotAScaler     = errors.New("the policy acts on single tasks, which a scaler of replicas does not see")
)

// An Observer follows a run, the warm-up included, without changing it. Any field may be left out.
type Observer struct {
	// Snapshot is called at each multiple of Every, after the policy's tick, and
	// once at the end. In a long silence it is called less often.
	Snapshot func(Snapshot)
	Every    time.Duration
	// Wait is called as each task starts or is rejected.
	Wait func(Wait)
	// Progress is called every few thousand events. If it returns an error, the run ends with that error.
	Progress func(Progress) error
}

type observerKey struct{}

// WithObserver returns a context under which sim.Run reports to o.
func WithObserver(ctx context.Context, o Observer) context.Context {
	return context.WithValue(ctx, observerKey{}, o)
}

// ObserverOf returns the context's observer, or one that does nothing.
func ObserverOf(ctx context.Context) Observer {
	o, _ := ctx.Value(observerKey{}).(Observer)
	return o
}

// Progress is how far a run has come. No figure in it ever falls, so a search
// can give up on a run as soon as one is too high.
type Progress struct {
	Ended int // tasks, the warm-up included
	// Since the warm-up.
	Misses      int     // tasks that started late or were rejected
	IdleSeconds float64 // starting workers included
}

// A Snapshot is the sum of all replicas at one instant.
type Snapshot struct {
	Time time.Duration
	window.State
	Totals
	// Suggested and Reason are set by the adaptive policy. Reason is the first replica's.
	Suggested int
	Reason    estimator.Reason
}

// Totals are sums since time 0, the warm-up included.
type Totals struct {
	Arrivals, Completions, Failures int
	Rejections                      int // expired tasks included
	Late                            int // tasks that started after the target wait
	WorkerStarts                    int
	WorkerSeconds                   float64 // starting workers included
	BusySeconds, QueuedSeconds      float64
}

// A Wait is one task's time in the queue.
type Wait struct {
	Task     int // its index in the trace
	Arrival  time.Duration
	Length   time.Duration
	Rejected bool

	// These are of all replicas, as the wait ends. Pools are at their fullest then, which snapshots would miss.
	State         window.State
	WorkerSeconds float64
}
