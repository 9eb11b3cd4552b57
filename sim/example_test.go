package sim_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

func Example() {
	load := []trace.Segment{{Length: 20 * time.Minute, Rate: 5}, {Length: 20 * time.Minute, Rate: 35}, {Length: 20 * time.Minute, Rate: 5}}
	tasks, err := trace.Generate(load, trace.Exponential(time.Second), 1)
	if err != nil {
		log.Fatal(err)
	}
	cfg := controller.Config{Min: 1, Max: 200, TargetWait: 500 * time.Millisecond}
	model := sim.Model{StartDelay: time.Second, TargetWait: cfg.TargetWait}

	adaptive, err := sim.Run(context.Background(), tasks, sim.Adaptive(cfg), model)
	if err != nil {
		log.Fatal(err)
	}
	fixed, err := sim.Run(context.Background(), tasks, sim.Fixed(50), model)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("50 workers waste %.1f seconds for each second of work\n", fixed.Waste())
	fmt.Println("Tidepool wastes less than half of that:", adaptive.Waste() < fixed.Waste()/2)
	// Output:
	// 50 workers waste 2.3 seconds for each second of work
	// Tidepool wastes less than half of that: true
}

// This policy starts a worker when a task would wait, up to 100, and each minute retires those that are idle.
func ExamplePolicy() {
	policy := func(p *sim.Pool) error {
		p.Prestart(1)
		p.OnQueued = func() { p.Grow(min(100, p.State().Demand())) }
		p.Every(time.Minute, func() { p.Shrink(1) })
		return nil
	}
	tasks := []trace.Task{{Duration: time.Minute}, {Arrival: time.Second, Duration: time.Second}}
	result, err := sim.Run(context.Background(), tasks, policy, sim.Model{StartDelay: 2 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.PeakWorkers, "workers, and a longest wait of", result.WaitMax)
	// Output: 2 workers, and a longest wait of 2s
}
