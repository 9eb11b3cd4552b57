// Errgroup puts a gate between an errgroup and a service that slows down when
// it is crowded. The gate is not told where that begins, and finds it.
//
//	go run ./examples/errgroup
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidepool/tidepool/wrap"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	gate, err := wrap.NewGate(wrap.Config{
		Max:        200,
		OnDecision: func(d wrap.Decision) { fmt.Printf("limit %3d: %v\n", d.Ceiling, d.Reason) },
	})
	if err != nil {
		return err
	}

	var service crowdedService
	var group errgroup.Group
	group.SetLimit(400) // bounds the goroutines; the gate bounds the calls
	for range 5000 {
		group.Go(func() error { return gate.Do(ctx, service.call) })
	}
	return errors.Join(group.Wait(), gate.Close(ctx))
}

// A crowdedService does the most work with about six calls at once.
type crowdedService struct{ running atomic.Int64 }

func (s *crowdedService) call() error {
	n := s.running.Add(1)
	defer s.running.Add(-1)
	time.Sleep(3*time.Millisecond + time.Duration(n*n)*80*time.Microsecond)
	return nil
}
