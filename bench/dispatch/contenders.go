//go:build unix

package main

import (
	"context"
	"sync"

	"github.com/alitto/pond/v2"
	"github.com/bytedance/gopkg/util/gopool"
	"github.com/gammazero/workerpool"
	"github.com/panjf2000/ants/v2"
	conc "github.com/sourcegraph/conc/pool"
	"golang.org/x/sync/errgroup"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/pool"
)

// A contender is a pool of at most size workers, used by its cheapest call.
type contender struct {
	name      string
	isLibrary bool // one that Tidepool is held against
	start     func(size int) (submit func(func()), stop func())
}

var contenders = []contender{
	{"tidepool", false, tidepool(controller.Config{})},
	{"NoCeiling", false, tidepool(controller.Config{NoCeiling: true})},
	{"ants", true, func(size int) (func(func()), func()) {
		p, err := ants.NewPool(size)
		must(err)
		return func(task func()) { must(p.Submit(task)) }, p.Release
	}},
	{"pond", true, func(size int) (func(func()), func()) {
		p := pond.NewPool(size)
		return func(task func()) { must(p.Go(task)) }, p.StopAndWait
	}},
	{"gopool", true, func(size int) (func(func()), func()) {
		return gopool.NewPool("bench", int32(size), gopool.NewConfig()).Go, func() {}
	}},
	{"workerpool", true, func(size int) (func(func()), func()) {
		p := workerpool.New(size)
		return p.Submit, p.StopWait
	}},
	{"conc", true, func(size int) (func(func()), func()) {
		p := conc.New().WithMaxGoroutines(size)
		return p.Go, p.Wait
	}},
	{"errgroup", true, limitedErrgroup},
	{"channel", false, channel},
}

func limitedErrgroup(size int) (submit func(func()), stop func()) {
	var g errgroup.Group
	g.SetLimit(size)
	return func(task func()) { g.Go(func() error { task(); return nil }) }, func() { must(g.Wait()) }
}

func tidepool(cfg controller.Config, opts ...pool.Option) func(int) (func(func()), func()) {
	return func(size int) (func(func()), func()) {
		cfg.Max = size
		p, err := pool.New(cfg, opts...)
		must(err)
		ctx := context.Background()
		return func(task func()) { must(p.Submit(ctx, task)) }, func() { must(p.Close(ctx)) }
	}
}

func channel(size int) (submit func(func()), stop func()) {
	tasks := make(chan func(), core.DefaultQueueSize)
	var workers sync.WaitGroup
	for range size {
		workers.Go(func() {
			for task := range tasks {
				task()
			}
		})
	}
	return func(task func()) { tasks <- task }, func() { close(tasks); workers.Wait() }
}
