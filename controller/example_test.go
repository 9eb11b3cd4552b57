package controller_test

import (
	"fmt"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/window"
)

// A crew is the least that can be sized: it says what it is doing, and takes orders.
type crew struct{ workers, busy, queued int }

func (c *crew) Read() window.Reading {
	return window.Reading{State: window.State{Workers: c.workers, Busy: c.busy, Queued: c.queued}}
}

func (c *crew) Resize(size controller.Size) error {
	c.workers = size.Workers(c.busy + c.queued)
	return nil
}

// Time is an argument, so a controller can be stepped by hand.
func Example() {
	target := &crew{workers: 2, busy: 2, queued: 30}
	clock := window.RealTime()
	c, err := controller.New(controller.Config{Min: 2, Max: 8}, target, clock)
	if err != nil {
		fmt.Println(err)
		return
	}

	decision := c.Step(clock.Origin.Add(100 * time.Millisecond))
	fmt.Printf("%d workers, held by %v; the load could use %d\n", target.workers, decision.Reason.Constraint, decision.Wanted)
	// Output: 8 workers, held by max; the load could use 32
}
