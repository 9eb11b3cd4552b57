package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
	"github.com/tidepool/tidepool/window"
)

// Each case here is small enough to work by hand.

func onDemand(p *sim.Pool) { p.OnQueued = func() { p.Grow(p.State().Demand()) } }

func TestTasksStartInOrderOfArrival(t *testing.T) {
	r, waits := replay(t, tasksOf(0, 3, 1, 2, 2, 1, 9, 1), sim.Fixed(1), sim.Model{TargetWait: 2 * time.Second})
	assert.Equal(t, []float64{0, 2, 3, 0}, waits)
	assert.InDelta(t, 0.75, r.WithinTarget, 0, "a wait of just the target is within it")
	assert.Equal(t, []time.Duration{secs(1.25), secs(3), secs(10)}, []time.Duration{r.WaitMean, r.WaitMax, r.End})
	assert.InDelta(t, 3.0/7, r.Waste(), 1e-9)
}

func TestOrderAtOneInstant(t *testing.T) {
	// At 1 s a task ends, a worker becomes ready, the policy ticks and a task arrives.
	var events []string
	var seen []window.State
	_, waits := replay(t, tasksOf(0, 1, 1, 0.5), scripted(1, func(p *sim.Pool) {
		note := func(event string) {
			if p.Now() == time.Second {
				events, seen = append(events, event), append(seen, p.State())
			}
		}
		p.Grow(2)
		p.Every(time.Second, func() { note("tick") })
		p.OnCompletion = func(sim.Completion) { note("completion") }
		p.Admit = func() bool { note("arrival"); return true }
	}), sim.Model{StartDelay: time.Second})
	assert.Equal(t, []string{"completion", "tick", "arrival"}, events)
	assert.Equal(t, []window.State{{Workers: 1, Starting: 1}, {Workers: 2}, {Workers: 2}}, seen)
	assert.Equal(t, []float64{0, 0}, waits)
}

func TestAWorkerCostsFromWhenItIsAskedForAndCannotBeCalledOff(t *testing.T) {
	// The second task asks for a worker at 1 s, and the first worker takes that task at 2 s.
	r, waits := replay(t, tasksOf(0, 2, 1, 8), scripted(1, func(p *sim.Pool) {
		onDemand(p)
		p.At(secs(3), func() { p.Resize(1) })
	}), sim.Model{StartDelay: secs(5)})
	assert.Equal(t, []float64{0, 1}, waits)
	assert.InDelta(t, 10+9, r.WorkerSeconds, 1e-9)
	assert.Equal(t, []int{1, 2}, []int{r.WorkerStarts, r.PeakWorkers})
}

func TestTheWorkerIdleMostRecentlyTakesTheNextTask(t *testing.T) {
	for oldestFirst, want := range map[bool]time.Duration{false: secs(1), true: secs(2)} {
		var since time.Duration
		replay(t, tasksOf(0, 1, 0, 2, 3, 2), scripted(2, func(p *sim.Pool) {
			p.OldestFirst = oldestFirst
			p.At(secs(4), func() { since, _ = p.IdleSince() })
		}), sim.Model{})
		assert.Equal(t, want, since, "the one left idle, with OldestFirst %v", oldestFirst)
	}
}

func TestShrinkingNeverInterruptsATask(t *testing.T) {
	// Of three workers the idle one goes at 1 s, and the next as it finishes at 2 s.
	r, _ := replay(t, tasksOf(0, 2, 0, 5), scripted(3, func(p *sim.Pool) { p.At(secs(1), func() { p.Resize(1) }) }), sim.Model{})
	assert.InDelta(t, 1+2+5, r.WorkerSeconds, 1e-9)
	assert.InDelta(t, 2+5, r.BusySeconds, 1e-9)
}

func TestALimitHoldsTasksBackFromIdleWorkers(t *testing.T) {
	_, waits := replay(t, tasksOf(0, 4, 0, 4, 0, 4), scripted(3, func(p *sim.Pool) {
		p.SetLimit(1)
		p.At(secs(1), func() { p.SetLimit(2) })
	}), sim.Model{})
	assert.Equal(t, []float64{0, 1, 4}, waits)
}

func TestContentionChangesSpeedsAsTasksComeAndGo(t *testing.T) {
	// Two at once run at half speed. The first does 1 s alone and 1 s more by 3 s; the second then has 2 s left.
	var ran []time.Duration
	r, _ := replay(t, tasksOf(0, 2, 1, 3), scripted(2, func(p *sim.Pool) {
		p.OnCompletion = func(c sim.Completion) { ran = append(ran, c.Ran) }
	}), sim.Model{Downstream: sim.Downstream{Conditions: sim.Conditions{Alpha: 0.5, Beta: 0.25}}})
	assert.Equal(t, []time.Duration{secs(3), secs(4)}, ran)
	assert.InDelta(t, 7, r.BusySeconds, 1e-9)
}

