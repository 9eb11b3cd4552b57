package controller

import (
	"encoding/json"
	"time"

	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/internal/waits"
	"github.com/tidepool/tidepool/window"
)

// Stats is a snapshot of a pool.
type Stats struct {
	Name string `json:"name,omitempty"`

	// The pool at this instant.
	Workers  int  `json:"workers"` // ready, whether idle or busy
	Starting int  `json:"starting"`
	Busy     int  `json:"busy"`
	Queued   int  `json:"queued"` // blocked submitters included
	Paused   bool `json:"paused"`

	// TargetShare is that of the Config in force.
	TargetShare float64 `json:"target_share"`

	// The decision in force.
	Min       int              `json:"min"`
	Max       int              `json:"max"`
	Suggested int              `json:"suggested"` // workers to keep warm
	Limit     int              `json:"limit"`     // the most tasks at once; while only observing, what it would be
	Wanted    int              `json:"wanted"`    // workers the load could use if there were no bounds
	Reason    estimator.Reason `json:"-"`
	Schedule  string           `json:"schedule,omitempty"` // the recurring load that was found, in words, a line for each

	// Over the last ten intervals.
	ArrivalRate      float64       `json:"arrival_rate"`      // tasks a second
	Throughput       float64       `json:"throughput"`        // completions a second
	WorkerThroughput float64       `json:"worker_throughput"` // completions a busy second
	MeanWait         time.Duration `json:"-"`
	Stalled          bool          `json:"stalled"` // tasks waited and none ended, in the last interval

	// Since the pool was made.
	Submitted  uint64 `json:"submitted"` // rejected tasks included
	Completed  uint64 `json:"completed"` // failed tasks included
	Failed     uint64 `json:"failed"`    // overloads and timeouts included
	Overloaded uint64 `json:"overloaded"`
	Rejected   uint64 `json:"rejected"` // refused, or given up on, before they started
	Lent       uint64 `json:"lent"`     // tasks run for other pools
	Borrowed   uint64 `json:"borrowed"` // tasks that other pools ran

	// FailedStarts counts the attempts to start a worker, or to open a connection, that failed.
	FailedStarts uint64 `json:"failed_starts"`

	// The same, up to the last tick. Above 100,000 tasks a second, Late, Waits and the
	// times are estimates. The times are seconds because a time.Duration would overflow.
	Late         uint64  `json:"late"`      // tasks that started after the target wait
	TimedOut     uint64  `json:"timed_out"` // failed tasks that ran out of time, or ended after their caller's deadline
	WorkerStarts uint64  `json:"worker_starts"`
	BusySeconds  float64 `json:"busy_seconds"`
	WaitSeconds  float64 `json:"wait_seconds"`

	// Waits counts the started tasks by how long they waited. Waits.Quantile(0.99) estimates the 99th percentile.
	Waits waits.Histogram `json:"-"`
}

// MarshalJSON gives the reason as text, and times in seconds.
func (s Stats) MarshalJSON() ([]byte, error) {
	type fields Stats // without this method
	return json.Marshal(struct {
		fields
		MeanWait float64 `json:"mean_wait_seconds"`
		Reason   string  `json:"reason"`
	}{fields(s), s.MeanWait.Seconds(), s.Reason.String()})
}

func (s *Stats) add(sample *window.Sample) {
	s.Late += uint64(sample.Late)
	s.TimedOut += uint64(sample.Timeouts)
	s.WorkerStarts += uint64(sample.Starts.Count)
	s.BusySeconds += sample.BusyTime.Seconds()
	s.WaitSeconds += sample.Waits.Total.Seconds()
}

// Stats returns a snapshot of the target and of the decision in force. It leaves
// the counts of failures and loans for the target to fill in.
func (c *Controller) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.totals
	s.Name, s.Min, s.Max, s.Paused = c.cfg.Name, c.cfg.Min, c.cfg.Max, c.suspension.paused
	s.TargetShare, s.Waits = c.cfg.TargetShare, c.sampler.Waits()

	now := c.target.Read()
	s.Workers, s.Starting, s.Busy, s.Queued = now.Workers, now.Starting, now.Busy, now.Queued
	s.Submitted, s.Completed, s.Rejected = now.Arrivals, now.Completions, now.Rejections

	suggestion := c.estimator.Suggestion()
	s.Suggested, s.Limit = suggestion.SuggestedNumberOfWorkerThreads, suggestion.Ceiling
	s.Wanted, s.Reason = suggestion.Wanted, suggestion.Reason
	s.Schedule = c.estimator.Schedule()
	if now.Limit > 0 && !c.cfg.ObserveOnly {
		s.Limit = now.Limit // the target may not be able to carry the ceiling
	}

	recent := c.window.Last(windowSamples)
	s.ArrivalRate, s.Throughput, s.WorkerThroughput = recent.ArrivalRate(), recent.Throughput(), recent.WorkerThroughput()
	s.MeanWait = recent.Waits.Mean()
	s.Stalled = c.sample.Completions == 0 && c.sample.Busy > 0 && c.sample.Queued > 0
	return s
}
