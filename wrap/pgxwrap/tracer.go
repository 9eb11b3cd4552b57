package pgxwrap

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/list"
	"github.com/tidepool/tidepool/wrap/internal/overload"
)

// A tracer is the gate. It holds a caller back as Acquire begins, and starts its
// task only when Acquire ends, so that any wait inside the pool counts as waiting.
type tracer Sizer

// A lease is one task. It is also the context of its Acquire, which is how it gets from the start of that to the end.
type lease struct {
	context.Context
	pass  core.Pass
	link  *link
	err   error             // its first; only the connection's holder touches it
	place list.Link[*lease] // in Sizer.leases; whoever takes it out ends the task
}

// A refusal is a context that makes Acquire fail with err. No other context has such an Err, but this one
// goes no further than the start of Acquire, which returns that, and the program's tracer.
type refusal struct {
	context.Context
	err error
}

func refuse(ctx context.Context, err error) refusal {
	ended, cancel := context.WithCancel(ctx)
	cancel()
	return refusal{ended, err}
}

func (r refusal) Err() error { return r.err }

func (t *tracer) TraceAcquireStart(ctx context.Context, pool *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	if pool != t.pool || errandOf(ctx) != nil { // another pool may have been made from this one's Config
		return ctx
	}
	t.core.Lock()
	firstToWait := t.core.FreeLocked() == 0 && t.core.BacklogLocked() == 0
	t.core.Unlock()
	if firstToWait {
		(*Sizer)(t).endHijacked()
	}
	l := &lease{Context: ctx}
	if err := t.core.Reserve(ctx, &l.pass); err != nil {
		return refuse(ctx, err)
	}
	if back := t.borrowing.Load(); back != nil {
		<-*back
	}
	return l
}

func (t *tracer) TraceAcquireEnd(ctx context.Context, pool *pgxpool.Pool, data pgxpool.TraceAcquireEndData) {
	l, ok := ctx.(*lease)
	if !ok || pool != t.pool {
		return
	}
	if data.Err != nil {
		if err := overload.Mark(data.Err); t.core.IsOverload(err) {
			t.core.Use(&l.pass)
			t.core.Leave(context.Background(), &l.pass, err)
		} else {
			t.core.Cancel(&l.pass)
		}
		return
	}
	t.core.Use(&l.pass)
	l.link = linkOf(data.Conn)
	l.link.lease = l
	t.leasesMu.Lock()
	t.leases.Push(&l.place, l)
	t.leasesMu.Unlock()
	t.guard.Wake()
}

func (t *tracer) TraceRelease(_ *pgxpool.Pool, data pgxpool.TraceReleaseData) {
	link := linkOf(data.Conn)
	l := link.lease
	if l == nil { // it came from AcquireAllIdle
		return
	}
	link.lease = nil
	t.leasesMu.Lock()
	running := l.place.Listed()
	if running {
		l.place.Remove()
	}
	t.leasesMu.Unlock()
	if running {
		t.core.Leave(context.Background(), &l.pass, overload.Mark(l.err))
	}
}

// endHijacked ends a task for each connection that has been hijacked, which no hook reports.
// They are taken to be the oldest. If one is not, the count is right all the same.
func (s *Sizer) endHijacked() {
	s.leasesMu.Lock()
	defer s.leasesMu.Unlock()
	for range s.leases.Len() - int(s.pool.Stat().AcquiredConns()) {
		l := s.leases.Front()
		l.place.Remove()
		s.core.Leave(context.Background(), &l.pass, nil)
	}
}

// note keeps a task's first error, or the end of its caller's context.
func note(ctx context.Context, conn *pgx.Conn, err error) {
	if err == nil {
		if err = ctx.Err(); err == nil {
			return
		}
	}
	if l := linkOf(conn).lease; l != nil && l.err == nil {
		l.err = err
	}
}

func (*tracer) TraceConnectStart(ctx context.Context, _ pgx.TraceConnectStartData) context.Context {
	return ctx
}

func (t *tracer) TraceConnectEnd(ctx context.Context, data pgx.TraceConnectEndData) {
	if data.Err != nil && ctx.Err() == nil && t.started.Load() {
		t.core.StartFailed(data.Err)
	}
}

func (*tracer) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (*tracer) TraceQueryEnd(ctx context.Context, conn *pgx.Conn, data pgx.TraceQueryEndData) {
	note(ctx, conn, data.Err)
}

func (*tracer) TraceBatchStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceBatchStartData) context.Context {
	return ctx
}

func (*tracer) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}

func (*tracer) TraceBatchEnd(ctx context.Context, conn *pgx.Conn, data pgx.TraceBatchEndData) {
	note(ctx, conn, data.Err)
}

func (*tracer) TraceCopyFromStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceCopyFromStartData) context.Context {
	return ctx
}

func (*tracer) TraceCopyFromEnd(ctx context.Context, conn *pgx.Conn, data pgx.TraceCopyFromEndData) {
	note(ctx, conn, data.Err)
}
