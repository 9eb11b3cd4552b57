package pool

import (
	"context"
	"errors"
	"slices"

	"github.com/tidepool/tidepool/internal/core"
)

// A ResourcePool is a [Pool] whose workers each own an R, such as a connection
// or a subprocess. Only one task uses a resource at a time: if a task waits for
// another that has no worker, that one runs with the resource meanwhile.
type ResourcePool[R any] struct{ *Pool }

// resourceKey finds a worker's resource in its task's context.
type resourceKey struct{ pool *Pool }

// NewResourcePool returns a running pool whose workers call open as they start
// and release, exactly once, as they retire. No more than Max resources are open
// at once. Both functions run on the worker's goroutine, never on a caller's.
//
// Opening is timed and retried as [WithWorkerStart] describes, so this returns
// no error of open's; tasks wait until it succeeds. A resource is replaced when
// its task returns an error that wraps [ErrBroken], panics or calls runtime.Goexit.
func NewResourcePool[R any](
	cfg Config, open func(context.Context) (R, error), release func(R) error, opts ...Option,
) (*ResourcePool[R], error) {
	if open == nil || release == nil {
		return nil, errors.New("tidepool: NewResourcePool needs both a function to open a resource and one to release it")
	}
	p, err := New(cfg, append(slices.Clip(opts), func(o *options) {
		o.open = func(ctx context.Context) (any, error) { return open(ctx) }
		o.release = func(resource any) error {
			r, _ := resource.(R) // fails only for a nil interface, which is the zero R
			return release(r)
		}
	})...)
	if err != nil {
		return nil, err
	}
	return &ResourcePool[R]{p}, nil
}

// Use is [Pool.Do] for a function that takes its worker's resource.
func (p *ResourcePool[R]) Use(ctx context.Context, fn func(context.Context, R) error) error {
	if fn == nil {
		return core.ErrNil
	}
	return p.Do(ctx, func(ctx context.Context) error { return fn(ctx, p.Resource(ctx)) })
}

// Resource returns the resource of the worker whose task was given ctx, by
// [Go], a [Group] or a stage. It is the task's until the task returns. For any
// other context it returns the zero R.
func (p *ResourcePool[R]) Resource(ctx context.Context) R {
	r, _ := core.OrBackground(ctx).Value(resourceKey{p.Pool}).(R)
	return r
}
