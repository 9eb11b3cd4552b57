package postgres_test

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidepool/tidepool/bench/internal/server"
)

// callers is both how many run a workload at once, and Max.
const callers = 128

// A workload runs one query, given a random number.
type workload func(db client, n int) error

const updateHotRow = "UPDATE hot SET n = n + 1 WHERE id = $1"

func sleep(db client, _ int) error { return db.exec("SELECT pg_sleep(0.005)") }
func compute(db client, _ int) error {
	return db.exec("SELECT sum(n) FROM generate_series(1, 15000) n")
}
func hotRows(db client, n int) error { return db.exec(updateHotRow, n%4) }

// conflicts fails whenever another transaction updates the row first.
func conflicts(db client, n int) error { return db.execRepeatable(updateHotRow, n%4) }

// mixed is harmless: one query in twenty takes 100 times as long, and nothing contends.
func mixed(db client, n int) error {
	if n%20 == 0 {
		return db.exec("SELECT pg_sleep(0.3)")
	}
	return db.exec("SELECT pg_sleep(0.003)")
}

func startServer(tb testing.TB, settings ...string) *server.Postgres {
	tb.Helper()
	pg := server.StartPostgres(tb, settings...)
	pg.Exec("CREATE TABLE hot (id int PRIMARY KEY, n bigint); INSERT INTO hot SELECT generate_series(0, 3), 0")
	return pg
}

// A tally counts queries over some time.
type tally struct {
	succeeded, failed int64
	time              time.Duration
}

func (t *tally) add(other tally) {
	*t = tally{t.succeeded + other.succeeded, t.failed + other.failed, t.time + other.time}
}

func (t tally) rate() float64 { return float64(t.succeeded) / t.time.Seconds() }

// drive has all the callers run each workload in turn, for d, without a pause.
// Queries that end after the last are not counted.
func drive(db client, d time.Duration, phases ...workload) tally {
	return driveAfter(0, db, d, phases...)
}

// driveAfter is drive after an uncounted warm-up on the first workload.
func driveAfter(warmUp time.Duration, db client, d time.Duration, phases ...workload) tally {
	var succeeded, failed atomic.Int64
	var group sync.WaitGroup
	began, length := time.Now().Add(warmUp), d*time.Duration(len(phases))
	for caller := range callers {
		group.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(caller)))
			for elapsed := time.Duration(0); elapsed < length; {
				err := phases[max(0, elapsed/d)](db, random.Int())
				switch elapsed = time.Since(began); {
				case elapsed < 0 || elapsed >= length:
				case err == nil:
					succeeded.Add(1)
				default:
					failed.Add(1)
				}
			}
		})
	}
	group.Wait()
	return tally{succeeded.Load(), failed.Load(), length}
}
