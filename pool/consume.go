package pool

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/tidepool/tidepool/internal/core"
)

const (
	// mostBacklog keeps a broker's count within what a sample takes to be true.
	mostBacklog = 1 << 28
	// returnAfter is how long a fetched job waits for a healthy worker, if it can be given back.
	returnAfter = 5 * time.Second
)

// A Broker is a queue of jobs outside the process, such as a Redis list. Only Fetch is required.
type Broker[J any] struct {
	// Fetch takes one job. If none comes within a second or so it should return false, since it holds a
	// worker meanwhile. Several calls run at once. Its context ends when the consumer stops; a job that it returns
	// even then is not lost. An error means that the broker has failed: it is logged, and all fetching pauses.
	Fetch func(context.Context) (job J, ok bool, err error)
	// Backlog returns how many jobs wait for this consumer. It is called once an Interval. They
	// count as queued, so workers start for them and Stats.Wanted covers them.
	Backlog func(context.Context) (int, error)
	// Enqueued returns when a job entered the broker, or the zero time. Its wait counts from then.
	Enqueued func(J) time.Time
	// Return puts back a job whose worker lost its resource during the fetch, if no other has taken it after
	// 5 s or when the consumer stops. Without Return such a job waits, and Consume for it, until the pool drops it.
	Return func(context.Context, J) error
}

// Consume fetches jobs from b and handles each as a task of p. It takes a slot and a ready worker
// before each fetch, so jobs that cannot start stay in the broker.
//
// When ctx ends or p is closed it stops fetching, waits for the jobs that it has, and returns ctx's error or
// [ErrClosed]. Their context has ctx's values but does not end with it. An error from handle is counted
// like any task's and goes no further, so handle must acknowledge or requeue its job itself.
//
// Several consumers may share a pool. They take turns, and submitted tasks go before them.
// Pause and a lower limit stop further fetches, but one that has begun still runs its job.
func Consume[J any](ctx context.Context, p *Pool, b Broker[J], handle func(context.Context, J) error) error {
	if b.Fetch == nil || handle == nil {
		return core.Invalid("Consume needs both Broker.Fetch and a function to handle a job")
	}
	ctx = core.OrBackground(ctx)
	c := &consumer{pool: p, jobCtx: context.WithoutCancel(ctx), fetchers: 1, done: make(chan struct{})}
	c.ctx, c.stop = context.WithCancel(ctx)
	c.take = func() (*delivery, error) {
		job, ok, err := b.Fetch(c.ctx)
		if !ok {
			return nil, err
		}
		d := &delivery{consumer: c, handle: func(ctx context.Context) error { return handle(ctx, job) }}
		if b.Return != nil {
			d.giveBack = func() error { return b.Return(c.jobCtx, job) }
		}
		if b.Enqueued != nil {
			_ = p.guard(func() error { d.enqueued = b.Enqueued(job); return nil }) // a panic is logged, and loses no job
		}
		return d, err
	}
	c.run(b.Backlog)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return ErrClosed
}

// A consumer is one call of [Consume].
type consumer struct {
	pool        *Pool
	ctx, jobCtx context.Context
	stop        context.CancelFunc
	take        func() (*delivery, error) // nil if there is no job
	done        chan struct{}             // closed when it is stopping and has no fetch or job left

	// The pool's lock guards what follows.
	fetching, running int
	overdue           int // fetches that are no longer counted on
	fetchers          int // how many fetches at once it takes to keep up
	quickest, slowest time.Duration
	backlog           int
	counts            bool // the last count of its backlog succeeded
	taken             int  // jobs fetched in all
	empty             bool // the last fetch found no job
	resting, stopping bool
	backoff           core.Backoff
}

func (c *consumer) run(backlog func(context.Context) (int, error)) {
	p := c.pool
	p.core.Lock()
	p.consumers, p.consumed = append(p.consumers, c), true
	p.core.DispatchAndUnlock()
	defer func() {
		c.stop()
		p.core.Lock()
		p.consumers = slices.DeleteFunc(p.consumers, func(other *consumer) bool { return other == c })
		c.stopping = true
		c.signalIfDoneLocked()
		p.core.DispatchAndUnlock()
		<-c.done
	}()
	if backlog != nil {
		c.watchBacklog(backlog)
	}
	<-c.ctx.Done()
}

func (c *consumer) signalIfDoneLocked() {
	if c.stopping && c.fetching+c.running == 0 {
		close(c.done)
	}
}

func (c *consumer) watchBacklog(backlog func(context.Context) (int, error)) {
	p, failing := c.pool, false
	ticker := time.NewTicker(p.interval)
	defer ticker.Stop()
	for c.ctx.Err() == nil {
		p.core.Lock()
		takenBefore := c.taken
		p.core.Unlock()
		var n int
		err := p.guard(func() (err error) { n, err = backlog(c.ctx); return err })
		if err != nil && !failing && c.ctx.Err() == nil {
			p.core.Log(slog.LevelWarn, "cannot read the broker's backlog; will try again", "error", err)
		}
		failing = err != nil
		p.core.Lock()
		if c.counts = !failing; c.counts {
			c.backlog = max(0, min(n, mostBacklog)-(c.taken-takenBefore))
		}
		p.core.DispatchAndUnlock()
		select {
		case <-ticker.C:
		case <-c.ctx.Done():
		}
	}
}

// inBrokersLocked is how many jobs wait outside the pool. Where those are not counted, a full pool is taken to
// have a job waiting for each further fetch that it would make. With no queue, no lower limit would ever be tried.
func (p *Pool) inBrokersLocked() (counted, guessed int) {
	for _, c := range p.consumers {
		if counted += c.backlog; !c.counts && p.core.FreeLocked() == 0 {
			guessed += max(0, c.fetchers-1-c.fetching)
		}
	}
	return counted, guessed
}

// A delivery is a job that has been fetched.
type delivery struct {
	consumer *consumer
	handle   func(context.Context) error
	giveBack func() error // nil if the broker has no way, or the job has started
	enqueued time.Time
	stopWait func() // set if it may be dropped from the queue
}

// work describes d to the core. A job that is to wait, and can be given back, gets a context that ends its wait.
func (d *delivery) work(waits bool) *core.Work {
	ctx := d.consumer.jobCtx
	if waits && d.giveBack != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(d.consumer.ctx)
		timer := time.AfterFunc(returnAfter, cancel)
		d.stopWait = func() { timer.Stop(); cancel() }
	}
	return &core.Work{Ctx: ctx, Job: d, Owner: d}
}

// Run implements [core.Job].
func (d *delivery) Run(ctx context.Context) error {
	if d.giveBack = nil; d.stopWait != nil {
		ctx = context.WithoutCancel(ctx)
	}
	return d.handle(ctx)
}

// Ended implements [core.Owner].
func (d *delivery) Ended(error) {
	c := d.consumer
	if d.stopWait != nil {
		d.stopWait()
	}
	if d.giveBack == nil {
		c.running--
		c.signalIfDoneLocked()
		return
	}
	go func() { // not under the lock
		defer func() {
			c.pool.core.Lock()
			defer c.pool.core.Unlock()
			c.running--
			c.signalIfDoneLocked()
		}()
		if err := c.pool.guard(d.giveBack); err != nil {
			c.pool.core.Log(slog.LevelError, "cannot return a job to its broker", "error", err)
		}
	}()
}
