package scaling

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const tick = 15 * time.Second

var (
	origin  = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)
	missing = math.NaN()
)

func settings() Settings {
	return Settings{Min: 1, Max: 100, Slots: 4, TargetWait: time.Second, Interval: tick, StartDelay: time.Minute}
}

// A workload does at once what its loop decides.
type workload struct {
	*Loop
	now      time.Time
	replicas int
}

func newWorkload(t *testing.T, s Settings, replicas int) *workload {
	t.Helper()
	loop, err := New(s)
	require.NoError(t, err)
	return &workload{Loop: loop, now: origin, replicas: replicas}
}

// run steps for a while with so many tasks of one tick running, and lets change alter each observation.
func (w *workload) run(length time.Duration, running float64, change func(*Observation)) (d Decision) {
	for range length / tick {
		w.now = w.now.Add(tick)
		o := Observation{Totals: Totals{Time: w.now, Running: running, Completed: running, Scraped: w.now}, Replicas: w.replicas, Ready: w.replicas}
		if change != nil {
			change(&o)
		}
		d = w.Step(o)
		w.replicas = d.Replicas
	}
	return d
}

func TestReplicasFollowTheLoadWhateverTheSlots(t *testing.T) {
	for _, slots := range []int{1, 4, 32} {
		s := settings()
		s.Slots, s.Max = slots, 1000
		w := newWorkload(t, s, 1)
		assert.InDelta(t, 250, slots*w.run(time.Hour, 200, nil).Replicas, 50, "%d slots", slots)
		assert.InDelta(t, Replicas(14, slots), w.run(time.Hour, 10, nil).Replicas, 4/float64(slots), "%d slots", slots)
	}
}

func TestDoubtfulMetricsNeverScaleDown(t *testing.T) {
	for name, c := range map[string]struct {
		hold   Hold
		change func(*Observation)
	}{
		"no running":         {Missing, func(o *Observation) { o.Running = missing }},
		"no waiting":         {Missing, func(o *Observation) { o.Waiting = missing }},
		"no completed":       {Missing, func(o *Observation) { o.Completed = missing }},
		"negative":           {Missing, func(o *Observation) { o.Waiting = -1 }},
		"infinite":           {Missing, func(o *Observation) { o.Running = math.Inf(1) }},
		"late":               {Stale, func(o *Observation) { o.Scraped = o.Time.Add(-3 * time.Minute) }},
		"a pod is left out":  {Partial, func(o *Observation) { o.Silent = 1 }},
		"all pods left out":  {Partial, func(o *Observation) { o.Silent = o.Ready }},
		"no pod is ready":    {Missing, func(o *Observation) { o.Ready, o.Running = 0, missing }},
		"no scrape any more": {Stale, func(o *Observation) { o.Scraped = origin.Add(time.Hour) }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkload(t, settings(), 1)
			before := w.run(time.Hour, 100, nil).Replicas
			d := w.run(2*time.Hour, 0, c.change)
			assert.Equal(t, before, d.Replicas)
			assert.Equal(t, c.hold, d.Hold)
			assert.Less(t, w.run(time.Hour, 2, nil).Replicas, 4, "once the metrics are back")
		})
	}
}

func TestDoubtfulMetricsStillScaleUp(t *testing.T) {
	w := newWorkload(t, settings(), 1)
	w.run(time.Hour, 2, nil)
	assert.Greater(t, w.run(tick, 4, func(o *Observation) { o.Completed, o.Waiting = missing, 200 }).Replicas, 8)
}

func TestANewLoopKeepsTheReplicasThatItFinds(t *testing.T) {
	w := newWorkload(t, settings(), 30)
	d := w.run(3*time.Minute, 1, nil)
	assert.Equal(t, 30, d.Replicas)
	assert.Equal(t, "learning", d.Cause())
	assert.Less(t, w.run(10*time.Minute, 1, nil).Replicas, 4)
}

