package trace_test

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"testing"
	"time"

	"github.com/tidepool/tidepool/sim/trace"
)

// Property tests draw the same cases on every run, unless -rapid.seed asks for others.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

const ms = time.Millisecond

// read loads text from a file, whose name ends in "input".
func read(text string, opts trace.Options) (*trace.Trace, error) {
	file, err := os.CreateTemp("", "*input")
	if err != nil {
		return nil, err
	}
	_, err = file.WriteString(text)
	got, loadErr := trace.Load(context.Background(), opts, file.Name())
	return got, errors.Join(err, loadErr, file.Close(), os.Remove(file.Name()))
}

// tasks takes pairs of arrival and duration, in milliseconds.
func tasks(pairs ...time.Duration) (list []trace.Task) {
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, trace.Task{Arrival: pairs[i] * ms, Duration: pairs[i+1] * ms})
	}
	return list
}

// count returns how many tasks arrive in [from, to).
func count(list []trace.Task, from, to time.Duration) (n int) {
	for _, task := range list {
		if from <= task.Arrival && task.Arrival < to {
			n++
		}
	}
	return n
}

func skippedRows(t *trace.Trace) (n int) {
	for _, s := range t.Source.Skips {
		n += s.Rows
	}
	return n
}

var oneSecond = trace.Options{Service: trace.Constant(time.Second)}
