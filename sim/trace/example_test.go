package trace_test

import (
	"context"
	"fmt"
	"log"
	"regexp"
	"time"

	"github.com/tidepool/tidepool/sim/trace"
)

func Example() {
	opts := trace.Options{Match: regexp.MustCompile("GET /items")}
	t, err := trace.Load(context.Background(), opts, "testdata/formats/envoy.log")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t.Tasks)
	// Output: [{0s 250ms} {2.75s 125ms}]
}

func ExampleGenerate() {
	load := []trace.Segment{{Length: time.Minute, Rate: 10}, {Length: time.Minute, Rate: 100}, {Length: time.Minute, Rate: 10}}
	tasks, err := trace.Generate(load, trace.Exponential(500*time.Millisecond), 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(tasks), "tasks")
	// Output: 7230 tasks
}
