package pgxwrap

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/window"
	"github.com/tidepool/tidepool/wrap/internal/nesting"
)

const (
	// surplusFor is how long a connection must be surplus to be closed. A slot is freed just
	// before its connection, so now and then the next caller opens one more, and will again.
	surplusFor = time.Second
	// errandTime ends an errand that has found the pool full after all.
	errandTime = 10 * time.Millisecond
)

// A target is a sizer as its controller sees it.
type target Sizer

// steering is the state behind Resize.
type steering struct {
	active bool
	size   controller.Size

	surplus      int // the least since surplusSince
	surplusSince time.Time
	backoff      core.Backoff // paces opening ahead of need, until that succeeds

	// These need no lock.
	connected atomic.Bool // since the last tick
	onErrand  atomic.Bool
}

func (t *target) Read() window.Reading {
	(*Sizer)(t).endHijacked()
	r, stat := t.core.Read(), t.pool.Stat()
	r.Starting = int(stat.ConstructingConns())
	r.Workers = int(stat.TotalConns()) - r.Starting
	if r.Limit = int(t.limit.Load()); r.Limit == 0 {
		r.Limit = t.most
	}
	return r
}

func (t *target) Resize(size controller.Size) error {
	s := (*Sizer)(t)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active, s.size = true, size
	s.setLimitLocked()

	r := t.Read()
	wanted, total := size.Workers(r.Demand()), r.Workers+r.Starting
	keep := max(1, wanted+size.Spare, int(s.own.MinConns), r.Busy+int(s.own.MinIdleConns))
	if s.connected.Swap(false) {
		s.backoff = core.Backoff{}
	}
	if s.surplus = min(s.surplus, total-keep); s.surplus <= 0 {
		s.surplus, s.surplusSince = total-keep, time.Now()
	}
	switch n := s.surplus; {
	case n > 0 && time.Since(s.surplusSince) >= surplusFor:
		s.surplus = 0
		s.sendErrand(func() { s.closeIdle(n) })
	case total < wanted && r.Queued == 0 && s.backoff.Next(): // those who wait open their own
		s.sendErrand(func() { s.openAhead(wanted - total) })
	}
	return nil
}

func (t *target) Release(cfg controller.Config) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.active = false
	t.limit.Store(0)
	t.guard.Limit(controller.Size{})
	t.core.Release(cfg)
}

// refresh applies the last size again.
func (s *Sizer) refresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.active {
		s.setLimitLocked()
	}
}

func (s *Sizer) setLimitLocked() {
	size := s.size
	var told int
	size.Limit, told = s.guard.Limit(size)
	s.limit.Store(int64(told))
	_ = s.core.Resize(size) // a bare gate cannot fail
}

func (s *Sizer) look() nesting.View {
	s.leasesMu.Lock()
	defer s.leasesMu.Unlock()
	v := nesting.View{Held: s.leases.Len(), Waiting: s.core.Read().Queued}
	for l := s.leases.Front(); l != nil; l = l.place.Next() {
		v.Add(&l.link.pulse)
	}
	return v
}

// An errand is the sizer's own call of Acquire, since a pool has no other way to open or close a connection.
type errand struct {
	toClose    int
	connecting func() // if it is nil, the errand opens nothing
}

type errandKey struct{}

var errErrandOver = errors.New("tidepool: no connection was wanted")

func errandOf(ctx context.Context) *errand {
	e, _ := ctx.Value(errandKey{}).(*errand)
	return e
}

func (e *errand) context() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithValue(context.Background(), errandKey{}, e), errandTime)
}

// sendErrand runs fn in the background, unless another errand is still out.
func (s *Sizer) sendErrand(fn func()) {
	if s.onErrand.CompareAndSwap(false, true) {
		go func() {
			defer s.onErrand.Store(false)
			fn()
		}()
	}
}

func (s *Sizer) closeIdle(n int) {
	ctx, cancel := (&errand{toClose: n}).context()
	defer cancel()
	_, _ = s.pool.Acquire(ctx) // always fails: see prepareConn
}

// openAhead opens n connections. The pool connects only if none is idle, so those are
// borrowed meanwhile. That is for a moment, since a connect outlives the Acquire that began it.
func (s *Sizer) openAhead(n int) {
	s.warming.Lock()
	defer s.warming.Unlock()
	ctx, cancel := new(errand).context()
	defer cancel()
	borrowed := s.pool.AcquireAllIdle(ctx)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		if conn := s.startConnect(ctx); conn != nil {
			borrowed = append(borrowed, conn)
		}
	}
	for i := range borrowed {
		borrowed[len(borrowed)-1-i].Release() // the most recently used last
	}
}

// startConnect may instead return a connection that has just come free.
func (s *Sizer) startConnect(ctx context.Context) *pgxpool.Conn {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, _ := s.pool.Acquire(context.WithValue(ctx, errandKey{}, &errand{connecting: cancel}))
	return conn
}
