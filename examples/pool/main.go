// Pool shows a pool following its load: 5 workers' worth, then 50, then 5.
// It takes 26 s, since a peak's workers are kept for 10 to 20 s.
//
//	go run ./examples/pool
package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/tidepool/tidepool/pool"
)

const (
	taskTime = 100 * time.Millisecond
	rowTime  = 2 * time.Second
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	p, err := pool.New(pool.Config{Min: 2, Max: 200, TargetWait: 10 * time.Millisecond})
	if err != nil {
		return err
	}
	fmt.Println("load  busy  queued  limit  workers")
	for _, load := range []int{5, 5, 50, 50, 5, 5, 5, 5, 5, 5, 5, 5, 5} {
		if err := offer(ctx, p, load); err != nil {
			return err
		}
		s := p.Stats()
		fmt.Printf("%4d  %4d  %6d  %5d  %7d %s\n", load, s.Busy, s.Queued, s.Limit, s.Workers, strings.Repeat("▪", s.Workers))
	}
	fmt.Println(p.Stats().Reason)
	return p.Close(ctx)
}

// offer submits tasks, for one row's time, at the pace that keeps load workers busy.
func offer(ctx context.Context, p *pool.Pool, load int) error {
	began := time.Now()
	for due := time.Duration(0); due < rowTime; due += taskTime / time.Duration(load) {
		time.Sleep(due - time.Since(began))
		if err := p.Submit(ctx, func() { time.Sleep(taskTime) }); err != nil {
			return err
		}
	}
	return nil
}
