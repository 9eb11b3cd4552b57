package core

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/tidepool/tidepool/controller"
)

// The errors that the packages pool and wrap share, so that one errors.Is serves either.
var (
	ErrClosed    = errors.New("tidepool: closed")
	ErrQueueFull = errors.New("tidepool: the queue is full")
	ErrNil       = errors.New("tidepool: the task is nil")
	ErrGoexit    = errors.New("tidepool: runtime.Goexit was called")
	// ErrAborted is the outcome of work at a gate that panicked or called runtime.Goexit.
	ErrAborted = errors.New("tidepool: the task did not return")

	ErrNotResized = errors.New("tidepool: not resized")

	errWaitedTooLong = refusal("tidepool: no turn came within the longest wait allowed")
	ErrTooLate       = fmt.Errorf("%w: %w", refusal("tidepool: the task's turn came too late for it to finish"), context.DeadlineExceeded)
	errClosedInside  = errors.New("it was called from one of the tasks that it would wait for")
)

// A refusal is an [ErrQueueFull] that a larger queue would not prevent, so it has words of its own.
type refusal string

func (r refusal) Error() string { return string(r) }
func (refusal) Unwrap() error   { return ErrQueueFull }

// Invalid returns an error that wraps [controller.ErrInvalidConfig].
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", controller.ErrInvalidConfig, fmt.Sprintf(format, args...))
}

// A CloseError says what was unfinished when Close stopped waiting.
type CloseError struct {
	NotRun  int // accepted tasks that were dropped, and will never run
	Running int // tasks that go on in the background
	// Err is why Close stopped. It is nil if it was a concurrent Close that ran out of time.
	Err error
}

func (e *CloseError) Error() string {
	switch {
	case errors.Is(e.Err, errClosedInside):
		return fmt.Sprintf("tidepool: Close did not wait, because %v; the accepted tasks will still run", e.Err)
	case e.NotRun+e.Running == 0:
		return "tidepool: Close ran out of time: every task ran, but resources are still being opened or released"
	}
	return fmt.Sprintf("tidepool: Close ran out of time: %d accepted tasks did not run, and %d are still running", e.NotRun, e.Running)
}

// Unwrap returns e.Err.
func (e *CloseError) Unwrap() error { return e.Err }

// A PanicError is a panic that was recovered from.
type PanicError struct {
	Value any
	Stack []byte // of the goroutine that panicked
}

func (e *PanicError) Error() string { return fmt.Sprintf("tidepool: panic: %v", e.Value) }

// Unwrap returns the panic's value, if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// Recovered explains why a function did not return, given the result of recover.
func Recovered(value any) error {
	if value == nil {
		return ErrGoexit
	}
	return &PanicError{Value: value, Stack: debug.Stack()}
}

// Catch reports a panic and stores it in err. It must be deferred.
func (c *Core) Catch(err *error) {
	if value := recover(); value != nil {
		*err = Recovered(value)
		c.ReportPanic(*err)
	}
}

// ReportPanic passes err, if it is a panic, to the handler or else to the log.
func (c *Core) ReportPanic(err error) {
	switch e, ok := errors.AsType[*PanicError](err); {
	case ok && c.OnPanic != nil:
		defer func() {
			if value := recover(); value != nil {
				c.logPanic(&PanicError{value, debug.Stack()})
			}
		}()
		c.OnPanic(e)
	case ok:
		c.logPanic(e)
	}
}

func (c *Core) logPanic(e *PanicError) {
	c.Log(slog.LevelError, "recovered from a panic", "panic", e.Value, "stack", string(e.Stack))
}
