package pool

import (
	"cmp"
	"context"
	"time"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/record"
)

// An Option changes how [New] makes a pool.
type Option func(*options)

// A FullPolicy says what becomes of a task when the queue is full.
type FullPolicy uint8

const (
	// Wait blocks the submitter until there is room or its context ends. It is the default.
	Wait FullPolicy = iota
	// Reject refuses the task with [ErrQueueFull].
	Reject
	// RunInCaller runs the task on the submitter's goroutine, over and above the limit.
	RunInCaller
)

// WithQueueSize lets size tasks wait, besides those that the limit lets run. The default is 1,024.
// Zero is a direct hand-off: a task is accepted only if a worker is idle or may be started.
func WithQueueSize(size int) Option { return func(o *options) { o.shared.QueueSize = size } }

// WithUnboundedQueue accepts every task at once. Under lasting overload the queue takes all memory.
func WithUnboundedQueue() Option { return WithQueueSize(core.Unlimited) }

// WithFullPolicy sets what becomes of a task when the queue is full.
func WithFullPolicy(policy FullPolicy) Option { return func(o *options) { o.whenFull = policy } }

// WithLazyStart starts the first Min workers as tasks need them, not at [New]. Once started they stay.
func WithLazyStart() Option { return func(o *options) { o.lazy = true } }

// WithPinnedThreads gives each worker an operating system thread of its own,
// which ends with it. A Max that the process cannot have threads for is refused.
// That counts all pinned pools together, against Go's limit and, on Linux, the system's.
func WithPinnedThreads() Option { return func(o *options) { o.pinned = true } }

// WithWorkerStart runs start on each new worker before its first task. The pool
// measures how long that takes, and starts workers that far ahead of need. If
// start fails the worker is dropped, and the pool backs off and tries again.
// The context lasts as long as the worker, and ends early if the start times out.
func WithWorkerStart(start func(context.Context) error) Option {
	return func(o *options) { o.start = start }
}

// WithStartTimeout fails a worker's start, the opening of its resource included, after d.
//
// Without it the pool tries another worker beside one that has taken 2 s, and gives up on that one after
// 5 minutes. Both times double until a start succeeds. Then they are four times its length, but 2 s and 30 s at least.
func WithStartTimeout(d time.Duration) Option { return func(o *options) { o.startTimeout = d } }

// WithBeforeTask runs hook before each task, on the task's goroutine. The task runs even if hook panics.
func WithBeforeTask(hook func()) Option { return func(o *options) { o.shared.Before = hook } }

// WithAfterTask runs hook after each task, on the task's goroutine, with its
// error. That is a [*PanicError] if it panicked.
func WithAfterTask(hook func(error)) Option { return func(o *options) { o.shared.After = hook } }

// WithPanicHandler passes each panic to handler, in place of logging it with its stack.
func WithPanicHandler(handler func(*PanicError)) Option {
	return func(o *options) { o.shared.OnPanic = handler }
}

// WithRecorder adds each task to r. Close r after the pool.
func WithRecorder(r *record.Recorder) Option { return func(o *options) { o.shared.Recorder = r } }

type options struct {
	shared       core.Options
	whenFull     FullPolicy
	lazy, pinned bool

	start        func(context.Context) error
	startTimeout time.Duration

	open        func(context.Context) (resource any, err error)
	release     func(resource any) error
	check       func(ctx context.Context, resource any) error
	typedCheck  any // as the user gave it
	checkEvery  time.Duration
	maxUses     int
	maxLifetime time.Duration
}

func newOptions(opts []Option) (options, error) {
	o := options{shared: core.Options{QueueSize: core.DefaultQueueSize}}
	for _, apply := range opts {
		if apply != nil {
			apply(&o)
		}
	}
	o.shared.OwnWorkers = o.pinned || o.open != nil
	o.checkEvery = cmp.Or(o.checkEvery, defaultCheckEvery)
	switch {
	case o.whenFull > RunInCaller:
		return o, core.Invalid("WithFullPolicy is %d; use Wait, Reject or RunInCaller", o.whenFull)
	case o.whenFull == RunInCaller && o.shared.OwnWorkers:
		return o, core.Invalid("RunInCaller would run tasks without a worker's resource or thread; use Wait or Reject")
	}
	return o, o.validateResources()
}

// startsSlowly reports whether a new worker has anything to do before it is ready.
func (o *options) startsSlowly() bool { return o.start != nil || o.shared.OwnWorkers }
