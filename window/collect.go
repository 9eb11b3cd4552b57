package window

import (
	"time"

	"github.com/tidepool/tidepool/internal/waits"
)

// Collect ends the current interval at now, given the pool's reading at that
// time, and writes it to sample. Readings that cannot be true are left out.
func (s *Sampler) Collect(now time.Time, r Reading, sample *Sample) {
	s.mu.Lock()
	defer s.mu.Unlock()
	end := max(s.began, now.Sub(s.clock.Origin))
	r.State = r.orElse(s.previous.State)

	*sample = s.sample
	sample.End, sample.Length, sample.State = now, end-s.began, r.State
	sample.Arrivals = increase(s.previous.Arrivals, r.Arrivals)
	sample.Completions = increase(s.previous.Completions, r.Completions)
	sample.Rejections = increase(s.previous.Rejections, r.Rejections)
	sample.PeakBusy = s.peakBusy.restart(r.Busy)
	sample.PeakDemand = s.peakDemand.restart(r.Demand())
	sample.BusyTime = s.busy.total(sample)
	if sample.PeakBusy > 0 && sample.MeanBusy() > float64(sample.PeakBusy) {
		sample.BusyTime = sample.Length * time.Duration(sample.PeakBusy)
	}

	s.interval.Add(1)
	s.began, s.previous, s.demand = end, r, int64(r.Demand())
	s.sample, s.busy = Sample{}, busyMeter{carried: r.Busy}
	s.collectedWaits = s.waits
	deferFailures(sample, &s.sample)
	s.arrivals.resetLocked(end)
	s.starts.resetLocked(end)
}

// Waits returns the waits of all samples so far.
func (s *Sampler) Waits() waits.Histogram {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.collectedWaits
}

// deferFailures moves failures that outnumber the completions to the next
// sample. Those tasks ended after the reading, which will count them then.
func deferFailures(sample, next *Sample) {
	next.Failures = max(0, sample.Failures-sample.Completions)
	sample.Failures -= next.Failures
	next.Overloads = max(0, sample.Overloads-sample.Failures)
	sample.Overloads -= next.Overloads
	next.Timeouts = max(0, sample.Overloads+sample.Timeouts-sample.Failures)
	sample.Timeouts -= next.Timeouts
}

// Distrust keeps all time before the current interval out of later samples.
// After a process was suspended, the tasks that slept with it would otherwise
// look very slow.
func (s *Sampler) Distrust() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trusted = s.began
}
