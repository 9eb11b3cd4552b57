package window_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tidepool/tidepool/window"
)

const ms = time.Millisecond

// A rig is a pool on a virtual clock, which reports to a sampler.
type rig struct {
	*window.Sampler
	now     time.Duration
	reading window.Reading
	started uint64
}

func newRig() *rig {
	r := new(rig)
	r.Sampler = window.NewSampler(window.Clock{Elapsed: func() time.Duration { return r.now }}, 10*ms)
	return r
}

func (r *rig) arrive(at time.Duration) window.Ticket {
	r.now = at
	r.reading.Arrivals++
	r.reading.Queued++
	ticket := r.Arrive(r.reading.Arrivals)
	r.Load(r.reading.Busy, r.reading.Queued)
	return ticket
}

func (r *rig) start(at time.Duration, arrival window.Ticket) window.Ticket {
	r.now = at
	r.started++
	r.reading.Queued--
	r.reading.Busy++
	r.Load(r.reading.Busy, r.reading.Queued)
	return r.Start(r.started, arrival)
}

func (r *rig) run(at time.Duration) window.Ticket { return r.start(at, r.arrive(at)) }

func (r *rig) finish(at time.Duration, run window.Ticket, outcome window.Outcome) {
	r.now = at
	r.reading.Completions++
	r.reading.Busy--
	r.Finish(run, outcome)
}

func (r *rig) collect(at time.Duration) *window.Sample {
	r.now = at
	var s window.Sample
	r.Collect(time.Time{}.Add(at), r.reading, &s)
	return &s
}

func TestQuantilesOfLengthsAreWithinAFactorOfTwo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lengths := rapid.SliceOfN(rapid.Int64Range(int64(time.Microsecond), int64(time.Hour)), 4, 4).Draw(t, "lengths")
		slices.Sort(lengths)
		r := newRig()
		var running []window.Ticket
		for range lengths {
			running = append(running, r.run(0))
		}
		for i, length := range lengths {
			r.finish(time.Duration(length), running[i], window.Succeeded)
		}
		s := r.collect(time.Hour)
		for i, length := range lengths {
			require.InDelta(t, 0, math.Log2(float64(s.Lengths.Quantile(float64(i+1)/4))/float64(length)), 1.001)
		}
	})
}

func TestASampleDescribesItsInterval(t *testing.T) {
	r := newRig()
	first := r.run(0)
	second := r.arrive(10 * ms)
	r.arrive(20 * ms)
	r.WorkerStarted(15 * ms)
	second = r.start(25*ms, second)
	r.finish(40*ms, first, window.Overloaded)
	r.finish(65*ms, second, window.Failed)

	s := r.collect(100 * ms)
	assert.InEpsilon(t, float64(40*ms), float64(s.Lengths.Quantile(0.5)), 0.5)
	assert.Equal(t, window.Sample{
		Lengths: s.Lengths,
		End:     time.Time{}.Add(100 * ms), Length: 100 * ms,
		Arrivals: 3, Completions: 2, Failures: 2, Overloads: 1, Late: 1,
		BusyTime: 80 * ms, PeakBusy: 2, PeakDemand: 3,
		Found:  window.Moments{Weight: 3, Sum: 1 + 2 + 3, Squares: 1 + 4 + 9},
		Waits:  window.Timings{Count: 2, Total: 15 * ms, Max: 15 * ms}.WithSquares(15e6 * 15e6),
		Tasks:  window.Timings{Count: 2, Total: 80 * ms, Min: 40 * ms, Max: 40 * ms}.WithSquares(2 * 40e6 * 40e6),
		Served: window.Timings{Count: 1, Total: 40 * ms, Min: 40 * ms, Max: 40 * ms}.WithSquares(1.6e15),
		Starts: window.Timings{Count: 1, Total: 15 * ms, Min: 15 * ms, Max: 15 * ms}.WithSquares(15e6 * 15e6),
		State:  window.State{Queued: 1},
	}, *s)
	assert.InDelta(t, 0.8, s.MeanBusy(), 1e-9)
	assert.InDelta(t, 25, s.WorkerThroughput(), 1e-9)
	assert.InDelta(t, 0, s.Tasks.Variation(), 1e-9)
	assert.InDelta(t, 1, s.Waits.Variation(), 1e-9)
}

