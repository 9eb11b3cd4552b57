package estimator_test

import (
	"fmt"
	"time"

	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/window"
)

// Six workers are busy for a second, and each completes ten tasks.
func Example() {
	e := estimator.New(estimator.Goal{Min: 1, Max: 100, TargetWait: 10 * time.Millisecond, TargetShare: 0.99, Interval: time.Second})
	e.Update(&window.Sample{
		Length: time.Second, Arrivals: 66, Completions: 60, BusyTime: 6 * time.Second, PeakBusy: 6, PeakDemand: 6,
		State: window.State{Workers: 6, Busy: 6},
	})

	s := e.Suggestion()
	fmt.Println(s.SuggestedNumberOfWorkerThreads)
	fmt.Println(s.Reason)
	// Output:
	// 6
	// following demand: keeping the recent peak; a worker completes 10 a second
}
