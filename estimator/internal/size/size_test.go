package size

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidepool/tidepool/window"
)

// second returns a step of one second, which is also the delay and the task length.
func second(sample window.Sample) *step {
	sample.Length = time.Second
	s := &step{Sample: &sample, seconds: 1, delay: 1, lead: 1, taskLength: 1}
	s.load, s.demand = float64(s.Arrivals), float64(s.Demand())
	return s
}

// The figures are those that docs/internals.md works by hand.
func TestTheManualsDecision(t *testing.T) {
	f := forecaster{loads: [spans]float64{30, 29, 27, 26, 24}, weights: [spans]float64{0.3, 0.2, 0.4, 1, 1}}
	var o prediction
	f.predict(&step{demand: 35}, &o)
	assert.InDelta(t, 29.5, o.forecast, 1e-9)

	spread := spreadOf(o.forecast, 5.2, 0.1)
	assert.InDelta(t, 2.52, spread, 0.005)

	b := budget{allowed: 480, missed: 360, spreadSeconds: 8000, worstRun: 29, bias: -0.5}
	b.spend(second(window.Sample{}), 0.01, 0, false)
	price := b.price(0)
	assert.InDelta(t, 6.0, price, 0.05)

	target := worthKeeping(30.6, spread, price*15)
	assert.InDelta(t, 39.1, target, 0.05)

	for before, after := range map[float64]float64{41: 41, 35: 37, 50: 44} {
		h := steadySize{level: before, workers: before}
		for range 3 {
			h.follow(second(window.Sample{}), target, spread, o.forecast, false)
		}
		assert.InDelta(t, after, h.workers, 0, "from %v", before)
	}
}

func TestAGenerousWaitNarrowsTheSpreadByUpToHalf(t *testing.T) {
	assert.InDelta(t, 5.5, spreadOf(99.5, 10, 0), 1e-9)
	assert.InDelta(t, 4.4, spreadOf(99.5, 10, 0.1), 1e-9)
	assert.InDelta(t, 2.75, spreadOf(99.5, 10, 100), 1e-9)
}

// spent returns a budget after steps of 100 tasks, of which the goal lets one miss, and late(step) do.
func spent(steps int, late func(step int) int64) *budget {
	b := new(budget)
	for i := range steps {
		b.spend(second(window.Sample{Arrivals: 100, Late: late(i)}), 0.01, 0, false)
	}
	return b
}

func TestCautionSteersTheMissesToJustUnderTheGoal(t *testing.T) {
	for _, modelError := range []float64{0.3, 1, 5} { // misses at no caution, as a multiple of those allowed
		var b budget
		var missed float64
		for range 5000 {
			before := missed
			missed += modelError * math.Exp(-b.caution())
			b.spend(second(window.Sample{Arrivals: 100, Late: int64(missed) - int64(before)}), 0.01, 0, false)
		}
		assert.InDelta(t, 0.9, missed/5000, 0.03, "an error of %v", modelError)
	}
}

func TestARunOfMissesRaisesTheReserve(t *testing.T) {
	even := spent(1000, func(i int) int64 { return int64(min(1, i%4)) })
	inRuns := spent(1000, func(i int) int64 { return int64(150 * (i % 200 / 199)) }) // as many in all
	assert.Negative(t, even.caution())
	assert.InDelta(t, 149, inRuns.worstRun, 1)
	assert.Greater(t, inRuns.caution(), 1.0)
}

func TestADebtRaisesThePriceOnlyWhileTasksMiss(t *testing.T) {
	overloaded := func(i int) int64 { return int64(50 * min(1, 100/(i+1))) }
	assert.InDelta(t, maxCaution, spent(100, overloaded).caution(), 0)
	assert.LessOrEqual(t, spent(300, overloaded).caution(), float64(mostBias))
}

func TestSavingsDoNotPileUp(t *testing.T) {
	b := spent(5000, func(int) int64 { return 0 })
	assert.InDelta(t, 0.3, (b.allowed-b.missed)/b.whole(), 0.001)
}

func TestARunThatCannotBePaidForIsADanger(t *testing.T) {
	assert.True(t, (&budget{allowed: 900, missed: 600, worstRun: 400}).inDanger())
	assert.False(t, (&budget{allowed: 900, missed: 400, worstRun: 400}).inDanger())
	assert.False(t, (&budget{allowed: 900, missed: 850, worstRun: 100}).inDanger(), "a small run")
	assert.True(t, (&budget{allowed: 900, missed: 950, worstRun: 100}).inDanger(), "a small run, in debt")
}

