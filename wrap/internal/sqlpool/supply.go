package sqlpool

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/queue"
	"github.com/tidepool/tidepool/window"
	"github.com/tidepool/tidepool/wrap/internal/stall"
)

const (
	// mostNotice of a connection's end is needed, besides the time to connect: an idle controller ticks more often.
	mostNotice = 3 * time.Second
	// crossingTime lets a link that was put back just before a request came reach database/sql's idle ones.
	crossingTime = 2 * time.Millisecond
	// closeWait is how long closing the database waits for a driver that does not heed its context.
	closeWait = time.Second
)

// errClosed makes database/sql try again, and so give its own error for a closed database.
var errClosed = fmt.Errorf("%w: %w", core.ErrClosed, driver.ErrBadConn)

// A plan is how many connections there are to be.
type plan struct {
	active    bool
	tentative bool // the limit must not fill a bounded queue
	limit     int  // in database/sql's hands
	most      int  // open, opening or closing
	ahead     int  // to open before anyone asks
	keep      int  // at a tick
	idle      int  // the user's bound; with more than this open, all could be idle, so none is kept in reserve

	lifetime, idleTime time.Duration
	runTimes           window.Timings
}

// noPlan opens and closes a connection just when database/sql does.
var noPlan = plan{limit: core.Unlimited, most: core.Unlimited}

// A supply answers database/sql's requests for a new connection: from its reserve, with
// one that it opens, or with one that another caller puts back, whichever comes first.
//
// database/sql turns to it only when it has none idle, and has closed the statements
// of any that it gives back. So a program cannot tell these from new ones, but by their session.
type supply struct {
	connector   driver.Connector
	core        *core.Core
	lookForIdle func()
	clock       window.Clock
	busy        sync.WaitGroup // dials and closes

	losses atomic.Uint64 // connections that the driver has found dead

	// Written under the lock.
	out       atomic.Int64 // links in database/sql's hands
	wantsBack atomic.Bool  // see callBack
	lifetime  atomic.Int64 // the plan's

	mu       sync.Mutex
	plan     plan
	links    map[*link]struct{} // out or in reserve
	reserve  []*link            // the longest there first
	old      int                // links near their lifetime
	closing  int
	requests queue.Queue[chan answer]
	closed   bool
	dialer
}

type answer struct {
	link *link
	err  error
}

type request = queue.Waiter[chan answer]

func (s *supply) init(connector driver.Connector, c *core.Core, lookForIdle func()) {
	s.connector, s.core, s.lookForIdle, s.clock = connector, c, lookForIdle, window.RealTime()
	s.plan, s.links = noPlan, map[*link]struct{}{}
	s.ctx, s.cancel = context.WithCancel(context.Background())
}

// boundsWaits reports whether WithQueueSize or WithMaxWait is in force.
func (s *supply) boundsWaits() bool { return s.core.QueueSize != core.Unlimited || s.core.MaxWait > 0 }

// get returns a working link, which must be given back with put.
func (s *supply) get(ctx context.Context) (*link, error) {
	for asked := time.Now(); ; {
		s.mu.Lock()
		if !s.plan.active {
			s.mu.Unlock()
			return s.dialHere(ctx)
		}
		l, err := s.awaitAndUnlock(ctx)
		if err != nil || !l.used && !l.born.Before(asked) || l.fit(ctx) { // one opened meanwhile is new
			return l, err
		}
		_ = s.put(l, false, false) // it is broken anyway
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
}

func (s *supply) awaitAndUnlock(ctx context.Context) (*link, error) {
	room := s.roomLocked()
	if s.plan.tentative {
		room += s.plan.most - s.plan.limit
	}
	if s.requests.Len()-max(0, room) >= s.core.QueueSize {
		s.mu.Unlock()
		return nil, core.ErrQueueFull
	}
	r := &request{Value: make(chan answer, 1), Arrived: s.clock.Elapsed()}
	if deadline, ok := ctx.Deadline(); ok {
		r.Timeout = max(1, time.Until(deadline))
	}
	s.requests.Push(r)
	if s.settleLocked(ctx); s.requests.Len() == 1 {
		time.AfterFunc(crossingTime, s.lookForIdle)
	}
	s.mu.Unlock()

	var tooLong <-chan time.Time
	if s.core.MaxWait > 0 {
		tooLong = time.After(s.core.MaxWait)
	}
	select {
	case a := <-r.Value:
		return a.link, a.err
	case <-ctx.Done():
		return nil, s.withdraw(r, ctx.Err())
	case <-tooLong:
		return nil, s.withdraw(r, core.ErrQueueFull)
	}
}

// withdraw ends a request whose caller has given up, and returns why.
func (s *supply) withdraw(r *request, why error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Queued() {
		s.requests.Remove(r)
		s.abandonDialsLocked()
	} else if l := (<-r.Value).link; l != nil {
		s.out.Add(-1)
		s.reserve = append(s.reserve, l)
	}
	s.settleLocked(context.Background())
	return why
}

// callBack reports whether a link that is being put back should come here instead,
// given how many callers wait for it inside database/sql.
func (s *supply) callBack(hidden int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	// While callers wait there, one request may be database/sql's own, on their behalf.
	return s.roomLocked() < 0 || s.requests.Len() > min(1, hidden)
}

// put takes back a link that database/sql closes. A sound one is kept if it was called
// back, or is above a lowered limit. Otherwise the user's settings have closed it.
func (s *supply) put(l *link, sound, calledBack bool) error {
	s.mu.Lock()
	_, wanted := s.links[l]
	keep := wanted && sound && (calledBack || s.roomLocked() < 0) && s.plan.idle > 0
	s.out.Add(-1)
	if keep {
		l.used = true
		s.shelveLocked(l)
	} else {
		s.dropLocked(l)
	}
	s.settleLocked(context.Background())
	s.mu.Unlock()
	if keep {
		return nil
	}
	return s.hangUp(l)
}

// retire reports whether an old link that is being put back should be closed now.
func (s *supply) retire(l *link) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.canSpareLocked() {
		return false
	}
	s.dropLocked(l)
	return true
}

