package databases_test

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/bench/internal/server"
	"github.com/tidepool/tidepool/wrap"
)

var programs = flag.Int("programs", 2, "how many random programs of each kind to run on each driver")

const (
	most  = 6 // connections
	steps = 30
	// interval is short, so that many ticks fall inside a program.
	interval = 5 * time.Millisecond
)

// A program is what several callers do, drawn from a seed.
type program struct {
	seed    uint64
	callers int
	steps   []step
}

// run returns what each caller saw.
func (p program) run(t *testing.T, e engine, admin, db *sql.DB, sizer *wrap.Database) [][]string {
	t.Helper()
	exec(t, admin, "DELETE FROM counters")
	for i := range p.callers * slots {
		exec(t, admin, fmt.Sprintf("INSERT INTO counters VALUES (%d, %d, 0, NULL)", i/slots, i%slots))
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	r := &run{engine: e, ctx: ctx, db: db, admin: admin, sizer: sizer}
	var err error
	r.add, err = db.Prepare(e.sql(addQuery))
	require.NoError(t, err)
	r.sum, err = db.Prepare(e.sql(sumQuery))
	require.NoError(t, err)

	seen := make([][]string, p.callers)
	var callers sync.WaitGroup
	for id := range p.callers {
		callers.Go(func() {
			c := &caller{run: r, id: id, random: rand.New(rand.NewPCG(p.seed, uint64(id)))}
			for range steps {
				p.steps[c.random.IntN(len(p.steps))](c)
			}
			c.rows(admin.QueryContext(ctx, e.sql(allQuery), id))
			seen[id] = c.seen
		})
	}
	callers.Wait()
	require.NoError(t, ctx.Err(), "the program hung")
	_ = db.Close() // a killed connection may fail to close
	return seen
}

func (p program) compare(t *testing.T, e engine, admin *sql.DB) {
	t.Helper()
	plain := e.plain(t, most)
	plain.SetMaxIdleConns(most)
	want := p.run(t, e, admin, plain, nil)

	check := func(name string, cfg wrap.Config, opts ...wrap.Option) {
		cfg.Max, cfg.Interval = most, interval
		db, sizer := e.wrapped(t, cfg, opts...)
		disturbed := sizer
		if cfg.ObserveOnly {
			db.SetMaxOpenConns(most)
			db.SetMaxIdleConns(most)
			disturbed = nil
		}
		require.Equal(t, want, p.run(t, e, admin, db, disturbed), "%s, seed %d, %d callers", name, p.seed, p.callers)
		assert.Eventually(t, func() bool { s := sizer.Stats(); return s.Workers+s.Busy+s.Queued == 0 }, patience, interval, "%s leaks", name)
	}
	check("observed", wrap.Config{ObserveOnly: true})
	check("wrapped", wrap.Config{Min: 3})
	if p.callers > 1 { // a limit under what a program uses may close the connection whose session it counts on
		check("at a lowered limit", wrap.Config{InitialLimit: 1})
		check("with a bounded wait", wrap.Config{}, wrap.WithMaxWait(patience))
	}
}

func TestRandomProgramsGiveTheSameResults(t *testing.T) {
	for name, start := range map[string]func(*testing.T) engine{
		"pgx":     func(t *testing.T) engine { t.Helper(); return postgres("pgx", server.StartPostgres(t).URL) },
		"pq":      func(t *testing.T) engine { t.Helper(); return postgres("postgres", server.StartPostgres(t).URL) },
		"mariadb": mariadb,
		"sqlite": func(t *testing.T) engine {
			t.Helper()
			return sqlite(t, "_pragma=busy_timeout(60000)&_pragma=journal_mode(wal)&_txlock=immediate")
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t)
			admin := e.plain(t, 1)
			exec(t, admin, "CREATE TABLE counters (owner int, slot int, n bigint, label varchar(20), PRIMARY KEY (owner, slot))")
			for seed := range uint64(*programs) {
				program{seed, 1, lone}.compare(t, e, admin)
				program{seed, 2 * most, disorderly}.compare(t, e, admin)
			}
		})
	}
}
