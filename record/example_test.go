package record_test

import (
	"log"
	"os"
	"time"

	"github.com/tidepool/tidepool/record"
)

func ExampleCreate() {
	rec, err := record.Create("trace.csv.gz", record.WithMaxSize(100<<20))
	if err != nil {
		log.Fatal(err)
	}
	// Pass rec to pool.WithRecorder or wrap.WithRecorder, and close that first.
	if err := rec.Close(); err != nil {
		log.Fatal(err)
	}
}

func Example() {
	rec := record.New(os.Stdout)
	rec.Add(record.Task{
		Arrival:     time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
		Wait:        time.Millisecond,
		Duration:    250 * time.Millisecond,
		Concurrency: 3,
	})
	if err := rec.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// arrival,duration,wait,outcome,concurrency
	// 1767225600,0.25,0.001,ok,3
}
