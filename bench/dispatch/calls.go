//go:build unix

package main

import (
	"context"

	"github.com/alitto/pond/v2"
	"github.com/jackc/puddle/v2"
	conc "github.com/sourcegraph/conc/pool"
	"github.com/sourcegraph/conc/stream"
	"golang.org/x/sync/semaphore"

	"github.com/tidepool/tidepool/pool"
	"github.com/tidepool/tidepool/wrap"
	"github.com/tidepool/tidepool/wrap/grpcwrap"
)

// A race sets one of Tidepool's calls beside its like in other libraries.
type race struct {
	field []contender
	loads []workload
}

var races = []race{
	{contenders, workloads},
	{groups, []workload{{"a group of tasks, Max 8", 8, 100_000, 0, empty(1)}}},
	{futures, []workload{{"results to come, Max 8", 8, 100_000, 0, empty(1)}}},
	{calls, byCallers("a call that waits")},
	{resources, atAGate("use of a resource")},
	{stages, []workload{{"a stage, Max 8", 8, 100_000, 0, empty(1)}}},
	{gates, atAGate("a gate")},
	{serverInterceptors(), atAGate("gRPC server")},
	{serverInterceptors(grpcwrap.WithKey(grpcwrap.ByMethod)), atAGate("gRPC server by method")},
	{clientInterceptors(), atAGate("gRPC client")},
}

func atAGate(name string) []workload {
	return []workload{
		{name + ", 1 caller", 8, 500_000, 0, empty(1)},
		{name + ", 100 callers", 8, 500_000, 0, empty(100)}, // enough calls that the callers overlap
		{name + ", 100 callers that yield", 8, 100_000, 0, yielding(100)},
	}
}

func byCallers(name string) []workload {
	return []workload{{name + ", 1 caller", 8, 50_000, 0, empty(1)}, {name + ", 100 callers", 8, 100_000, 0, empty(100)}}
}

// ctx can end, as a program's would, which costs those who watch it.
var ctx, _ = context.WithCancel(context.Background())

func newPool(size int) (p *pool.Pool, stop func()) {
	p, err := pool.New(pool.Config{Max: size})
	must(err)
	return p, func() { must(p.Close(ctx)) }
}

// groups run tasks that have a context and an error, the first of which cancels the rest.
var groups = []contender{
	{"tidepool", false, func(size int) (func(func()), func()) {
		p, stop := newPool(size)
		g := p.Group(context.Background())
		return func(task func()) { g.Go(func(context.Context) error { task(); return nil }) }, func() { must(g.Wait()); stop() }
	}},
	{"pond", true, func(size int) (func(func()), func()) {
		p := pond.NewPool(size)
		g := p.NewGroup()
		return func(task func()) { g.SubmitErr(func() error { task(); return nil }) },
			func() { must(g.Wait()); p.StopAndWait() }
	}},
	{"conc", true, func(size int) (func(func()), func()) {
		g := conc.New().WithMaxGoroutines(size).WithContext(context.Background()).WithCancelOnError()
		return func(task func()) { g.Go(func(context.Context) error { task(); return nil }) }, func() { must(g.Wait()) }
	}},
	{"errgroup", true, limitedErrgroup},
}

var futures = []contender{
	{"tidepool", false, func(size int) (func(func()), func()) {
		p, stop := newPool(size)
		return func(task func()) { pool.Go(ctx, p, func(context.Context) (int, error) { task(); return 1, nil }) }, stop
	}},
	{"pond", true, func(size int) (func(func()), func()) {
		p := pond.NewResultPool[int](size)
		return func(task func()) { p.SubmitErr(func() (int, error) { task(); return 1, nil }) }, p.StopAndWait
	}},
}

var calls = []contender{
	{"tidepool", false, func(size int) (func(func()), func()) {
		p, stop := newPool(size)
		return func(task func()) { must(p.Do(ctx, func(context.Context) error { task(); return nil })) }, stop
	}},
	{"pond", true, func(size int) (func(func()), func()) {
		p := pond.NewPool(size)
		return func(task func()) { must(p.SubmitErr(func() error { task(); return nil }).Wait()) }, p.StopAndWait
	}},
}

func openResource(context.Context) (int, error) { return 1, nil }

var resources = []contender{
	{"tidepool", false, func(size int) (func(func()), func()) {
		p, err := pool.NewResourcePool(pool.Config{Max: size}, openResource, func(int) error { return nil })
		must(err)
		return func(task func()) { must(p.Use(ctx, func(context.Context, int) error { task(); return nil })) },
			func() { must(p.Close(ctx)) }
	}},
	{"puddle", true, func(size int) (func(func()), func()) {
		p, err := puddle.NewPool(&puddle.Config[int]{Constructor: openResource, Destructor: func(int) {}, MaxSize: int32(size)})
		must(err)
		return func(task func()) {
			resource, err := p.Acquire(ctx)
			must(err)
			task()
			resource.Release()
		}, p.Close
	}},
}

// stages run tasks at once and take their results in order. The timed task is the taking.
var stages = []contender{
	{"tidepool", false, func(size int) (func(func()), func()) {
		p, stop := newPool(size)
		emits, ended, result := make(chan func(func()) error), make(chan struct{}), make(chan error)
		source := pool.Source(func(_ context.Context, emit func(func()) error) error { emits <- emit; <-ended; return nil })
		flow := pool.Stage(source, p, func(_ context.Context, task func()) (func(), error) { return task, nil })
		go func() { result <- flow.Each(ctx, func(task func()) error { task(); return nil }) }()
		emit := <-emits
		return func(task func()) { must(emit(task)) }, func() { close(ended); must(<-result); stop() }
	}},
	{"conc", true, func(size int) (func(func()), func()) {
		s := stream.New().WithMaxGoroutines(size)
		return func(task func()) { s.Go(func() stream.Callback { return task }) }, s.Wait
	}},
}

var gates = []contender{
	{"tidepool", false, func(size int) (func(func()), func()) {
		g, err := wrap.NewGate(wrap.Config{Max: size})
		must(err)
		return func(task func()) { must(g.Do(ctx, func() error { task(); return nil })) }, func() { must(g.Close(ctx)) }
	}},
	{"semaphore", true, func(size int) (func(func()), func()) {
		s := semaphore.NewWeighted(int64(size))
		return func(task func()) {
			must(s.Acquire(ctx, 1))
			defer s.Release(1)
			task()
		}, func() {}
	}},
}
