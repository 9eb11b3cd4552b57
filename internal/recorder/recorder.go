// Package recorder writes the recordings of package record, which gives their format.
package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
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
	pending []row.Task
	lost    row.Gap // the dropped tasks that the output has not been told of
	closed  bool
}

// New returns a Recorder that writes to w, whole rows at a time. Close the Recorder when done; that leaves w open.
func New(w io.Writer) *Recorder {
	return start(newStream(w), batchSize, func() error { return nil })
}

// start writes to out, at most so many rows at a time.
func start(out output, rows int, finish func() error) *Recorder {
	r := &Recorder{origin: time.Now(), wake: make(chan struct{}, 1), done: make(chan struct{})}
	go func() {
		defer close(r.done)
		if err := errors.Join(r.run(out, rows), finish()); err != nil {
			r.err = fmt.Errorf("record: a write failed, so the trace may lack rows: %w", err)
		}
	}()
	return r
}

// Add records a task whose Arrival counts from origin. If the writer is too far behind, it drops the task and counts it.
func (r *Recorder) Add(origin time.Time, t row.Task) {
	if r == nil {
		return
	}
	t.Arrival += time.Duration(r.origin.UnixNano()) + origin.Sub(r.origin)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || len(r.pending) == maxPending {
		r.dropLocked(t)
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

func (r *Recorder) dropLocked(tasks ...row.Task) {
	r.dropped.Add(int64(len(tasks)))
	for _, t := range tasks {
		ended := t.Arrival + t.Wait + t.Duration
		r.lost = r.lost.Join(row.Gap{Tasks: 1, From: ended, To: ended})
	}
}

// run writes batches until the Recorder is closed, and returns the first error.
func (r *Recorder) run(out output, rows int) error {
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	_, first := out.write(nil)
	var batch []row.Task
	var text []byte
	for closed := false; !closed; {
		select {
		case <-ticker.C:
		case <-r.wake:
		}
		r.mu.Lock()
		batch, r.pending, closed = r.pending, batch[:0], r.closed
		r.mu.Unlock()
		for part := range slices.Chunk(batch, rows) {
			text = text[:0]
			for _, t := range part {
				text = t.Append(text)
			}
			if n, err := out.write(text); err != nil {
				first = cmp.Or(first, err)
				r.mu.Lock()
				r.dropLocked(part[n:]...)
				r.mu.Unlock()
			}
		}
		first = cmp.Or(first, r.reportLost(out))
	}
	if out.unfinished() > 0 {
		_, _ = out.write(nil) // first is set already
		r.dropped.Add(int64(out.unfinished()))
	}
	return first
}

// reportLost tells the output of the tasks that were dropped. If it cannot, they stay to be told later.
func (r *Recorder) reportLost(out output) error {
	r.mu.Lock()
	lost := r.lost
	r.lost = row.Gap{}
	r.mu.Unlock()
	if lost.Tasks == 0 {
		return nil
	}
	n, err := out.write(lost.Append(nil))
	if n == 0 {
		r.mu.Lock()
		r.lost = r.lost.Join(lost)
		r.mu.Unlock()
	}
	return err
}
