package pool_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/pool"
)

// benchmark times b.N calls of submit, shared among submitters, until their tasks have run.
func benchmark(b *testing.B, size, submitters int, submit func(*pool.Pool)) {
	b.Helper()
	p, err := pool.New(controller.Config{Max: size})
	require.NoError(b, err)
	b.ReportAllocs()
	var all sync.WaitGroup
	for i := range submitters {
		all.Go(func() {
			for n := i; n < b.N; n += submitters {
				submit(p)
			}
		})
	}
	all.Wait()
	require.NoError(b, p.Close(b.Context()))
}

func BenchmarkSubmit(b *testing.B) {
	for _, submitters := range []int{1, 100} {
		for _, size := range []int{8, 1000} {
			b.Run(fmt.Sprintf("submitters=%d/Max=%d", submitters, size), func(b *testing.B) {
				benchmark(b, size, submitters, func(p *pool.Pool) { _ = p.Submit(context.Background(), nothing) })
			})
		}
	}
}

func BenchmarkTrySubmit(b *testing.B) {
	benchmark(b, 8, 1, func(p *pool.Pool) {
		for p.TrySubmit(nothing) != nil {
			runtime.Gosched()
		}
	})
}

func BenchmarkSharedSubmit(b *testing.B) {
	var share sync.Once
	lender, err := pool.New(controller.Config{Max: 8})
	require.NoError(b, err)
	benchmark(b, 8, 1, func(p *pool.Pool) {
		share.Do(func() { require.NoError(b, pool.Share(p, lender)) })
		_ = p.Submit(context.Background(), nothing)
	})
	require.NoError(b, lender.Close(b.Context()))
}

func BenchmarkDo(b *testing.B) {
	for _, callers := range []int{1, 100} {
		b.Run(fmt.Sprintf("callers=%d", callers), func(b *testing.B) {
			benchmark(b, 8, callers, func(p *pool.Pool) { _ = p.Do(b.Context(), succeed) })
		})
	}
}

func BenchmarkGo(b *testing.B) {
	benchmark(b, 8, 1, func(p *pool.Pool) {
		pool.Go(b.Context(), p, func(context.Context) (int, error) { return 0, nil })
	})
}

func BenchmarkGroup(b *testing.B) {
	var g *pool.Group
	benchmark(b, 8, 1, func(p *pool.Pool) {
		if g == nil {
			g = p.Group(b.Context())
		}
		g.Go(succeed)
	})
	require.NoError(b, g.Wait())
}

func BenchmarkUse(b *testing.B) {
	p, err := pool.NewResourcePool(controller.Config{Max: 8},
		func(context.Context) (int, error) { return 0, nil }, func(int) error { return nil })
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		_ = p.Use(b.Context(), func(context.Context, int) error { return nil })
	}
	require.NoError(b, p.Close(b.Context()))
}

func BenchmarkStage(b *testing.B) {
	p, err := pool.New(controller.Config{Max: 8})
	require.NoError(b, err)
	b.ReportAllocs()
	numbers := pool.Source(func(_ context.Context, emit func(int) error) (err error) {
		for n := 0; n < b.N && err == nil; n++ {
			err = emit(n)
		}
		return err
	})
	same := pool.Stage(numbers, p, func(_ context.Context, n int) (int, error) { return n, nil })
	require.NoError(b, same.Each(b.Context(), func(int) error { return nil }))
	require.NoError(b, p.Close(b.Context()))
}

// Each task makes a group of the next two, and waits for it.
func BenchmarkNestedGroups(b *testing.B) {
	p, err := pool.New(controller.Config{Max: 8})
	require.NoError(b, err)
	b.ReportAllocs()
	var tree func(tasks int) func(context.Context) error
	tree = func(tasks int) func(context.Context) error {
		return func(ctx context.Context) error {
			if tasks < 3 {
				return nil
			}
			g := p.Group(ctx)
			g.Go(tree((tasks - 1) / 2))
			g.Go(tree(tasks / 2))
			return g.Wait()
		}
	}
	require.NoError(b, p.Do(b.Context(), tree(b.N)))
	require.NoError(b, p.Close(b.Context()))
}
