package pool

import (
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
	// leastFetchPatience, or twice the slowest fetch that has returned, is how long one may take before another is made beside it.
	leastFetchPatience = 5 * time.Second
	// emptyDivisor lets fetches from empty brokers hold one slot and a twentieth of the limit, while another broker has jobs.
	emptyDivisor = 20
)

// fetches are those of a pool's consumers.
type fetches struct {
	consumers     []*consumer // the one whose turn is next first
	consumed      bool        // there has been one
	fetching      int
	fetchingEmpty int       // of those, for consumers that had no job in sight
	emptyAfter    time.Time // when the next such fetch may go before one that would find a job
}

// wantsLocked is how many more workers the consumer could use now.
func (c *consumer) wantsLocked() int { return max(0, max(c.fetchers, c.backlog)-c.fetching+c.overdue) }

func (c *consumer) readyLocked() bool { return c.wantsLocked() > 0 && !c.resting && c.ctx.Err() == nil }

func (c *consumer) seemsEmptyLocked() bool { return c.empty && c.backlog == 0 }

// consumersWantLocked is how many more workers all consumers could use.
func (p *Pool) consumersWantLocked() (workers int) {
	for _, c := range p.consumers {
		workers += c.wantsLocked()
	}
	return workers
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
		i := p.nextConsumerLocked()
		if i < 0 {
			return
		}
		c, w := p.consumers[i], p.popIdleLocked()
		p.consumers = append(slices.Delete(p.consumers, i, i+1), c)
		c.fetching++
		p.fetching++
		p.core.TakeSlotLocked(nil)
		p.core.OnLoan++ // so it does not count as busy
		w.task.fetch = &fetch{consumer: c, ofEmpty: c.seemsEmptyLocked(), patience: max(leastFetchPatience, 2*c.slowest) << min(c.overdue, 16)}
		if w.task.fetch.ofEmpty {
			p.fetchingEmpty++
		}
		w.wake <- struct{}{}
	}
}

// nextConsumerLocked returns the index of the consumer whose turn it is, or -1. A fetch from an empty broker
// holds its worker a thousand times as long as one that finds a job, so equal turns would starve those that have jobs.
func (p *Pool) nextConsumerLocked() int {
	withJobs := slices.IndexFunc(p.consumers, func(c *consumer) bool { return c.readyLocked() && !c.seemsEmptyLocked() })
	empty := slices.IndexFunc(p.consumers, func(c *consumer) bool {
		return c.readyLocked() && c.seemsEmptyLocked() && (withJobs < 0 || !c.counts) // a count will show when it has a job
	})
	switch {
	case empty < 0, p.fetchingEmpty > 0 && p.core.FreeLocked() == 1: // the last slot is for work
		return withJobs
	case withJobs < 0, p.fetchingEmpty <= p.core.LimitLocked()/emptyDivisor && !time.Now().Before(p.emptyAfter):
		return empty
	default:
		return withJobs
	}
}

// A fetch is one call of Broker.Fetch.
type fetch struct {
	*consumer
	ofEmpty  bool
	patience time.Duration

	ended, isOverdue bool // guarded by the pool's lock
}

// run makes the fetch on w, whose task is t. If that brings a job which w can run, t becomes that job.
func (f *fetch) run(w *worker, t *task) {
	p, began := f.pool, time.Now()
	defer time.AfterFunc(f.patience, f.losePatience).Stop()
	var d *delivery
	err := ErrGoexit
	defer func() {
		now := time.Now()
		if err != nil && f.ctx.Err() == nil {
			p.core.Log(slog.LevelWarn, "cannot fetch a job; will try again", "error", err)
		}
		p.core.Lock()
		defer p.core.DispatchAndUnlock()
		f.endLocked(now, now.Sub(began))
		if d == nil {
			f.foundNoneLocked(now.Sub(began), err)
			return
		}
		f.foundLocked(now.Sub(began))
		waits := p.check != nil || w.state == ending // it then takes this slot, and a worker that is fit
		job := p.core.NewTaskLocked(d.work(waits), false)
		if !d.enqueued.IsZero() {
			job.Backdate(max(0, now.Sub(d.enqueued)))
		}
		if waits {
			p.core.AcceptLocked(job)
			return
		}
		p.finishLocked(t)
		p.core.TakeSlotLocked(&job.Pass)
		*t = task{job: job}
	}()
	err = p.guard(func() (err error) { d, err = f.take(); return err })
}

// losePatience stops counting on a fetch that may be stuck on a dead connection.
func (f *fetch) losePatience() {
	c := &f.pool.core
	c.Lock()
	first := !f.ended && f.overdue == 0
	if !f.ended {
		f.isOverdue, f.fetchers = true, 1
		f.overdue++
	}
	c.DispatchAndUnlock()
	if first {
		c.Log(slog.LevelWarn, "a fetch is slow to return; will make another beside it", "after", f.patience)
	}
}

func (f *fetch) endLocked(now time.Time, took time.Duration) {
	f.ended, f.slowest = true, max(f.slowest, min(took, f.patience))
	if f.fetching--; f.isOverdue {
		f.overdue--
	}
	if p := f.pool; f.ofEmpty {
		p.fetchingEmpty--
		p.emptyAfter = now.Add(took / time.Duration(max(1, p.core.LimitLocked()))) // so even a single slot is shared
	}
}

// foundLocked lets more fetch at once while jobs are waiting, since one at a time would do only
// one job a round trip. Otherwise it lets fewer, since each holds a worker while it waits.
func (c *consumer) foundLocked(took time.Duration) {
	if c.taken == 0 || took < c.quickest {
		c.quickest = took
	}
	c.taken++
	c.running++
	c.backlog, c.backoff, c.resting, c.empty = max(0, c.backlog-1), core.Backoff{}, false, false
	if took <= 2*c.quickest+fetchSlack {
		c.fetchers = min(c.fetchers, c.fetching+c.running) + 1
	} else {
		c.fetchers = max(1, c.fetchers/2)
	}
}

func (c *consumer) foundNoneLocked(took time.Duration, err error) {
	c.fetchers, c.backlog, c.empty = 1, 0, true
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
