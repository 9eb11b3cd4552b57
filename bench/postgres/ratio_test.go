package postgres_test

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tidepool/tidepool/bench/internal/server"
	"github.com/tidepool/tidepool/controller"
)

var (
	turn     = flag.Duration("turn", time.Second, "the unit of every benchmark's length: raise it for steadier figures")
	timeline = flag.Bool("timeline", false, "print the wrapper's limit, load and throughput as it runs")
)

// manyConnections lets every fixed size and the wrapper stay connected at once.
const manyConnections = "max_connections=400"

// A rival is a plain database of a fixed size.
type rival struct {
	size int
	db   client
	tally
}

func openRivals(b *testing.B, a adapter, pg *server.Postgres) (rivals []*rival) {
	b.Helper()
	for size := 1; size <= callers; size *= 2 {
		rivals = append(rivals, &rival{size: size, db: a.fixed(b, pg, size)})
	}
	return rivals
}

func bestFirst(rivals []*rival) {
	slices.SortFunc(rivals, func(a, b *rival) int { return cmp.Compare(b.rate(), a.rate()) })
}

// onEveryWorkload runs a benchmark once for each adapter and workload, each with a server of its own.
func onEveryWorkload(b *testing.B, run func(*testing.B, adapter, *server.Postgres, workload)) {
	b.Helper()
	for _, w := range []struct {
		name string
		workload
	}{{"sleep", sleep}, {"compute", compute}, {"hot-rows", hotRows}, {"conflicts", conflicts}} {
		for _, a := range adapters {
			b.Run(a.name+"/"+w.name, func(b *testing.B) { run(b, a, startServer(b, manyConnections), w.workload) })
		}
	}
}

// BenchmarkSettled compares the wrapper with the best fixed size. A sweep finds
// the two best, which run before, between and after two new wrappers. Each of
// those has ten turns to settle, and is measured for six.
func BenchmarkSettled(b *testing.B) {
	onEveryWorkload(b, func(b *testing.B, a adapter, pg *server.Postgres, w workload) {
		b.Helper()
		rivals := openRivals(b, a, pg)
		sweep(rivals, *turn/2, w)
		logRates(b, rivals)
		bestFirst(rivals)
		rivals = rivals[:2]
		rivals[0].tally, rivals[1].tally = tally{}, tally{} // they were picked for luck too

		var wrapped tally
		sweep(rivals, *turn, w)
		for range 2 {
			db, sizer := a.wrapped(b, pg, controller.Config{Max: callers})
			stop := follow(sizer)
			wrapped.add(driveAfter(10**turn, db, 6**turn, w))
			stop()
			db.close()
			sweep(rivals, *turn, w)
		}
		report(b, wrapped, rivals)
	})
}

// BenchmarkOverhead compares the wrapper, held at 4, with a plain database of that size.
func BenchmarkOverhead(b *testing.B) {
	onEveryWorkload(b, func(b *testing.B, a adapter, pg *server.Postgres, w workload) {
		b.Helper()
		db, _ := a.wrapped(b, pg, exactly(4))
		wrapped, plain := &rival{db: db}, &rival{size: 4, db: a.fixed(b, pg, 4)}
		drive(db, *turn/2, w) // to connect
		for range 8 {
			sweep([]*rival{wrapped, plain}, *turn/4, w)
		}
		report(b, wrapped.tally, []*rival{plain})
	})
}

// BenchmarkHarmless compares the wrapper with a plain pool of Max. Each is new, and has no connection yet.
func BenchmarkHarmless(b *testing.B) {
	for _, a := range adapters {
		b.Run(a.name, func(b *testing.B) {
			pg, plain := startServer(b), &rival{size: callers}
			var wrapped tally
			for _, isWrapped := range []bool{false, true, true, false} {
				db, total := a.plain(b, pg, callers), &plain.tally
				if isWrapped {
					db, _ = a.wrapped(b, pg, controller.Config{Max: callers})
					total = &wrapped
				}
				total.add(drive(db, 8**turn, mixed))
				db.close()
			}
			report(b, wrapped, []*rival{plain})
		})
	}
}

// sweep runs the rivals in order and then in reverse, so that a drift in the machine favours none.
func sweep(rivals []*rival, d time.Duration, phases ...workload) {
	for _, r := range rivals {
		r.add(drive(r.db, d, phases...))
	}
	for _, r := range slices.Backward(rivals) {
		r.add(drive(r.db, d, phases...))
	}
}

// BenchmarkAlternating changes between sleeps and hot rows every ten turns. The
// fixed sizes have nothing to learn, so they change faster, before and after.
func BenchmarkAlternating(b *testing.B) {
	for _, a := range adapters {
		b.Run(a.name, func(b *testing.B) { alternate(b, a) })
	}
}

func alternate(b *testing.B, a adapter) {
	b.Helper()
	pg := startServer(b, manyConnections)
	rivals := openRivals(b, a, pg)
	sweep(rivals, *turn/4, sleep, hotRows)
	db, sizer := a.wrapped(b, pg, controller.Config{Max: callers})
	stop := follow(sizer)
	wrapped := drive(db, 10**turn, sleep, hotRows, sleep, hotRows)
	stop()
	sweep(rivals, *turn/4, sleep, hotRows)
	logRates(b, rivals)
	report(b, wrapped, rivals)
}

func logRates(b *testing.B, rivals []*rival) {
	b.Helper()
	var rates []string
	for _, r := range rivals {
		rates = append(rates, fmt.Sprintf("%d: %.0f", r.size, r.rate()))
	}
	b.Log("successes a second by fixed size:", rates)
}

func report(b *testing.B, wrapped tally, rivals []*rival) {
	b.Helper()
	bestFirst(rivals)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(wrapped.rate(), "ok/s")
	b.ReportMetric(float64(rivals[0].size), "best-size")
	b.ReportMetric(wrapped.rate()/rivals[0].rate(), "x-best")
}

// follow prints a timeline, if one was asked for, until it is stopped.
func follow(sizer sizer) (stop func()) {
	if !*timeline {
		return func() {}
	}
	const period = 500 * time.Millisecond
	done, began := make(chan struct{}), time.Now()
	go func() {
		for last := sizer.Stats(); ; {
			select {
			case <-done:
				return
			case <-time.After(period):
			}
			s := sizer.Stats()
			fmt.Printf("%5.1fs limit %3d open %3d busy %5.1f ok/s %6.0f  %v\n", time.Since(began).Seconds(), s.Limit, s.Workers,
				(s.BusySeconds-last.BusySeconds)/period.Seconds(),
				(float64(s.Completed-last.Completed)-float64(s.Failed-last.Failed))/period.Seconds(), s.Reason)
			last = s
		}
	}()
	return func() { close(done) }
}
