// Stages chains two stages, each with a pool of its own. Fetching is the slow
// one at first, and rendering later; the workers go where they are needed.
//
//	go run ./examples/stages
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/tidepool/tidepool/pool"
)

const (
	pages, pagesPerSecond = 2600, 100
	fast, slow            = 10 * time.Millisecond, 120 * time.Millisecond
)

type page struct{ number int }

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	fetchers, err := pool.New(pool.Config{Name: "fetch", Max: 100})
	if err != nil {
		return err
	}
	renderers, err := pool.New(pool.Config{Name: "render", Max: 100})
	if err != nil {
		return err
	}

	fetched := pool.Stage(pool.Source(listPages), fetchers, fetch)
	rendered := pool.Stage(fetched, renderers, render)

	fmt.Println("page  slow stage  fetchers  renderers")
	err = rendered.Each(ctx, func(p page) error {
		if p.number%(2*pagesPerSecond) == pagesPerSecond {
			fmt.Printf("%4d  %10s  %8d  %9d\n", p.number, slowStage(p.number), fetchers.Stats().Workers, renderers.Stats().Workers)
		}
		return nil
	})
	return errors.Join(err, fetchers.Close(ctx), renderers.Close(ctx))
}

func listPages(_ context.Context, emit func(int) error) error {
	for number := range pages {
		if err := emit(number); err != nil {
			return err
		}
		time.Sleep(time.Second / pagesPerSecond)
	}
	return nil
}

func fetch(_ context.Context, number int) (page, error) {
	work("fetch", number)
	return page{number}, nil
}

func render(_ context.Context, p page) (page, error) {
	work("render", p.number)
	return p, nil
}

func work(stage string, number int) {
	if stage == slowStage(number) {
		time.Sleep(slow)
	} else {
		time.Sleep(fast)
	}
}

func slowStage(number int) string {
	if number < pages/3 {
		return "fetch"
	}
	return "render"
}
