package pool

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/tidepool/tidepool/internal/core"
)

const (
	// fetchEvery is the least time between fetches from an empty broker. It is the default target wait.
	fetchEvery = 10 * time.Millisecond
	// fetchSlack, on top of twice the quickest fetch, is how long one may take if its job was already waiting.
	fetchSlack = time.Millisecond
	// mostBacklog keeps a broker's count within what a sample takes to be true.
	mostBacklog = 1 << 28
)

// A Broker is a queue of jobs outside the process, such as a Redis list. Only Fetch is required.
type Broker[J any] struct {
	// Fetch takes one job. If none comes within a second or so it should return false, since it
	// holds a worker meanwhile. Several calls run at once. Its context ends when the consumer
	// stops; a job that it returns even then is run. An error is logged, and it is called again after a pause.
	Fetch func(context.Context) (job J, ok bool, err error)
	// Backlog returns how many jobs wait for this consumer. It is called once an Interval. They
	// count as queued, so workers start for them and Stats.Wanted covers them.
	Backlog func(context.Context) (int, error)
	// Enqueued returns when a job entered the broker, or the zero time. Its wait counts from then.
	Enqueued func(J) time.Time
}

// Consume fetches jobs from b and handles each as a task of p. It takes a slot and a ready worker
// before each fetch, so it holds no job that cannot start.
//
// When ctx ends or p is closed it stops fetching, waits for the jobs that it has, and returns ctx's error or
// [ErrClosed]. Their context has ctx's values but does not end with it. An error from handle is counted
// like any task's and goes no further, so handle must acknowledge or return its job itself.
func Consume[J any](ctx context.Context, p *Pool, b Broker[J], handle func(context.Context, J) error) error {
	if b.Fetch == nil || handle == nil {
		return core.Invalid("Consume needs both Broker.Fetch and a function to handle a job")
	}
	ctx = core.OrBackground(ctx)
	c := &consumer{pool: p, jobCtx: context.WithoutCancel(ctx), counts: b.Backlog != nil, fetchers: 1, done: make(chan struct{})}
	c.ctx, c.stop = context.WithCancel(ctx)
	c.fetch = func() (f fetched, err error) {
		job, ok, err := b.Fetch(c.ctx)
		if ok {
			f.job = core.Func(func(ctx context.Context) error { return handle(ctx, job) })
		}
		if ok && b.Enqueued != nil {
			_ = p.guard(func() error { f.enqueued = b.Enqueued(job); return nil }) // a panic is logged, and loses no job
		}
		return f, err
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
	fetch       func() (fetched, error)
	counts      bool          // it has a count of its backlog
	done        chan struct{} // closed when it is stopping and has no fetch or job left

	// The pool's lock guards what follows.
	fetching, running int
	fetchers          int // how many fetches at once it takes to keep up
	quickest          time.Duration
	backlog           int
	taken             int // jobs fetched in all
	resting, stopping bool
	backoff           core.Backoff
}

// fetched is the result of a fetch. The job is nil if there was none.
type fetched struct {
	job      core.Job
	enqueued time.Time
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
		if failing = err != nil; !failing {
			p.core.Lock()
			c.backlog = max(0, min(n, mostBacklog)-(c.taken-takenBefore))
			p.core.DispatchAndUnlock()
		}
		select {
		case <-ticker.C:
		case <-c.ctx.Done():
		}
	}
}

// wantsLocked is how many more workers the consumer could use now.
func (c *consumer) wantsLocked() int { return max(0, max(c.fetchers, c.backlog)-c.fetching) }

// consumersWantLocked is the sum of that over the pool's consumers.
func (p *Pool) consumersWantLocked() (workers int) {
	for _, c := range p.consumers {
		workers += c.wantsLocked()
	}
	return workers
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

// fetchLocked sends idle workers to fetch, for each consumer in turn. Tasks that wait come first.
func (p *Pool) fetchLocked() {
	if p.core.ClosedLocked() {
		for _, c := range p.consumers {
			c.stop()
		}
		return
	}
	for len(p.idle) > 0 && p.core.FreeLocked() > 0 && p.queuedLocked() == 0 {
		i := slices.IndexFunc(p.consumers, func(c *consumer) bool { return c.wantsLocked() > 0 && !c.resting && c.ctx.Err() == nil })
		if i < 0 {
			return
		}
		c := p.consumers[i]
		p.consumers = append(slices.Delete(p.consumers, i, i+1), c)
		c.fetching++
		p.fetching++
		p.core.TakeSlotLocked(nil)
		p.core.OnLoan++ // so it does not count as busy
		w := p.popIdleLocked()
		w.task.consumer = c
		w.wake <- struct{}{}
	}
}

// fetchOn makes one fetch on w, whose task is t. If that brings a job which w can run, t becomes that job.
func (c *consumer) fetchOn(w *worker, t *task) {
	p, began := c.pool, time.Now()
	var f fetched
	err := ErrGoexit
	defer func() {
		now := time.Now()
		if err != nil && c.ctx.Err() == nil {
			p.core.Log(slog.LevelWarn, "cannot fetch a job; will try again", "error", err)
		}
		p.core.Lock()
		defer p.core.DispatchAndUnlock()
		c.fetching--
		if f.job == nil {
			c.foundNoneLocked(now.Sub(began), err)
			return
		}
		c.foundLocked(now.Sub(began))
		job := p.core.NewTaskLocked(&core.Work{Ctx: c.jobCtx, Job: f.job, Owner: c}, false)
		if !f.enqueued.IsZero() {
			job.Backdate(max(0, now.Sub(f.enqueued)))
		}
		if p.check != nil || w.state == ending { // it takes this slot, and a worker that is fit
			p.core.AcceptLocked(job)
			return
		}
		p.finishLocked(t)
		p.core.TakeSlotLocked(&job.Pass)
		*t = task{job: job}
	}()
	err = p.guard(func() (err error) { f, err = c.fetch(); return err })
}

// foundLocked lets more fetch at once while jobs are waiting, since one at a time would do only
// one job a round trip. Otherwise it lets fewer, since each holds a worker while it waits.
func (c *consumer) foundLocked(took time.Duration) {
	if c.taken == 0 || took < c.quickest {
		c.quickest = took
	}
	c.taken++
	c.running++
	c.backlog, c.backoff, c.resting = max(0, c.backlog-1), core.Backoff{}, false
	if took <= 2*c.quickest+fetchSlack {
		c.fetchers = min(c.fetchers, c.fetching+c.running) + 1
	} else {
		c.fetchers = max(1, c.fetchers/2)
	}
}

func (c *consumer) foundNoneLocked(took time.Duration, err error) {
	c.fetchers, c.backlog = 1, 0
	pause := fetchEvery - took
	if err == nil {
		c.backoff = core.Backoff{}
	} else {
		c.backoff.Next()
		pause = time.Until(c.backoff.Until)
	}
	if pause > 0 && !c.resting {
		c.resting = true
		time.AfterFunc(pause, func() {
			c.pool.core.Lock()
			defer c.pool.core.DispatchAndUnlock()
			c.resting = false
		})
	}
	c.signalIfDoneLocked()
}

// Ended implements [core.Owner].
func (c *consumer) Ended(error) {
	c.running--
	c.signalIfDoneLocked()
}

func (c *consumer) signalIfDoneLocked() {
	if c.stopping && c.fetching+c.running == 0 {
		close(c.done)
	}
}
