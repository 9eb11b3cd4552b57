// Package grpcwrap puts Tidepool's gate in a gRPC server or client, as interceptors.
//
// As many calls run at once as the limit allows, and the rest wait. A call that is refused
// ends with ResourceExhausted. That code and Unavailable count as overloads, and a caller's own
// mistakes, such as InvalidArgument or NotFound, do not count as failures.
//
// Health checks pass straight through. So do a method's streams, until ten of them have each succeeded
// within a second. A stream then holds a slot until it ends, or for a second at most. One that lasts longer
// counts as a success, and the method's streams pass straight through again.
//
// The options are those of package wrap, and [WithKey].
package grpcwrap

import (
	"context"
	"strings"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/keyed"
	"github.com/tidepool/tidepool/wrap"
)

// WithKey keeps a limit and a queue for each key that the function returns, as a [wrap.KeyedGate]
// does. It is given the call's context and its full method name, and must be safe for concurrent use.
func WithKey(key func(ctx context.Context, method string) string) wrap.Option {
	return func(o *core.Options) {
		if o.Key = nil; key != nil {
			o.Key = key
		}
	}
}

// ByMethod is for [WithKey]. It gives each method a limit of its own.
func ByMethod(_ context.Context, method string) string { return method }

// interceptors are what a [Server] and a [Client] have in common.
type interceptors struct {
	*controller.Controls
	gates   *keyed.Gates
	key     func(context.Context, string) string // nil if there are no keys
	streams streams
}

func (w *interceptors) start(cfg wrap.Config, opts []wrap.Option) (err error) {
	o := core.With(core.Options{QueueSize: core.Unlimited}, opts)
	w.streams.methods = map[string]*method{}
	var mode keyed.Mode
	w.key, mode = keyed.TakeKey[func(context.Context, string) string](&o)
	w.gates, err = keyed.New(mode, cfg, o)
	w.Controls = controller.NewControls(cfg, w.gates)
	return err
}

// isHealthCheck reports whether method must be answered however full the gate is.
func isHealthCheck(method string) bool { return strings.HasPrefix(method, "/grpc.health.v1.Health/") }

func (w *interceptors) gate(ctx context.Context, method string) *core.Core {
	if w.key == nil {
		return w.gates.For("")
	}
	return w.gates.For(w.key(ctx, method))
}

// unary makes a call in a slot. Judge turns its error into the outcome that is counted.
func (w *interceptors) unary(ctx context.Context, method string, judge func(context.Context, error) error, call func() error) (err error) {
	if isHealthCheck(method) {
		return call()
	}
	var pass core.Pass
	gate := w.gate(ctx, method)
	if err := gate.Enter(ctx, &pass); err != nil {
		return refusal{err}
	}
	err = core.ErrAborted
	defer func() { gate.Leave(ctx, &pass, judge(ctx, err)) }()
	gate.Mark.Call(func() { err = call() })
	return err
}

// StatsByKey returns a snapshot for each key in use. Stats has their sums.
func (w *interceptors) StatsByKey() map[string]wrap.Stats { return w.gates.StatsByKey() }

// Close stops the controller. Calls then pass straight through.
func (w *interceptors) Close() error {
	w.gates.Detach()
	return nil
}
