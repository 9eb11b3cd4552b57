// Package pgxwrap sizes pgx's own connection pool.
//
// [New] returns a real [pgxpool.Pool], so it goes wherever one does. Tidepool works through the
// pool's hooks, beside the program's own. A task is the time for which a connection is acquired.
//
// Callers wait for their turn before they reach the pool, so [pgxpool.Pool.Stat] leaves that wait out.
// It counts the sizer's own calls of Acquire, by which connections are opened ahead of need and closed.
package pgxwrap

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/list"
	"github.com/tidepool/tidepool/internal/stock"
	"github.com/tidepool/tidepool/wrap"
	"github.com/tidepool/tidepool/wrap/internal/stall"
)

// A Sizer sizes one pool. The workers in its Stats are open connections. It is safe for concurrent use.
//
// It has the methods of [controller.Controls], such as Stats and Reconfigure.
type Sizer struct {
	*controller.Controls
	core    core.Core
	pool    *pgxpool.Pool
	own     *pgxpool.Config // the program's, before the hooks went in
	most    int             // the pool's MaxConns, which cannot change
	guard   stall.Guard
	started atomic.Bool // the core may be used; a pool with MinConns connects before that

	// borrowing is set while an errand is out, and closed when that is back. A caller would find no idle connection meanwhile.
	borrowing atomic.Pointer[chan struct{}]

	leasesMu sync.Mutex        // comes after the guard's lock
	leases   list.List[*lease] // the oldest first

	stockMu   sync.Mutex
	stock     stock.Stock
	backoff   core.Backoff // paces opening ahead of need, until that succeeds
	connected atomic.Bool  // since the last tick; needs no lock
}

// New is [pgxpool.New] for a pool that sizes itself. Close the sizer, and then the pool.
func New(ctx context.Context, connString string, cfg wrap.Config, opts ...wrap.Option) (*pgxpool.Pool, *Sizer, error) {
	config, err := pgxpool.ParseConfig(connString)
	if err != nil {
		return nil, nil, err
	}
	return NewWithConfig(ctx, config, cfg, opts...)
}

// NewWithConfig is [pgxpool.NewWithConfig] for a pool that sizes itself. It does not change config.
//
// A MaxConns that the program has chosen is a bound, like Max. Otherwise it becomes
// Max, unless cfg says to observe only. Max can never be raised above it. To choose the
// very number that is pgxpool's default, put pool_max_conns in the connection string.
func NewWithConfig(ctx context.Context, config *pgxpool.Config, cfg wrap.Config, opts ...wrap.Option) (*pgxpool.Pool, *Sizer, error) {
	if config == nil || config.ConnConfig == nil {
		return nil, nil, core.Invalid("the pool's config must come from pgxpool.ParseConfig")
	}
	o := core.With(core.Options{QueueSize: core.Unlimited, Unmarked: true}, opts)
	if err := cfg.Validate(); err != nil {
		return nil, nil, err
	}
	s := &Sizer{own: config.Copy()}
	config = config.Copy()
	if !cfg.ObserveOnly && !choseMaxConns(config) {
		config.MaxConns = int32(cfg.Max)
	}
	s.most = int(config.MaxConns)
	s.Controls = controller.NewControls(cfg, bounded{&s.core, s.most})
	s.guard.Look = s.look
	s.guard.Apply = func(size controller.Size) { _ = s.core.Resize(size) } // a bare gate cannot fail
	s.addHooks(config)

	var err error
	if s.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, nil, err
	}
	if err := s.core.Start(core.AtMost(cfg, s.most), o, (*target)(s), nil); err != nil {
		s.pool.Close()
		return nil, nil, err
	}
	s.started.Store(true)
	return s.pool, s, nil
}

// choseMaxConns reports whether MaxConns is anything but the default of [pgxpool.ParseConfig].
func choseMaxConns(config *pgxpool.Config) bool {
	const leastDefault = 4
	if int(config.MaxConns) != max(leastDefault, runtime.NumCPU()) {
		return true
	}
	parsed, err := pgx.ParseConfig(config.ConnString())
	return err == nil && parsed.RuntimeParams["pool_max_conns"] != ""
}

// bounded is a core whose bounds never go above the pool's MaxConns, which cannot change.
type bounded struct {
	*core.Core
	most int
}

func (b bounded) Reconfigure(cfg wrap.Config) error {
	if cfg.Max > b.most && !cfg.ObserveOnly {
		b.Log(slog.LevelWarn, "Max is held to the pool's MaxConns, which cannot change", "max", cfg.Max, "max_conns", b.most)
	}
	return b.Core.Reconfigure(core.AtMost(cfg, b.most))
}

// Close stops the controller. The pool stays open, as a plain one.
func (s *Sizer) Close() error {
	s.core.Detach()
	return nil
}
