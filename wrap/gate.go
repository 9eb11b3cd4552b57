package wrap

import (
	"context"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
)

// A Gate limits how many calls run at once. It sizes anything that has no resize of
// its own, such as an errgroup or an API client. It is safe for concurrent use.
//
// It has the methods of [controller.Controls], such as Stats and Reconfigure.
type Gate struct {
	*controller.Controls
	core *core.Core
}

// NewGate returns a gate. Close it to stop its controller.
func NewGate(cfg Config, opts ...Option) (*Gate, error) {
	c, err := core.NewGate(cfg, options{QueueSize: core.Unlimited}.with(opts))
	if err != nil {
		return nil, err
	}
	return &Gate{controller.NewControls(cfg, c), c}, nil
}

// Do waits for its turn, calls fn on the caller's goroutine, and returns fn's
// error. If ctx ends first, fn is not called. A call that need not wait
// allocates nothing.
//
// An error or a panic counts as a failure. An error that wraps [ErrOverload] says
// that the downstream has too much to do. If fn calls Do on the same gate and no
// slot is free, that call runs in fn's own.
func (w *Gate) Do(ctx context.Context, fn func() error) error { return through(ctx, w.core, fn) }

func through(ctx context.Context, gate *core.Core, fn func() error) error {
	if fn == nil {
		return core.ErrNil
	}
	ctx = core.OrBackground(ctx)
	var pass core.Pass
	if err := gate.Enter(ctx, &pass); err != nil {
		return err
	}
	err := errAborted
	defer func() { gate.Leave(ctx, &pass, err) }()
	gate.Mark.Call(func() { err = fn() })
	return err
}

// Nest is for a task that waits for goroutines of its own, which call into its wrapper. It calls wait, which
// starts them and waits for them. A call that has wait's context and finds no slot free runs in the task's, one
// at a time. Without Nest such calls need a second slot. The task must do no other work until Nest returns.
func Nest(ctx context.Context, wait func(context.Context) error) error { return core.Nest(ctx, wait) }

// Close refuses further calls with [ErrClosed], and waits for those that are running or
// waiting. If ctx ends first, those that wait get ErrClosed, and Close returns a [*CloseError].
func (w *Gate) Close(ctx context.Context) error { return w.core.Close(ctx) }
