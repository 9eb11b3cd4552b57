package baseline_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
)

func Example() {
	load := []trace.Segment{{Length: 20 * time.Minute, Rate: 2}, {Length: 20 * time.Minute, Rate: 8}, {Length: 20 * time.Minute, Rate: 2}}
	tasks, err := trace.Generate(load, trace.Exponential(2*time.Second), 1)
	if err != nil {
		log.Fatal(err)
	}
	problem := baseline.Problem{
		Tasks:  tasks,
		Model:  sim.Model{StartDelay: time.Second},
		Config: controller.Config{Min: 1, Max: 100, TargetWait: 500 * time.Millisecond},
	}
	trials, err := problem.Tune(context.Background(), &baseline.Fixed{}, &baseline.KeepAlive{})
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range trials {
		fmt.Printf("%s %+v wastes %.2f\n", t.Rival.Name(), t.Rival, t.Result.Waste())
	}
	// Output:
	// fixed &{Size:23} wastes 1.87
	// keep-alive &{KeepAlive:13s} wastes 0.68
}
