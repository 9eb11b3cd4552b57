package record_test

import (
	"log"

	"github.com/tidepool/tidepool/record"
)

func Example() {
	rec, err := record.Create("trace.csv.gz", record.WithMaxSize(100<<20))
	if err != nil {
		log.Fatal(err)
	}
	// Pass rec to pool.WithRecorder or wrap.WithRecorder, and close that first.
	if err := rec.Close(); err != nil {
		log.Fatal(err)
	}
}