func TestWarmupLeavesOutEarlyTasksAndEarlyTime(t *testing.T) {
	// Only the last task is scored. It waits for two that are not, whose later busy time is.
	r, _ := replay(t, tasksOf(0, 3, 1, 1, 2, 1), scripted(3, func(p *sim.Pool) {
		p.At(secs(0.5), func() { p.Resize(1) })
	}), sim.Model{Warmup: secs(2)})
	assert.Equal(t, []int{1, 1, 1}, []int{r.Tasks, r.Completed, r.PeakWorkers})
	assert.Equal(t, secs(2), r.WaitMean)
	assert.InDelta(t, 3, r.WorkerSeconds, 1e-9)
	assert.InDelta(t, 3, r.BusySeconds, 1e-9)
	assert.InDelta(t, 1.0/3, r.Goodput, 1e-9)
}

func TestAFullQueueRejectsAndThatIsAMiss(t *testing.T) {
	r, waits := replay(t, tasksOf(0, 1, 0, 1, 0, 1, 1, 1), sim.Fixed(1), sim.Model{QueueLimit: 1, TargetWait: time.Hour})
	assert.Equal(t, []float64{0, 1, -1, 1}, waits)
	assert.Equal(t, []int{4, 3, 1}, []int{r.Tasks, r.Completed, r.Rejected})
	assert.InDelta(t, 0.75, r.WithinTarget, 0)
}

func TestADeadlineExpiresWaitingTasksAndFailsRunningOnes(t *testing.T) {
	// The first ends late, the second expires at 2.5 s, and the third ends just in time.
	r, waits := replay(t, tasksOf(0, 3, 0.5, 1, 2, 1), sim.Fixed(1), sim.Model{Deadline: secs(2)})
	assert.Equal(t, []float64{0, -1, 1}, waits)
	assert.Equal(t, []int{2, 1, 1}, []int{r.Completed, r.Failed, r.Rejected})
}

func TestCallersSubmitAsTheirLastTaskEnds(t *testing.T) {
	r, waits := replay(t, tasksOf(0, 1, 50, 2, 60, 3, 70, 4), sim.Fixed(1), sim.Model{Callers: 2})
	assert.Equal(t, []float64{0, 1, 2, 3}, waits, "each waits for the whole of the one before")
	assert.Equal(t, secs(10), r.End)
}

func TestUntilCountsOverdueTasksAsMisses(t *testing.T) {
	r, _ := replay(t, tasksOf(0, 9, 1, 1, 4.5, 1, 6, 1), sim.Fixed(1), sim.Model{Until: secs(5), TargetWait: secs(1)})
	assert.Equal(t, []int{2, 0}, []int{r.Tasks, r.Completed}, "the third may yet start in time")
	assert.InDelta(t, 0.5, r.WithinTarget, 0)
	assert.Equal(t, secs(5), r.End)
}

func TestReplicasShareTheDownstreamButNotTheirQueues(t *testing.T) {
	model := sim.Model{Replicas: 2, Callers: 3, Downstream: sim.Downstream{Conditions: sim.Conditions{Capacity: 1}}}
	r, waits := replay(t, tasksOf(0, 2, 0, 1, 0, 1), sim.Fixed(1), model)
	assert.Equal(t, []float64{0, 0, 3}, waits, "the other replica is idle from 2 s")
	assert.InDelta(t, 2*4, r.WorkerSeconds, 1e-9)
}

func TestReplicasGetEqualSharesAndTickOnTheirOwnClocks(t *testing.T) {
	var pools []*sim.Pool
	firstTicks := map[*sim.Pool]time.Duration{}
	replay(t, poisson(t, trace.Constant(1), workload.Steady(100, 40*time.Second)...), scripted(1, func(p *sim.Pool) {
		pools = append(pools, p)
		p.Every(time.Second, func() {
			if firstTicks[p] == 0 {
				firstTicks[p] = p.Now()
			}
		})
	}), sim.Model{Replicas: 4, ClockSkew: secs(0.02)})
	require.Len(t, pools, 4)
	for _, p := range pools {
		assert.InDelta(t, 1000, p.Totals().Arrivals, 120)
		assert.InDelta(t, 0.99, firstTicks[p].Seconds(), 0.01)
	}
	assert.NotEqual(t, firstTicks[pools[0]], firstTicks[pools[1]])
}