func TestHistoryLeavesALoopAsIfItHadBeenRunning(t *testing.T) {
	live, restarted := newWorkload(t, settings(), 1), newWorkload(t, settings(), 1)
	live.run(2*time.Hour, 50, func(o *Observation) { restarted.Learn(o.Totals) })
	restarted.now, restarted.replicas = live.now, 90
	assert.InDelta(t, live.run(tick, 50, nil).Replicas, restarted.run(tick, 50, nil).Replicas, 1)
}

func TestTheCauseIsWhatDecided(t *testing.T) {
	s := settings()
	s.Min, s.Max = 2, 20
	w := newWorkload(t, s, 50)
	assert.Equal(t, "max", w.run(tick, 1, func(o *Observation) { o.Silent = 1 }).Cause(), "the bound overrides the hold")
	assert.Equal(t, "min", w.run(time.Hour, 1, nil).Cause())
	d := w.run(time.Hour, 20, nil)
	assert.Equal(t, "demand", d.Cause())
	assert.Contains(t, d.Reason(), "20 tasks are running and 0 waiting")
	assert.Equal(t, "backlog", w.run(tick, 20, func(o *Observation) { o.Completed, o.Waiting = missing, 150 }).Cause())
	assert.Equal(t, "max", w.run(tick, 20, func(o *Observation) { o.Waiting = 1e4 }).Cause())
}

func TestAGapIsNotLearntAsASilence(t *testing.T) {
	w := newWorkload(t, settings(), 1)
	before := w.run(time.Hour, 100, nil).Replicas
	w.now = w.now.Add(6 * time.Hour)
	assert.InDelta(t, before, w.run(time.Minute, 100, nil).Replicas, 1)
}

func TestTotalsThatAreOnlyReadAgainMakeNoSample(t *testing.T) {
	var m meter
	var lengths []time.Duration
	for i := range 10 { // a scrape at every fourth tick
		totals := Totals{Time: origin.Add(time.Duration(i) * tick), Running: 5, Scraped: origin.Add(time.Duration(i/4) * time.Minute)}
		if i%4 == 0 {
			totals.Completed = 20
		}
		if s, scraped := m.sample(totals, queue{slots: 8}, settings()); scraped {
			assert.EqualValues(t, 20, s.Completions)
			lengths = append(lengths, s.Length)
		}
	}
	assert.Equal(t, []time.Duration{tick, time.Minute, time.Minute}, lengths)
}

func TestShortTasksInAQueueDoNotGetAWorkerEach(t *testing.T) {
	w := newWorkload(t, settings(), 1)
	quick := func(o *Observation) { o.Completed = 150 * o.Running } // 100 ms each
	w.run(time.Hour, 4, quick)
	assert.Less(t, w.run(tick, 4, func(o *Observation) { quick(o); o.Waiting = 300 }).Replicas, 10)
}

func TestAQueueOfTasksThatHaveBecomeSlowGetsWorkersAtOnce(t *testing.T) {
	w := newWorkload(t, settings(), 1)
	w.run(time.Hour, 4, func(o *Observation) { o.Completed = 600 })
	assert.Greater(t, w.run(tick, 8, func(o *Observation) { o.Completed, o.Waiting = 4, 596 }).Replicas, 25)
}

func TestPodsThatNeverBecomeReadyDoNotDriveItToMax(t *testing.T) {
	w := newWorkload(t, settings(), 1)
	w.run(time.Hour, 8, nil)
	broken := w.now
	d := w.run(3*time.Hour, 0, func(o *Observation) {
		o.Ready, o.Running, o.Completed, o.Waiting = 0, missing, missing, 8*float64(o.Time.Sub(broken)/tick)
	})
	assert.Greater(t, d.Replicas, 2)
	assert.Less(t, d.Replicas, 50)
	assert.Equal(t, "stuck", d.Cause())
	assert.Less(t, w.run(30*time.Minute, 8, nil).Replicas, 8, "once they come up")
}

