package wrap

import (
	"reflect"

	"github.com/tidepool/tidepool/internal/core"
)

// antsPool is what [Ants] needs. Importing ants would add it to every build.
type antsPool interface {
	Submit(task func()) error
	Cap() int
	Tune(size int)
	Running() int
	IsClosed() bool
}

// Ants sizes a *Pool or *MultiPool from github.com/panjf2000/ants/v2. One made with PreAlloc
// ignores resizes, so it is refused with [ErrNotResized] unless it holds at least Max workers.
// Each part of a MultiPool is sized to the whole limit, since a task may be sent to any of them.
func Ants(p antsPool, cfg Config, opts ...Option) (*Pool, error) {
	if isNil(p) {
		return nil, core.Invalid("the ants pool is nil")
	}
	parts := subPools(p)
	size := func() int { return p.Cap() / parts }
	return NewPool(Hooks{Submit: p.Submit, Size: size, Resize: p.Tune, Workers: p.Running, Closed: p.IsClosed, parts: parts}, cfg, opts...)
}

// subPools counts the parts of a MultiPool, whose Cap is their sum while Tune sizes
// each. Each is sized to carry the whole limit, since a task may be sent to any.
func subPools(p antsPool) int {
	multi, isMulti := p.(interface{ RunningByIndex(int) (int, error) })
	parts := 1
	for ; isMulti; parts++ {
		if _, err := multi.RunningByIndex(parts); err != nil {
			break
		}
	}
	return parts
}

// pondPool is what [Pond] needs.
type pondPool interface {
	Go(task func()) error
	MaxConcurrency() int
	Resize(maxConcurrency int)
	RunningWorkers() int64
	Stopped() bool
}

// Pond sizes a Pool from github.com/alitto/pond/v2.
func Pond(p pondPool, cfg Config, opts ...Option) (*Pool, error) {
	if isNil(p) {
		return nil, core.Invalid("the pond pool is nil")
	}
	workers := func() int { return int(p.RunningWorkers()) }
	return NewPool(Hooks{Submit: p.Go, Size: p.MaxConcurrency, Resize: p.Resize, Workers: workers, Closed: p.Stopped}, cfg, opts...)
}

// isNil also finds the nil pointer that a failed constructor returns.
func isNil(pool any) bool {
	v := reflect.ValueOf(pool)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}
