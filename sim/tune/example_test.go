package tune_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
	"github.com/tidepool/tidepool/sim/tune"
)

func Example() {
	load := []trace.Segment{{Length: 4 * time.Minute, Rate: 10}, {Length: 4 * time.Minute, Rate: 20}, {Length: 4 * time.Minute, Rate: 10}}
	tasks, err := trace.Generate(load, trace.Lognormal(time.Second, 0.5), 1)
	if err != nil {
		log.Fatal(err)
	}
	result, err := tune.Tune(context.Background(), &trace.Trace{Tasks: tasks}, tune.Options{
		Config:  controller.Config{Min: 1, TargetWait: 500 * time.Millisecond, Interval: time.Second},
		Model:   sim.Model{StartDelay: 500 * time.Millisecond},
		Current: &baseline.Fixed{Size: 64},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Verdict, result.Adaptive.Best.WithinTarget >= 0.99)
	// Output: use_tidepool true
}
