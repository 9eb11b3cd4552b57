package window

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidepool/tidepool/internal/waits"
)

// A Clock is real or virtual time. It counts from an origin because a duration
// is cheaper to read, store and subtract than a [time.Time].
type Clock struct {
	Origin  time.Time
	Elapsed func() time.Duration
}

// RealTime returns a clock that starts now.
func RealTime() Clock {
	origin := time.Now()
	return Clock{Origin: origin, Elapsed: func() time.Duration { return time.Since(origin) }}
}

// An Outcome is how a task ended.
type Outcome uint8

// The outcomes of a task.
const (
	Succeeded  Outcome = iota
	Failed             // for a reason of its own, such as bad input
	Overloaded         // because the downstream had too much to do
	TimedOut           // it ran out of time, or its caller had stopped waiting for it
)

// A Ticket travels with a task from one call of the [Sampler] to the next.
type Ticket struct {
	at       time.Duration
	weight   uint32 // how many tasks this one stands for; 0 if it is not timed
	interval uint32 // in which it started
}

// Earlier returns the ticket of a task that arrived d before t's.
func (t Ticket) Earlier(d time.Duration) Ticket {
	t.at -= d
	return t
}

// A Sampler records tasks as they arrive, start and finish. It is safe for
// concurrent use, never allocates, and may be called with the pool's lock held.
//
// Up to 100,000 tasks a second it times every one. Above that it times a fair
// few and weights them, and the others cost an atomic load a call.
type Sampler struct {
	// Read by every task and written rarely.
	interval             atomic.Uint32
	peakBusy, peakDemand highest
	arrivals, starts     stride
	clock                Clock

	mu         sync.Mutex
	targetWait time.Duration
	began      time.Duration // of the current interval
	trusted    time.Duration // no duration is measured from before this
	sample     Sample        // the current interval, so far
	busy       busyMeter
	demand     int64 // as the timed events have it since the last reading
	previous   Reading
	rest       rest

	waits, collectedWaits waits.Histogram // since the sampler was made
}

// NewSampler returns a sampler whose first interval begins at the clock's origin.
func NewSampler(clock Clock, targetWait time.Duration) *Sampler {
	return &Sampler{clock: clock, targetWait: targetWait}
}

// SetTargetWait changes the wait beyond which a task counts as late.
func (s *Sampler) SetTargetWait(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.targetWait = d
}

// Load notes how many tasks are running and waiting. Call it when either may have risen.
func (s *Sampler) Load(busy, queued int) {
	s.peakBusy.raise(busy)
	s.peakDemand.raise(busy + queued)
}

// Arrive notes that a task was offered, and returns its ticket for [Sampler.Start].
// The number n is any count that goes up by one a task.
func (s *Sampler) Arrive(n uint64) Ticket {
	if !s.arrivals.picks(n) {
		return Ticket{}
	}
	return s.timeArrival()
}

func (s *Sampler) timeArrival() Ticket {
	now := s.clock.Elapsed()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.arriveLocked(now)
}

func (s *Sampler) arriveLocked(now time.Duration) Ticket {
	if s.rest.wake != nil {
		s.wakeLocked(now)
	}
	weight := s.arrivals.takeLocked(now)
	// Thinning and rejections make the running count drift, so the true peak bounds it.
	s.demand = min(max(0, s.demand)+int64(weight), s.peakDemand.Load()+1)
	s.sample.Found.Add(float64(s.demand), float64(weight))
	return Ticket{at: now, weight: weight}
}

// Start notes that a task began to run, and returns its ticket for
// [Sampler.Finish]. The number n is as for [Sampler.Arrive].
func (s *Sampler) Start(n uint64, arrival Ticket) Ticket {
	timed := s.starts.picks(n)
	if !timed && arrival.weight == 0 {
		return Ticket{interval: s.interval.Load()}
	}
	return s.timeStart(arrival, timed)
}

func (s *Sampler) timeStart(arrival Ticket, timed bool) Ticket {
	now := s.clock.Elapsed()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.startLocked(now, arrival, timed)
}

// ArriveAndStart is [Sampler.Arrive] and [Sampler.Start] at the cost of one,
// for a task that found a worker idle. Its wait counts as zero.
func (s *Sampler) ArriveAndStart(n uint64) Ticket {
	if !s.arrivals.picks(n) {
		return s.Start(n, Ticket{})
	}
	now := s.clock.Elapsed()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.startLocked(now, s.arriveLocked(now), s.starts.picks(n))
}

func (s *Sampler) startLocked(now time.Duration, arrival Ticket, timed bool) Ticket {
	now = max(now, s.began)
	if arrival.weight > 0 {
		wait := s.sinceLocked(arrival.at, now)
		s.sample.Waits.add(wait, arrival.weight)
		s.waits.Observe(wait, arrival.weight)
		if wait > s.targetWait {
			s.sample.Late += int64(arrival.weight)
		}
	}
	run := Ticket{at: now, interval: s.interval.Load()}
	if timed {
		run.weight = s.starts.takeLocked(now)
		s.busy.start(now - s.began)
	}
	return run
}

// Finish notes that a task ended.
func (s *Sampler) Finish(run Ticket, outcome Outcome) {
	if run.weight > 0 || outcome != Succeeded || run.interval != s.interval.Load() {
		s.timeFinish(run, outcome)
	}
}

func (s *Sampler) timeFinish(run Ticket, outcome Outcome) {
	now := s.clock.Elapsed()
	s.mu.Lock()
	defer s.mu.Unlock()
	if outcome != Succeeded {
		s.sample.Failures++
	}
	switch outcome {
	case Overloaded:
		s.sample.Overloads++
	case TimedOut:
		s.sample.Timeouts++
	}
	ran := s.sinceLocked(run.at, now)
	if run.weight > 0 {
		s.sample.Tasks.add(ran, run.weight)
		s.sample.Lengths.add(ran, run.weight)
		if outcome == Succeeded || outcome == Failed {
			s.sample.Served.add(ran, run.weight)
		}
		if outcome == Succeeded {
			s.sample.Successes.add(ran, run.weight)
		}
	}
	switch {
	case run.interval != s.interval.Load():
		s.busy.finishCarried(max(0, now-s.began))
		s.demand--
	case run.weight > 0:
		s.busy.finish(run.at-s.began, ran, run.weight)
		s.demand -= int64(run.weight)
	}
}

// WorkerStarted notes that a worker became ready, this long after it was asked for.
func (s *Sampler) WorkerStarted(took time.Duration) {
	now := s.clock.Elapsed()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trusted == 0 || now-took >= s.trusted {
		s.sample.Starts.add(max(0, took), 1)
	}
}

func (s *Sampler) sinceLocked(then, now time.Duration) time.Duration {
	if s.trusted > 0 { // otherwise a task may well have arrived before the clock's origin
		then = max(then, s.trusted)
	}
	return max(0, now-then)
}

// A highest is the greatest value seen in an interval.
type highest struct{ atomic.Int64 }

func (p *highest) raise(n int) {
	for seen := p.Load(); int64(n) > seen && !p.CompareAndSwap(seen, int64(n)); {
		seen = p.Load()
	}
}

// restart returns the peak, and begins the next interval at current.
func (p *highest) restart(current int) int {
	seen := p.Load()
	if seen != int64(current) {
		seen = p.Swap(int64(current))
	}
	return max(current, plausible(int(seen), current))
}
