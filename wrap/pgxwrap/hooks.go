package pgxwrap

import (
	"context"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/multitracer"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tidepool/tidepool/wrap/internal/stall"
)

const (
	linkKey = "tidepool"
	// pingAfter is how long a connection is idle before pgxpool, by default, checks it.
	pingAfter = time.Second
)

// A link is what is known of one connection. Apart from the pulse, only its holder touches it.
type link struct {
	began    time.Time // to connect
	pulse    stall.Pulse
	lease    *lease
	borrowed bool // by an errand, so the pool has forgotten how long it has been idle
}

func linkOf(conn *pgx.Conn) *link {
	if l, ok := conn.PgConn().CustomData()[linkKey].(*link); ok {
		return l
	}
	return new(link) // the program has connected by itself, with the pool's ConnConfig
}

// A wire shows when a connection is waiting for the server. A tracer cannot: to it, a query lasts until its rows are closed.
type wire struct {
	net.Conn
	pulse *stall.Pulse
}

func (w *wire) Read(b []byte) (int, error) {
	w.pulse.Beat()
	defer w.pulse.Beat()
	return w.Conn.Read(b)
}

// addHooks puts the sizer's hooks around the program's own.
func (s *Sizer) addHooks(config *pgxpool.Config) {
	config.ConnConfig.Tracer = (*tracer)(s)
	if own := s.own.ConnConfig.Tracer; own != nil {
		config.ConnConfig.Tracer = multitracer.New(own, (*tracer)(s)) // ours last, so that its context reaches the end of Acquire
	}
	config.BeforeConnect, config.AfterConnect = s.beforeConnect, s.afterConnect
	config.PrepareConn, config.ShouldPing = s.prepareConn, s.shouldPing
}

func (s *Sizer) beforeConnect(ctx context.Context, config *pgx.ConnConfig) error {
	if e := errandOf(ctx); e != nil {
		e.connecting()
		config.ConnectTimeout = min(config.ConnectTimeout, aheadTimeout) // pgxpool has put in its default
	}
	l := &link{began: time.Now()}
	if s.own.BeforeConnect != nil {
		if err := s.own.BeforeConnect(ctx, config); err != nil {
			return err
		}
	}
	dial, after := config.DialFunc, config.AfterConnect
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &wire{conn, &l.pulse}, nil
	}
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		if conn.CustomData()[linkKey] = l; after == nil {
			return nil
		}
		return after(ctx, conn)
	}
	return nil
}

func (s *Sizer) afterConnect(ctx context.Context, conn *pgx.Conn) error {
	if s.own.AfterConnect != nil {
		if err := s.own.AfterConnect(ctx, conn); err != nil {
			return err
		}
	}
	if s.started.Load() {
		s.core.Sampler.WorkerStarted(time.Since(linkOf(conn).began))
		s.connected.Store(true)
	}
	return nil
}

// prepareConn returns false to have the pool close conn.
func (s *Sizer) prepareConn(ctx context.Context, conn *pgx.Conn) (bool, error) {
	switch e := errandOf(ctx); {
	case e != nil:
		linkOf(conn).borrowed = true
		e.toKeep--
		return e.toKeep >= 0, nil
	case s.own.PrepareConn != nil:
		return s.own.PrepareConn(ctx, conn)
	case s.own.BeforeAcquire != nil: //nolint:staticcheck // deprecated, and still in use
		return s.own.BeforeAcquire(ctx, conn), nil //nolint:staticcheck // likewise
	}
	return true, nil
}

func (s *Sizer) shouldPing(ctx context.Context, params pgxpool.ShouldPingParams) bool {
	if errandOf(ctx) != nil {
		return false
	}
	if l := linkOf(params.Conn); l.borrowed {
		l.borrowed = false
		params.IdleDuration += pingAfter + 1
	}
	if s.own.ShouldPing != nil {
		return s.own.ShouldPing(ctx, params)
	}
	return params.IdleDuration > pingAfter
}
