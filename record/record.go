// Package record writes a trace of live work, which the simulate command can replay and tune for.
// It records times and outcomes only: never a payload, a query or a URL.
//
// # Format
//
// A recording is CSV, gzipped or not, and every later release reads it:
//
//	arrival,duration,wait,outcome,concurrency
//	1767225600.25,0.0125,0.000003,ok,4
//
// The first three columns are seconds, with up to nine decimals. Arrivals count from the Unix epoch, so
// recordings of several processes merge, but advance by the monotonic clock, so a change of the wall clock
// does not bend them. Wait is the time that a task queued. The outcome is ok, error, overload or rejected; a
// rejected task never ran, and has a duration of 0. Concurrency is how many tasks were running when it started,
// itself included. Rows stand in the order in which tasks ended. Later releases may add columns at the end,
// and change none of these.
//
// A line that begins with "# " is a comment. One says how many tasks were dropped, and when they ended. Another
// begins a file that follows a rotation, and says how many rows were written before it:
//
//	# dropped 1200 rows that ended from 1767225601.5 to 1767225602.25
//	# earlier rows: 5000000
package record

import (
	"fmt"
	"io"

	"github.com/tidepool/tidepool/internal/recorder"
)

// A Recorder writes the tasks of a pool or wrapper, which is given it by WithRecorder. It writes from a goroutine of
// its own, so that no task waits for I/O. Its methods are safe for concurrent use, and do nothing on a nil Recorder.
type Recorder recorder.Recorder

// New returns a Recorder that writes to w, whole rows at a time. Close the Recorder when done; that leaves w open.
func New(w io.Writer) *Recorder { return (*Recorder)(recorder.New(w)) }

const defaultMaxSize = 1 << 30 // about 25 million rows, or 100 million gzipped

// An Option changes how [Create] keeps its file.
type Option func(*options)

type options struct{ maxSize int64 }

// WithMaxSize bounds the bytes that a recording takes on disk. The default is 1 GiB, and the least is 4 KiB.
// When the file reaches half of that, it is renamed to end in ".old", in place of any earlier one, and a new file begins.
func WithMaxSize(size int64) Option { return func(o *options) { o.maxSize = size } }

// Create returns a Recorder that writes to a file, gzipped if its name ends in .gz, and closes it on Close.
// Like [os.Create], it empties a file that exists.
//
// The file can be read at any time: if the process is killed, it lacks only the last second. It may be rotated,
// by renaming or by truncating. While the disk is full, tasks are dropped; the recording goes on when there is room.
func Create(path string, opts ...Option) (*Recorder, error) {
	o := options{maxSize: defaultMaxSize}
	for _, opt := range opts {
		opt(&o)
	}
	r, err := recorder.Create(path, o.maxSize)
	if err != nil {
		return nil, fmt.Errorf("record: %w", err)
	}
	return (*Recorder)(r), nil
}

// Dropped returns how many tasks so far will never be written: those that came while the writer was failing
// or 65,536 tasks behind, or after Close. The recording says how many were dropped, and when.
func (r *Recorder) Dropped() int64 { return (*recorder.Recorder)(r).Dropped() }

// Close writes what is pending and returns the first write error, if any. It may be called again.
func (r *Recorder) Close() error { return (*recorder.Recorder)(r).Close() }