func TestItScalesToZeroAndBack(t *testing.T) {
	s := settings()
	s.Min = 0
	w := newWorkload(t, s, 1)
	w.run(time.Hour, 8, nil)
	waiting := func(tasks float64) func(*Observation) {
		return func(o *Observation) {
			if o.Waiting = tasks; o.Ready == 0 {
				o.Running, o.Completed = missing, missing
			}
		}
	}
	require.Zero(t, w.run(3*time.Hour, 0, waiting(0)).Replicas)
	assert.Positive(t, w.run(tick, 0, waiting(1)).Replicas)

	require.Zero(t, w.run(12*time.Hour, 0, waiting(0)).Replicas)
	assert.Zero(t, w.run(tick, 0, waiting(missing)).Replicas, "one failed query wakes nothing")
	assert.Equal(t, 1, w.run(2*time.Minute, 0, waiting(missing)).Replicas)
	assert.Equal(t, Woken, w.run(30*time.Minute, 0, waiting(0)).Hold)
	assert.Zero(t, w.run(time.Hour, 0, waiting(0)).Replicas)
}

func TestTheFirstStartReplacesTheGuess(t *testing.T) {
	w := newWorkload(t, settings(), 1)
	w.Started(4 * time.Minute)
	assert.Equal(t, 4*time.Minute, w.StartDelay())
	w.Started(2 * time.Minute)
	assert.Equal(t, 3*time.Minute, w.StartDelay())
	w.Started(time.Hour)
	assert.Less(t, w.StartDelay(), 6*time.Minute, "after a replica that was stuck")
}

func TestTheShadowHasSlotsOneStartDelayAfterTheyAreAskedFor(t *testing.T) {
	var s shadow
	at := func(seconds int) time.Time { return origin.Add(time.Duration(seconds) * time.Second) }
	slots := func(seconds int) float64 { return s.queue(Totals{Time: at(seconds)}, time.Minute).slots }
	s.ask(at(0), 10)
	s.ask(at(15), 30)
	s.ask(at(30), 20)
	assert.Equal(t, []float64{0, 10, 20, 20}, []float64{slots(59), slots(60), slots(75), slots(200)})
	s.ask(at(200), 5)
	assert.Equal(t, queue{slots: 5, running: 2}, s.queue(Totals{Time: at(201), Running: 2, Waiting: 50}, time.Minute), "the queue of a smaller workload")
}

func TestTheChanceOfBeingLateIsErlangs(t *testing.T) {
	assert.Zero(t, queue{slots: 4, running: 3}.lateChance(0.5))
	assert.InDelta(t, math.Exp(-2), queue{slots: 4, running: 4}.lateChance(0.5), 1e-9)
	assert.InDelta(t, 3*math.Exp(-2), queue{slots: 4, running: 4, waiting: 1}.lateChance(0.5), 1e-9)
	assert.InDelta(t, 1, queue{waiting: 1}.lateChance(math.Inf(1)), 0)
}

func TestAnyTotalsGiveReplicasWithinTheBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	total := func() float64 {
		if odd := []float64{0, -1, missing, math.Inf(1), mostTasks, 1e-300, 1e300}; random.IntN(4) == 0 {
			return odd[random.IntN(len(odd))]
		}
		return 50 * random.Float64()
	}
	for run := range 100 {
		s := settings()
		s.Min = run % 3
		w := newWorkload(t, s, 5)
		for range 100 {
			before := w.replicas
			d := w.run(tick, 0, func(o *Observation) {
				o.Running, o.Waiting, o.Completed = total(), total(), total()
				o.Ready, o.Silent, o.ObserveOnly = random.IntN(o.Replicas+1), random.IntN(5)/4, run%2 == 0
			})
			require.True(t, d.Replicas >= s.Min && d.Replicas <= s.Max, "%d replicas", d.Replicas)
			require.True(t, d.Hold == NoHold || d.Replicas >= before, "from %d to %d under %v", before, d.Replicas, d.Hold)
		}
	}
}
