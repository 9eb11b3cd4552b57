//go:build unix

package main

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

// A workload is one row of the table.
type workload struct {
	name        string
	size, tasks int
	warmUp      time.Duration                                // of the same load, before it is timed
	run         func(submit func(func()), tasks int) float64 // returns nanoseconds a task
}

var workloads = []workload{
	{"empty, 1 submitter, Max 8", 8, 200_000, 0, empty(1)},
	{"empty, 1 submitter, Max 1000", 1000, 200_000, 0, empty(1)},
	{"empty, 100 submitters, Max 8", 8, 200_000, 0, empty(100)},
	{"empty, 100 submitters, Max 1000", 1000, 200_000, 0, empty(100)},
	{"1 µs of work, Max 8", 8, 50_000, 0, flood(spin(time.Microsecond))},
	{"1 ms of work, Max 8", 8, 100, 0, flood(spin(time.Millisecond))},
	{"1 ms of sleep, Max 1000, cold", 1000, 50_000, 0, flood(sleep)},
	{"1 ms of sleep, Max 1000, warm", 1000, 50_000, time.Second, flood(sleep)},
	{"submit to start, back to back", 8, 20_000, 0, latency(0)},
	{"submit to start, after a pause", 8, 150, 0, latency(time.Millisecond)},
}

// empty times tasks that do nothing at all, not even count themselves, which
// would cost a fifth of what is measured. Every contender starts tasks in
// order, so one more task at the end shows when the others have run.
func empty(submitters int) func(func(func()), int) float64 { return repeat(submitters, func() {}) }

// yielding times tasks that give up the processor once, so that callers must queue even on few cores.
func yielding(submitters int) func(func(func()), int) float64 {
	return repeat(submitters, runtime.Gosched)
}

func repeat(submitters int, task func()) func(func(func()), int) float64 {
	return func(submit func(func()), tasks int) float64 {
		began, ended := time.Now(), make(chan struct{})
		var submitting sync.WaitGroup
		for range submitters {
			submitting.Go(func() {
				for range tasks / submitters {
					submit(task)
				}
			})
		}
		submitting.Wait()
		submit(func() { close(ended) })
		<-ended
		return float64(time.Since(began)) / float64(tasks)
	}
}

// flood submits work as fast as it can, and times it until the last task has ended.
func flood(work func()) func(func(func()), int) float64 {
	return func(submit func(func()), tasks int) float64 {
		var unfinished sync.WaitGroup
		unfinished.Add(tasks)
		task := func() { work(); unfinished.Done() }
		began := time.Now()
		for range tasks {
			submit(task)
		}
		unfinished.Wait()
		return float64(time.Since(began)) / float64(tasks)
	}
}

// latency submits one task at a time, and takes the median time until it starts.
func latency(pause time.Duration) func(func(func()), int) float64 {
	return func(submit func(func()), tasks int) float64 {
		origin, started := time.Now(), make(chan time.Duration, 1)
		task := func() { started <- time.Since(origin) }
		waits := make([]time.Duration, tasks)
		for i := range waits {
			time.Sleep(pause)
			submitted := time.Since(origin)
			submit(task)
			waits[i] = <-started - submitted
		}
		slices.Sort(waits)
		return float64(waits[tasks/2])
	}
}

func sleep() { time.Sleep(time.Millisecond) }

// spin returns a fixed amount of arithmetic that takes about d on an idle core.
func spin(d time.Duration) func() {
	const trial = 100_000
	fastest := time.Hour
	for range 20 {
		began := time.Now()
		churn(trial)
		fastest = min(fastest, time.Since(began))
	}
	steps := int(trial * d / fastest)
	return func() { churn(steps) }
}

func churn(steps int) {
	x := uint64(steps)
	for range steps {
		x = x*x + 1
	}
	runtime.KeepAlive(x&1 == 0) // or the compiler would remove the arithmetic
}