func TestWorkInFlightCountsAndShowsAStall(t *testing.T) {
	r := newRig()
	stuck := r.run(60 * ms)
	assert.Equal(t, 40*ms, r.collect(100*ms).BusyTime)

	r.arrive(150 * ms)
	s := r.collect(200 * ms)
	assert.Equal(t, 100*ms, s.BusyTime)
	assert.Equal(t, window.State{Busy: 1, Queued: 1}, s.State)
	assert.Zero(t, s.Completions)

	r.finish(230*ms, stuck, window.Succeeded)
	s = r.collect(300 * ms)
	assert.Equal(t, 30*ms, s.BusyTime)
	assert.Equal(t, 170*ms, s.Tasks.Mean())
}

func TestBusyTimeAddsUpToTheWorkDone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRig()
		type running struct {
			ticket window.Ticket
			since  time.Duration
		}
		var tasks []running
		var sampled, worked time.Duration
		later := func() time.Duration { return r.now + time.Duration(rapid.IntRange(0, 500).Draw(t, "ms"))*ms }
		t.Repeat(map[string]func(*rapid.T){
			"start": func(*rapid.T) { at := later(); tasks = append(tasks, running{r.run(at), at}) },
			"tick":  func(*rapid.T) { sampled += r.collect(later()).BusyTime },
			"finish": func(t *rapid.T) {
				if len(tasks) == 0 {
					t.Skip("nothing is running")
				}
				i := rapid.IntRange(0, len(tasks)-1).Draw(t, "task")
				r.finish(later(), tasks[i].ticket, window.Succeeded)
				worked += r.now - tasks[i].since
				tasks = slices.Delete(tasks, i, i+1)
			},
		})
		sampled += r.collect(later()).BusyTime
		for _, task := range tasks {
			worked += r.now - task.since
		}
		require.Equal(t, worked, sampled)
	})
}

func TestThinnedTimingStaysFairAndKeepsLongTasks(t *testing.T) {
	const tasks, gap = 200_000, 500 * time.Nanosecond
	type event struct {
		at   time.Duration
		task int
	}
	random := rand.New(rand.NewPCG(1, 2))
	var events []event
	var worked time.Duration
	for i := range tasks {
		// Lengths repeat every other task, which timing every 2^k-th would misjudge.
		length := time.Duration((1 + random.ExpFloat64()) * float64(1+4*(i%2)) * float64(gap))
		at := 100*ms + time.Duration(i)*gap
		events = append(events, event{at, i}, event{at + length, i})
		worked += length
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })

	var clockReads int
	r := new(rig)
	r.Sampler = window.NewSampler(window.Clock{Elapsed: func() time.Duration { clockReads++; return r.now }}, 10*ms)
	r.run(0) // never ends
	r.collect(100 * ms)
	tickets := map[int]window.Ticket{}
	for _, e := range events {
		if ticket, running := tickets[e.task]; running {
			r.finish(e.at, ticket, window.Succeeded)
			delete(tickets, e.task)
		} else {
			tickets[e.task] = r.run(e.at)
		}
	}
	s := r.collect(201 * ms)
	assert.EqualValues(t, tasks, s.Completions)
	assert.InEpsilon(t, worked+s.Length, s.BusyTime, 0.1)
	assert.InEpsilon(t, tasks, s.Waits.Count, 0.05)
	assert.Less(t, clockReads, 3*tasks/20, "under one call in twenty reads the clock")
}

