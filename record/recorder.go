package record

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidepool/tidepool/internal/row"
)

const (
	// maxPending bounds the tasks that wait to be written: under 4 MB, and as much again being written.
	maxPending = 1 << 16
	// batchSize tasks start a write at once, which leaves most of maxPending to absorb a slow disk.
	batchSize = 1 << 12
	// flushEvery is the most recent history that a killed process loses.
	flushEvery = time.Second
)

// A Recorder writes tasks from a goroutine of its own, so that no task waits for I/O.
// Its methods are safe for concurrent use, and do nothing on a nil Recorder.
type Recorder struct {
	origin  time.Time // ties monotonic readings to the wall clock
	wake    chan struct{}
	done    chan struct{}
	err     error // set before done is closed
	dropped atomic.Int64

	mu      sync.Mutex // never held during I/O
	pending []Task
	closed  bool
}

// New returns a Recorder that writes to w, whole rows at a time. Close the Recorder when done; that leaves w open.
func New(w io.Writer) *Recorder {
	return start(w, func() error { return nil })
}

func start(w io.Writer, finish func() error) *Recorder {
	r := &Recorder{origin: time.Now(), wake: make(chan struct{}, 1), done: make(chan struct{})}
	go func() {
		defer close(r.done)
		if err := errors.Join(r.run(w), finish()); err != nil {
			r.err = fmt.Errorf("record: the trace is incomplete: %w", err)
		}
	}()
	return r
}

// Add records a task. If the writer has fallen 65,536 tasks behind or failed,
// or the Recorder is closed, it drops the task and counts it.
func (r *Recorder) Add(t Task) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || len(r.pending) == maxPending {
		r.dropped.Add(1)
		return
	}
	r.pending = append(r.pending, t)
	if len(r.pending) == batchSize {
		r.signal()
	}
}

// Dropped returns how many of the tasks added so far will never be written.
func (r *Recorder) Dropped() int64 {
	if r == nil {
		return 0
	}
	return r.dropped.Load()
}

// Close writes what is pending and returns the first write error, if any. It may be called again.
func (r *Recorder) Close() error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.signal()
	<-r.done
	return r.err
}

func (r *Recorder) signal() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// run writes batches until the Recorder is closed. After an error it writes no more, since
// rows that follow half a row would be misread.
func (r *Recorder) run(w io.Writer) error {
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	_, err := io.WriteString(w, row.Header)
	var batch []Task
	var text []byte
	for closed := false; !closed; {
		select {
		case <-ticker.C:
		case <-r.wake:
		}
		r.mu.Lock()
		batch, r.pending, closed = r.pending, batch[:0], r.closed
		r.mu.Unlock()
		if err == nil && len(batch) > 0 {
			text = r.encode(text[:0], batch)
			_, err = w.Write(text)
		}
		if err != nil {
			r.dropped.Add(int64(len(batch)))
		}
	}
	return err
}

func (r *Recorder) encode(text []byte, batch []Task) []byte {
	for _, t := range batch {
		arrival := time.Duration(r.origin.Add(t.Arrival.Sub(r.origin)).UnixNano())
		text = row.Append(text, arrival, t.Duration, t.Wait, t.Outcome.String(), t.Concurrency)
	}
	return text
}
