package kubernetes

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// brokerVariable makes the test's program a worker, with that broker.
const brokerVariable = "TIDEPOOL_TEST_BROKER"

func TestMain(m *testing.M) {
	if broker := os.Getenv(brokerVariable); broker != "" {
		work(broker)
		return
	}
	m.Run()
}

// work runs tasks until its standard input is closed, as it also is if the test dies. Then it finishes those that it has.
func work(broker string) {
	var running, completed atomic.Int64
	listener, err := net.FileListener(os.NewFile(3, "metrics"))
	if err != nil {
		log.Fatal(err)
	}
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { //nolint:errcheck // it ends with the process
		fmt.Fprintf(w, "tasks_running %d\ntasks_completed_total %d\n", running.Load(), completed.Load())
	}))
	ctx, stop := context.WithCancel(context.Background())
	var group sync.WaitGroup
	for range slots {
		group.Go(func() {
			for ctx.Err() == nil {
				text, _ := get(broker + "/take")
				if length, err := time.ParseDuration(string(text)); err == nil {
					running.Add(1)
					time.Sleep(length)
					running.Add(-1)
					completed.Add(1)
					_, _ = get(broker + "/done") // the test finds out if it is lost
				}
			}
		})
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	stop()
	group.Wait()
}

// A broker holds the queue, and reports its length.
type broker struct {
	*httptest.Server
	queue            chan task
	sent, done, late atomic.Int64
}

type task struct {
	arrived time.Time
	length  time.Duration
}

func startBroker(tb testing.TB) *broker {
	tb.Helper()
	b, mux := &broker{queue: make(chan task, 100_000)}, http.NewServeMux()
	mux.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "tasks_waiting", len(b.queue)) })
	mux.HandleFunc("/done", func(http.ResponseWriter, *http.Request) { b.done.Add(1) })
	mux.HandleFunc("/take", func(w http.ResponseWriter, _ *http.Request) {
		select {
		case t := <-b.queue:
			if time.Since(t.arrived) > targetWait {
				b.late.Add(1)
			}
			fmt.Fprint(w, t.length)
		case <-time.After(250 * time.Millisecond): // so that a worker can stop
		}
	})
	b.Server = httptest.NewServer(mux)
	tb.Cleanup(b.Close)
	return b
}

func (b *broker) send(length time.Duration) {
	b.sent.Add(1)
	b.queue <- task{time.Now(), length}
}

// load keeps so many slots busy with tasks of a second, until it is stopped or the test ends.
func (b *broker) load(tb testing.TB, busy int) (stop func()) {
	tb.Helper()
	ctx, cancel := context.WithCancel(tb.Context())
	var group sync.WaitGroup
	group.Go(func() {
		for ticks := time.Tick(time.Second / time.Duration(busy)); ctx.Err() == nil; <-ticks {
			b.send(time.Second)
		}
	})
	return func() {
		cancel()
		group.Wait()
	}
}

func (b *broker) drained() error {
	if sent, done := b.sent.Load(), b.done.Load(); done != sent {
		return fmt.Errorf("%d of %d tasks are done", done, sent)
	}
	return nil
}