func TestAFailureJustAfterTheReadingIsNotLaterASuccess(t *testing.T) {
	r := newRig()
	r.Finish(r.run(0), window.Overloaded)
	assert.Zero(t, r.collect(100*ms).Failures)

	r.reading.Completions, r.reading.Busy = 1, 0
	s := r.collect(200 * ms)
	assert.Equal(t, []int64{1, 1, 1}, []int64{s.Completions, s.Failures, s.Overloads})
}

func TestImpossibleReadingsAreLeftOut(t *testing.T) {
	r := newRig()
	r.reading = window.Reading{Arrivals: 100, Completions: 90, State: window.State{Workers: 8, Busy: 6, Queued: 4}}
	r.collect(100 * ms)

	r.reading = window.Reading{Arrivals: 3, Completions: math.MaxUint64, State: window.State{Workers: 8, Busy: math.MaxInt, Queued: -1}}
	r.Load(6, math.MaxInt-6)
	s := r.collect(200 * ms)
	assert.Zero(t, s.Arrivals)
	assert.Zero(t, s.Completions)
	assert.Equal(t, window.State{Workers: 8, Busy: 6, Queued: 4}, s.State)
	assert.Equal(t, 10, s.PeakDemand)

	backwards := r.collect(150 * ms)
	assert.Zero(t, backwards.Length)
	assert.Zero(t, backwards.MeanBusy())
}

func TestDistrustKeepsASuspensionOutOfLaterSamples(t *testing.T) {
	r := newRig()
	run := r.run(0)
	r.collect(time.Hour)
	r.Distrust()

	r.finish(time.Hour+5*ms, run, window.Succeeded)
	r.WorkerStarted(time.Hour)
	s := r.collect(time.Hour + 100*ms)
	assert.Equal(t, 5*ms, s.Tasks.Max)
	assert.Zero(t, s.Starts.Count)
}

func TestNoFailureIsLostAmongManyGoroutines(t *testing.T) {
	const goroutines, each = 8, 2000
	s := window.NewSampler(window.RealTime(), ms)
	var n, ended atomic.Uint64
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			for range each {
				task := n.Add(1)
				s.Load(1, 0)
				s.Finish(s.Start(task, s.Arrive(task)), window.Failed)
				ended.Add(1)
			}
		})
	}
	var sample, total window.Sample
	for range 100 {
		s.Collect(time.Now(), window.Reading{Completions: ended.Load()}, &sample)
		total.Add(&sample)
	}
	wg.Wait()
	s.Collect(time.Now(), window.Reading{Completions: ended.Load()}, &sample)
	total.Add(&sample)
	assert.EqualValues(t, goroutines*each, total.Failures)
}

func BenchmarkSampler(b *testing.B) {
	s := window.NewSampler(window.RealTime(), ms)
	b.ReportAllocs()
	for n := uint64(0); b.Loop(); n++ {
		s.Load(1, 0)
		s.Finish(s.Start(n, s.Arrive(n)), window.Succeeded)
	}
}

func TestArrivingAndStartingAtOnceIsTheSameAsInTurn(t *testing.T) {
	sample := func(start func(r *rig, n uint64) window.Ticket) (s window.Sample) {
		const tasks = 5000 // close enough together for most to go untimed
		r := newRig()
		for n := range uint64(tasks) {
			ticket := start(r, n)
			r.now += time.Microsecond
			r.Finish(ticket, window.Succeeded)
		}
		r.Collect(time.Time{}.Add(r.now), window.Reading{Arrivals: tasks, Completions: tasks}, &s)
		return s
	}
	assert.Equal(t,
		sample(func(r *rig, n uint64) window.Ticket { return r.Start(n, r.Arrive(n)) }),
		sample(func(r *rig, n uint64) window.Ticket { return r.ArriveAndStart(n) }))
}

func TestNoRestBeginsOnceATaskHasArrived(t *testing.T) {
	r := newRig()
	r.arrive(ms)
	assert.False(t, r.Rest(100*ms, make(chan struct{}, 1)))
}
