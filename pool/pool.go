// Package pool runs tasks on a pool of workers that sizes itself.
//
// A [Pool] starts a worker as soon as a task would wait, keeps as many warm as
// the load is about to need, and runs no more tasks at once than whatever is
// downstream rewards. [Config] states the goal and the bounds.
//
// [Pool.Submit] runs a plain function. It allocates nothing and, under load,
// takes no lock. [Pool.Do], [Go] and [Group] add a context, an error and a
// result. The workers of a [ResourcePool] each own a connection or the like.
// [Share] lets pools lend each other workers, and a [Flow] chains them as stages.
// [Consume] feeds a pool from a broker.
//
// A task may submit to its own pool and wait for the results, at any Max: if it
// waits for a task that has no worker, it runs that task itself. A call of
// [runtime.Goexit] in that task then ends both.
//
// A pool costs one goroutine, which wakes each Interval unless the pool is
// idle, and a queue of about 56 KB. Nothing is allocated in
// proportion to Max.
package pool

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
)

type (
	// Config states a goal and hard bounds. Only Max is required. [controller.Config] describes its fields.
	Config = controller.Config
	// Stats is a snapshot of a pool. [controller.Stats] describes its fields.
	Stats = controller.Stats
	// A Decision is what Config.OnDecision is given.
	Decision = controller.Decision

	// A PanicError is a panic that the pool recovered from. It has the panic's Value
	// and the Stack of the goroutine, and unwraps to the value if that is an error.
	PanicError = core.PanicError
	// A CloseError says what was unfinished when [Pool.Close] stopped waiting: NotRun
	// accepted tasks were dropped, and Running ones go on. It unwraps to the context's error.
	CloseError = core.CloseError
)

var (
	// ErrClosed means that a task did not run because the pool was closed.
	ErrClosed = core.ErrClosed
	// ErrQueueFull means that a task was refused because too many wait. If its turn came
	// too late for it to finish by its deadline, the error is also [context.DeadlineExceeded].
	ErrQueueFull = core.ErrQueueFull
	// ErrGoexit is the error of a task that called [runtime.Goexit].
	ErrGoexit = core.ErrGoexit
	// ErrOverload is for a task to wrap in its error when the downstream had too much to do.
	ErrOverload = controller.ErrOverload
	// ErrBroken makes a [ResourcePool] replace the resource of a task whose error wraps it.
	ErrBroken = errors.New("tidepool: the worker's resource is broken")
)

// A Pool runs tasks, in the order they were accepted, on workers that it starts
// and retires by itself. It is safe for concurrent use.
//
// It has the methods of [controller.Controls], such as Stats and Reconfigure.
type Pool struct {
	*controller.Controls

	// Set by New.
	options
	name       string
	interval   time.Duration
	opening    context.Context // ends when a worker that is still starting is of no more use
	endOpening context.CancelFunc

	// A plain task, or a group's, passes through these without the lock; see dispatch.go.
	ring   ring
	spare  atomic.Bool // fewer tasks are running than the limit allows
	waking atomic.Bool // a worker has been handed a task, and has yet to look at the queue
	_      cacheLine

	// The core's lock guards what follows.
	core core.Core
	workers
	fetches
	lenders        []*Pool
	lent, borrowed uint64
	inStages       int64 // the sum of the sizes of its stages
	threads        int   // reserved for pinned workers
}

// New returns a running pool. [Pool.Close] releases it.
func New(cfg Config, opts ...Option) (*Pool, error) {
	o, err := newOptions(opts)
	if err != nil {
		return nil, err
	}
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	p := &Pool{options: o, name: cfg.Name, interval: cfg.WithDefaults().Interval}
	if err := p.reserveThreadsLocked(cfg.Max); err != nil {
		return nil, err
	}
	p.Controls = controller.NewControls(cfg, (*driver)(p))
	p.ring.init(min(o.shared.QueueSize, core.DefaultQueueSize))
	p.patience, p.timeout = leastPatience, firstStartTimeout
	p.opening, p.endOpening = context.WithCancel(context.Background())
	if p.open != nil {
		p.core.MustWaitLocked = p.holdsSpentLocked
	}
	if err := p.core.Start(cfg, o.shared, (*driver)(p), (*driver)(p)); err != nil {
		p.releaseThreadsLocked()
		return nil, err
	}
	return p, nil
}

// Close refuses new tasks with [ErrClosed], runs those that were accepted, and
// returns when every worker is gone. It may be called more than once.
//
// If ctx ends first, Close drops the tasks that have not started, gives their
// waiters ErrClosed, and returns a [*CloseError] that counts them. Running tasks
// are not interrupted, and another Close waits for them. A task that closes its
// own pool gets a CloseError at once, and nothing is dropped.
func (p *Pool) Close(ctx context.Context) error {
	if err := p.core.Close(ctx); err != nil {
		return err
	}
	p.core.Lock()
	defer p.core.Unlock()
	if p.alive > 0 && p.release != nil {
		return &CloseError{Err: core.OrBackground(ctx).Err()}
	}
	return nil
}
