// Package progress lets the simulate command follow long work in packages whose users have no need to.
package progress

import "context"

// A Func is told how far the work has come, from any goroutine. Total is 0 if it is not known.
type Func func(done, total int64)

type key struct{}

// With returns a context whose work reports to f.
func With(ctx context.Context, f Func) context.Context { return context.WithValue(ctx, key{}, f) }

// From returns the context's Func, or one that does nothing.
func From(ctx context.Context) Func {
	if f, ok := ctx.Value(key{}).(Func); ok {
		return f
	}
	return func(int64, int64) {}
}