func TestTheForecastLearnsWhetherThePresentLasts(t *testing.T) {
	weightAfter := func(demand func(step int) int) float64 {
		f, due := newForecaster(), prediction{deviation: 100}
		for i := range 2000 {
			s := second(window.Sample{Arrivals: 50, State: window.State{Busy: demand(i)}})
			f.observe(s)
			f.learn(s, &due)
			f.predict(s, &due)
		}
		return f.weights[0]
	}
	assert.InDelta(t, 0, weightAfter(func(i int) int { return 40 + i%2*20 }), 0.01)
	assert.InDelta(t, 0.95, weightAfter(func(i int) int { return 40 + i/50%2*20 }), 0.1)
}

func TestAfterABreakTheForecastForgetsThePast(t *testing.T) {
	f, due := newForecaster(), prediction{deviation: 3}
	for i := range 1005 {
		load := 10 + i/1000*90
		s := second(window.Sample{Arrivals: int64(load), State: window.State{Busy: load}})
		f.observe(s)
		f.learn(s, &due)
		f.predict(s, &due)
	}
	assert.InDelta(t, 100, f.loads[spans-1], 5)
}

// found teaches h that arrivals found the given demand, after a forecast, and returns the next prediction.
func found(h *history, forecast, demand float64, arrivals int64) prediction {
	s, due := second(window.Sample{Arrivals: arrivals}), prediction{forecast: forecast}
	s.Found.Add(demand, float64(arrivals))
	h.predict(s, &due)
	h.learn(s, &due)
	h.predict(s, &due)
	return due
}

func TestTheHistoryKeepsEachLevelApart(t *testing.T) {
	h := newHistory()
	var low, high prediction
	for i := range 1000 {
		low, high = found(&h, 4, float64(5+i%2*10), 4), found(&h, 100, float64(99+i%2*4), 100)
	}
	assert.InDelta(t, 10, low.expected, 0.2)
	assert.InDelta(t, 5, low.deviation, 0.2)
	assert.InDelta(t, 4, low.arrivalRate, 0.1)
	assert.InDelta(t, 101, high.expected, 0.2)
	assert.InDelta(t, 2, high.deviation, 0.2)
}

func TestOneDumpOfTasksLeavesLittleTrace(t *testing.T) {
	h := newHistory()
	for i := range 1000 {
		found(&h, 4, float64(3+i%2*4), 4)
	}
	after := found(&h, 4, 10_000, 20_000)
	assert.Less(t, after.expected, 6.5)
	assert.Less(t, after.arrivalRate, 5.0)
}

func TestBurstsAreRememberedThroughAnyPause(t *testing.T) {
	h := newHistory()
	var o prediction
	for i := range 30_001 {
		if o = found(&h, 0, 0, 0); i%3000 == 2999 {
			found(&h, 0, 20, 40)
		}
	}
	assert.Greater(t, o.expected, 12.0)
}

func TestTheLoadHasGoneAfterTwiceTheLongestSilence(t *testing.T) {
	var q silence
	quietFor := func(most int) (seconds int) {
		for seconds < most && !q.update(second(window.Sample{})) {
			seconds++
		}
		q.update(second(window.Sample{Arrivals: 1}))
		return seconds
	}
	assert.Equal(t, 20, quietFor(20))
	assert.Equal(t, 70, quietFor(1000))
}

func TestAQueueGetsWorkersOnlyIfItWillLast(t *testing.T) {
	var q queue
	short := second(window.Sample{Arrivals: 100, Completions: 100, State: window.State{Busy: 10, Queued: 5}})
	short.delay, short.lead, short.taskLength, short.load = 4, 4, 0.1, 10
	for range 100 {
		q.update(short)
	}
	assert.InDelta(t, 40, q.absorbed, 0.01)
	assert.Zero(t, q.workers)

	q = queue{}
	growing := second(window.Sample{Arrivals: 100, State: window.State{Busy: 30, Queued: 30}})
	growing.delay, growing.load = 3, 50
	q.update(growing)
	assert.Zero(t, q.workers, "it may be one batch")
	q.update(growing)
	assert.InDelta(t, 70, q.workers, 0, "a load of at least 40 adds 10 in the second that is left")
}

func TestLongTasksAreNotTakenForLongerThanTheyHaveRun(t *testing.T) {
	p := newTiming()
	for range 10 {
		p.update(&window.Sample{Length: time.Minute, BusyTime: 50 * time.Minute})
	}
	assert.InDelta(t, 600, p.taskLength(), 0)
}

func TestWorkersThatStartInTimeNeedNoSchedule(t *testing.T) {
	for delay, needed := range map[time.Duration]bool{time.Millisecond: false, time.Minute: true} {
		p := New(Goal{TargetWait: time.Second, TargetShare: 0.99, Interval: time.Second})
		p.Update(&window.Sample{Length: time.Second, Arrivals: 1, Starts: window.Timings{Count: 1, Total: delay}})
		assert.Equal(t, needed, p.surges.learner != nil)
	}
}
