// Package wrap sizes a pool that a program already has.
//
// Every wrapper is a gate that measures the work passing through it and admits as
// much at once as the controller allows.
//
//   - [NewGate] is the gate alone, to put in front of anything. [NewKeyedGate] has a limit for each key.
//   - [Ants], [Pond] and [NewPool] wrap a pool of goroutines.
//   - [Open] and [OpenDB] open a [database/sql.DB], and package pgxwrap a pool of pgx's.
//   - [NewHandler] and [NewTransport] wrap an HTTP server and client, and package grpcwrap those of gRPC.
//
// Callers are admitted in the order in which they came, unless so many wait that
// each would start too late. Then those with enough time left go first. A sql.DB keeps its own order.
//
// Every wrapper has the methods of [controller.Controls], such as Stats and Reconfigure. With
// Config.ObserveOnly it measures and decides, but holds nothing back and changes no setting.
//
// A [Gate] and a [Pool] answer for the work that they accept, so their Close takes
// a context and waits for it. A database, server or client outlives its wrapper,
// whose Close only steps aside.
package wrap

import (
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/record"
)

type (
	// Config states a goal and hard bounds. Only Max is required. [controller.Config] describes its fields.
	Config = controller.Config
	// Stats is a snapshot of a wrapper. [controller.Stats] describes its fields.
	Stats = controller.Stats
	// A Decision is what Config.OnDecision is given.
	Decision = controller.Decision

	// A PanicError is what [Pool.Do] returns for a panic. It has the panic's Value
	// and the Stack of the goroutine, and unwraps to the value if that is an error.
	PanicError = core.PanicError
	// A CloseError says what was unfinished when Close stopped waiting: NotRun accepted
	// tasks were dropped, and Running ones go on. It unwraps to the context's error.
	CloseError = core.CloseError
)

var (
	// ErrClosed means that the wrapper, or the pool that it wraps, was closed.
	ErrClosed = core.ErrClosed
	// ErrQueueFull means that work was refused because of [WithQueueSize] or [WithMaxWait], or because its
	// turn came too late for it to finish by its deadline. The last is also [context.DeadlineExceeded].
	ErrQueueFull = core.ErrQueueFull
	// ErrOverload is for a task to wrap in its error when the downstream had too much to do.
	ErrOverload = controller.ErrOverload
	// ErrNotResized means that what is wrapped cannot carry Max. A
	// wrapper that is running goes on working, at the size that really holds.
	ErrNotResized = core.ErrNotResized

	errAborted = core.ErrAborted
)

// An Option changes how a wrapper queues or records work.
type Option func(*core.Options)

type options core.Options

// WithRecorder writes every task to r. Close r after the wrapper.
func WithRecorder(r *record.Recorder) Option {
	return func(o *core.Options) { o.Recorder = r }
}

// WithQueueSize lets at most n tasks wait, for each key if there are keys. Beyond that a [Pool]
// blocks its caller, and the other wrappers refuse with [ErrQueueFull].
//
// The default is 1,024 for a [Pool]. The others have no bound, since each
// of their tasks is a goroutine that the program has started anyway.
func WithQueueSize(n int) Option {
	return func(o *core.Options) { o.QueueSize = n }
}

// WithMaxWait refuses, with [ErrQueueFull], a caller that has been blocked for d.
// Zero, the default, leaves it to the caller's context.
func WithMaxWait(d time.Duration) Option {
	return func(o *core.Options) { o.MaxWait = d }
}

// with returns the defaults o, changed by opts.
func (o options) with(opts []Option) core.Options { return core.With(core.Options(o), opts) }
