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
// each would start too late. Then the newest go first. A sql.DB keeps its own order.
//
// With Config.ObserveOnly a wrapper measures and decides, but holds
// nothing back and changes no setting until it is told SetObserveOnly(false).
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
	// Config states a goal and hard bounds. Only Max is required.
	Config = controller.Config
	// Stats is a snapshot of a wrapper.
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
	// ErrNotResized means that what is wrapped cannot carry the limit. The
	// wrapper goes on working, at the size that really holds.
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
// The default is 1,024 for a [Pool] and a [Handler]. The others have no bound,
// since each of their tasks is a caller that the program has started anyway.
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

// settings are those of one gate, or of several together.
type settings interface {
	Stats() Stats
	SetBounds(minWorkers, maxWorkers int) error
	SetTarget(wait time.Duration, share float64) error
	SetObserveOnly(observe bool) error
	SetPaused(paused bool) error
}

// A wrapper has the methods that the exported types share. They all name their
// receiver w, so that these read as theirs.
type wrapper struct{ settings settings }

// Stats returns a snapshot of the work and of the decision in force.
func (w *wrapper) Stats() Stats { return w.settings.Stats() }

// SetBounds changes Min and Max together, at once. Running work is never
// interrupted. Invalid bounds are refused, and the old ones stay.
func (w *wrapper) SetBounds(minWorkers, maxWorkers int) error {
	return w.settings.SetBounds(minWorkers, maxWorkers)
}

// SetTarget changes TargetWait and TargetShare together. Zero means the default.
func (w *wrapper) SetTarget(wait time.Duration, share float64) error {
	return w.settings.SetTarget(wait, share)
}

// SetObserveOnly with false puts the limit in force. With true it admits
// everything, and gives what is wrapped its own settings back.
func (w *wrapper) SetObserveOnly(observe bool) error { return w.settings.SetObserveOnly(observe) }

// Pause starts no task until Resume or Close, even while only observing. Running
// tasks go on, and new ones wait as they would at the limit.
func (w *wrapper) Pause() error { return w.settings.SetPaused(true) }

// Resume undoes Pause.
func (w *wrapper) Resume() error { return w.settings.SetPaused(false) }