// canSpareLocked reports whether an old link has a successor, or must make room for one. They do that in turn.
func (s *supply) canSpareLocked() bool {
	open := len(s.links)
	return open > max(1, s.plan.ahead) || open > 1 && open >= min(s.plan.most, s.plan.idle) && s.dialing+s.closing == 0
}

func (s *supply) setPlan(p plan) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	s.plan = p
	s.lifetime.Store(int64(p.lifetime))
	s.requests.SetPace(p.runTimes, p.limit, false)
	s.settleLocked(context.Background())
	s.dialAheadLocked()
}

// trim comes at each tick. It closes what it can of the surplus, and returns how much is left.
func (s *supply) trim() (surplus int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, now := &s.plan, time.Now()
	notice := min(p.lifetime/2, min(p.lifetime/10, mostNotice)+2*time.Duration(s.dialTime.Load()))
	s.old = 0
	for l := range s.links {
		if l.old.Store(p.lifetime > 0 && now.Sub(l.born) > p.lifetime-notice); l.old.Load() {
			s.old++
		}
	}
	surplus = len(s.links) - s.old - p.keep
	s.closeReserveLocked(func(l *link) bool {
		switch {
		case l.expired(), p.idleTime > 0 && now.Sub(l.shelved) > p.idleTime:
			return true
		case l.old.Load():
			return s.canSpareLocked()
		}
		surplus--
		return surplus >= 0
	})
	s.abandonDialsLocked()
	s.dialAheadLocked()
	return surplus
}

// settleLocked does whatever the state calls for. A connection that it opens sees the values of ctx.
func (s *supply) settleLocked(ctx context.Context) {
	for s.requests.Len() > 0 && len(s.reserve) > 0 && s.roomLocked() > 0 {
		r, hopeless := s.requests.Next(s.clock.Elapsed())
		if hopeless && s.boundsWaits() {
			r.Value <- answer{err: core.ErrTooLate}
			continue
		}
		last := len(s.reserve) - 1
		r.Value <- answer{link: s.reserve[last]}
		s.reserve = slices.Delete(s.reserve, last, last+1)
		s.out.Add(1)
		s.servedAt = time.Now()
	}
	s.closeReserveLocked(func(*link) bool { return len(s.links) > min(s.plan.most, s.plan.idle) })
	s.dialLocked(ctx, s.unmetLocked())
	s.wantsBack.Store(s.plan.active && (s.requests.Len() > 0 || s.roomLocked() < 0))
	if waiting := s.requests.Len(); waiting > 0 {
		s.core.Sampler.Load(int(s.out.Load()), waiting)
	}
}

// roomLocked is how many more links database/sql may have. It is negative after the limit is lowered.
func (s *supply) roomLocked() int { return s.plan.limit - int(s.out.Load()) }

func (s *supply) shelveLocked(l *link) {
	l.shelved = time.Now()
	s.reserve = append(s.reserve, l)
}

// closeReserveLocked closes links in the background, since neither a caller nor the controller should wait for that.
func (s *supply) closeReserveLocked(unwanted func(*link) bool) {
	s.reserve = slices.DeleteFunc(s.reserve, func(l *link) bool {
		if !unwanted(l) {
			return false
		}
		s.dropLocked(l)
		s.inBackground(func() { _ = s.hangUp(l) }) // database/sql does not report these errors either
		return true
	})
}

// dropLocked gives l up. It counts against the most until hangUp has closed it.
func (s *supply) dropLocked(l *link) {
	if _, ok := s.links[l]; !ok {
		return
	}
	delete(s.links, l)
	s.closing++
	if l.old.Load() {
		s.old--
	}
}

func (s *supply) hangUp(l *link) error {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.closing--
		s.settleLocked(context.Background())
	}()
	return l.driver.Close()
}

// inBackground must be called with the lock held.
func (s *supply) inBackground(fn func()) {
	if s.closed { // close is waiting, so the group must not grow
		go fn()
	} else {
		s.busy.Go(fn)
	}
}

func (s *supply) close() (err error) {
	s.mu.Lock()
	s.closed, s.plan = true, noPlan
	s.failLocked(s.requests.Len(), errClosed)
	reserve := s.reserve
	s.reserve = nil
	for _, l := range reserve {
		s.dropLocked(l)
	}
	s.mu.Unlock()

	s.cancel()
	for _, l := range reserve {
		err = errors.Join(err, s.hangUp(l))
	}
	done := make(chan struct{})
	go func() { s.busy.Wait(); close(done) }()
	select {
	case <-done:
	case <-time.After(closeWait):
	}
	return err
}

// failLocked gives err to the n oldest requests.
func (s *supply) failLocked(n int, err error) {
	for range n {
		r := s.requests.Oldest()
		s.requests.Remove(r)
		r.Value <- answer{err: err}
	}
}

// count leaves successors out of the dials. They add nothing to the size, so the controller is not to plan around them.
func (s *supply) count() (open, dialing, asking int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.links), max(0, s.dialing-s.old), s.requests.Len() + s.dialingHere
}

// view counts the links that are idle inside database/sql as held.
func (s *supply) view() stall.View {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := stall.View{Held: int(s.out.Load()), Waiting: s.requests.Len()}
	for l := range s.links {
		v.Add(&l.pulse)
	}
	return v
}
