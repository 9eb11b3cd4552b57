package pgxwrap

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/window"
	"github.com/tidepool/tidepool/wrap/internal/stall"
)

const (
	// aheadTimeout ends a connect that nobody asked for. One that hangs must not keep its place from callers.
	aheadTimeout = 5 * time.Second
	// errandTime ends an errand that has found the pool full after all.
	errandTime = 10 * time.Millisecond
)

// A target is a sizer as its controller sees it.
type target Sizer

func (t *target) Read() window.Reading {
	(*Sizer)(t).endHijacked()
	r, stat := t.core.Read(), t.pool.Stat()
	r.Starting = int(stat.ConstructingConns())
	r.Workers = int(stat.TotalConns()) - r.Starting
	if r.Limit = t.guard.Reported(); r.Limit == 0 {
		r.Limit = t.most
	}
	return r
}

func (t *target) Resize(size controller.Size) error {
	t.guard.Resize(size)
	t.stockMu.Lock()
	defer t.stockMu.Unlock()
	r := t.Read()
	ahead, keep := t.stock.Plan(time.Now(), size, r, t.most) // pgxpool keeps them all, until its MaxConnIdleTime
	keep = max(keep, int(t.own.MinConns), r.Busy+int(t.own.MinIdleConns))
	if t.connected.Swap(false) {
		t.backoff = core.Backoff{}
	}
	switch total := r.Workers + r.Starting; {
	case r.Workers > keep:
		(*Sizer)(t).sendErrand(keep, 0)
	case total < ahead && r.Queued == 0 && t.backoff.Next(): // those who wait open their own
		(*Sizer)(t).sendErrand(t.most, ahead-total)
	}
	return nil
}

func (t *target) Release(cfg controller.Config) {
	t.guard.Stop()
	t.core.Release(cfg)
}

func (s *Sizer) look() stall.View {
	s.leasesMu.Lock()
	defer s.leasesMu.Unlock()
	v := stall.View{Held: s.leases.Len(), Waiting: s.core.Read().Queued}
	for l := s.leases.Front(); l != nil; l = l.place.Next() {
		v.Add(&l.link.pulse)
	}
	return v
}

// An errand is the sizer's own call of Acquire, since a pool has no other way to open or close a connection.
type errand struct {
	toKeep     int    // of the idle connections; the rest are closed
	connecting func() // called once a connect has begun
}

type errandKey struct{}

func errandOf(ctx context.Context) *errand {
	e, _ := ctx.Value(errandKey{}).(*errand)
	return e
}

// sendErrand rearranges in the background, unless another errand is still out.
func (s *Sizer) sendErrand(keep, toOpen int) {
	if back := make(chan struct{}); s.borrowing.CompareAndSwap(nil, &back) {
		go func() {
			defer close(back)
			defer s.borrowing.Store(nil)
			s.rearrange(keep, toOpen)
		}()
	}
}

// rearrange closes all but keep connections, the least recently used first, or opens new ones. Either takes
// borrowing all that are idle: the pool hands out the most recently used first, and connects only if it has
// none. That is for a moment, since a connect outlives the Acquire that began it.
func (s *Sizer) rearrange(keep, toOpen int) {
	s.leasesMu.Lock()
	e := &errand{toKeep: keep - s.leases.Len()}
	s.leasesMu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), errandKey{}, e), errandTime)
	defer cancel()
	borrowed := s.pool.AcquireAllIdle(ctx)
	for i := 0; i < toOpen && ctx.Err() == nil && int(s.pool.Stat().TotalConns()) < s.most; i++ {
		if conn := s.startConnect(ctx); conn != nil {
			borrowed = append(borrowed, conn)
		}
	}
	for _, conn := range slices.Backward(borrowed) {
		conn.Release()
	}
}

// startConnect may instead return a connection that has just come free.
func (s *Sizer) startConnect(ctx context.Context) *pgxpool.Conn {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, _ := s.pool.Acquire(context.WithValue(ctx, errandKey{}, &errand{1, cancel}))
	return conn
}
