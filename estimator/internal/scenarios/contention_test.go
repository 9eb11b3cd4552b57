package scenarios_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/internal/tracetest"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

func TestDrainsTheBacklogOfAStall(t *testing.T) {
	// By 128 at once this loses 87% of its peak, so a fixed Max never catches up.
	const begin, span = 20 * second, 80 * second
	curve := peakAt(8, 0.05)
	stall := under(curve, sim.Change{At: begin, Conditions: sim.Conditions{Stalled: true}}, sim.Change{At: begin + second, Conditions: curve})
	seconds := overSeeds(t, func(seed uint64) float64 {
		recovered := begin
		for _, s := range follow(t, steady(t, bestRate(curve, usual)/2, span, usual, seed), upTo(256), sim.Model{Downstream: stall}) {
			if s.Demand() > 16 {
				recovered = s.Time
			}
		}
		return (recovered - begin - second).Seconds()
	})
	assert.Less(t, seconds[seeds/2], 23.0)
	assert.Less(t, seconds[seeds-1], 50.0)
}

func TestTellsSlowerForEveryoneFromSlowerBecauseOfUs(t *testing.T) {
	after := func(t *testing.T, c sim.Conditions, seed uint64) timeline {
		t.Helper()
		model := sim.Model{Until: 70 * second, Downstream: under(sim.Conditions{}, sim.Change{At: 10 * second, Conditions: c})}
		return follow(t, steady(t, 1000, model.Until, 10*ms, seed), upTo(320), model).between(40*second, model.Until)
	}
	t.Run("everyone", func(t *testing.T) {
		assert.GreaterOrEqual(t, least(t, func(seed uint64) float64 {
			line := after(t, sim.Conditions{Slowdown: 5}, seed)
			assert.Less(t, line.last().Late, 600, "1% of a minute's tasks")
			return float64(slices.MaxFunc(line, func(a, b simrun.Snapshot) int { return a.Busy - b.Busy }).Busy)
		}), 50.0)
	})
	t.Run("us", func(t *testing.T) {
		assert.LessOrEqual(t, usually(t, func(seed uint64) float64 {
			line := after(t, sim.Conditions{Slowdown: 5, Capacity: 10}, seed)
			assert.Equal(t, estimator.Downstream, line.last().Reason.Constraint)
			assert.Regexp(t, "changes successes a second by|get as much done", line.last().Reason.String())
			return line.meanBusy()
		}), 15.0)
	})
}

func TestFollowsACapacityDownForHalfAnHourAndBackUp(t *testing.T) {
	const fall, rise = 10 * second, 10*second + 30*time.Minute
	wide, narrow := sim.Conditions{Capacity: 32}, sim.Conditions{Capacity: 4}
	model := sim.Model{Callers: 200, Until: rise + time.Minute, Downstream: under(wide, sim.Change{At: fall, Conditions: narrow}, sim.Change{At: rise, Conditions: wide})}
	assert.LessOrEqual(t, usually(t, func(seed uint64) float64 {
		line := follow(t, steady(t, 500_000, second, 20*ms, seed), adaptive, model)
		assert.Positive(t, line.between(rise, model.Until).share(func(s simrun.Snapshot) bool { return s.Busy >= 28 }))
		return line.between(fall+time.Minute, rise).share(func(s simrun.Snapshot) bool { return s.Busy > 8 })
	}), 0.02)
}

func TestFindsAKneeAtAHundred(t *testing.T) {
	curve := peakAt(100, 0.02)
	best := bestRate(curve, usual)
	shares := overSeeds(t, func(seed uint64) float64 {
		tasks := generate(t, workload.Steady(1.5*best, 30*second), tracetest.Service(t, "uniform:"+(usual/2).String()), seed)
		for i := range tasks {
			tasks[i].Duration += usual / 2
		}
		return run(t, tasks, adaptive, sim.Model{Until: 30 * second, Downstream: under(curve)}).Goodput / best
	})
	assert.GreaterOrEqual(t, shares[0], 0.9)
}

func TestRunsFewWhereMoreGainNothing(t *testing.T) {
	model := sim.Model{Until: 2 * time.Minute, Downstream: under(sim.Conditions{Capacity: 2})}
	assert.LessOrEqual(t, usually(t, func(seed uint64) float64 {
		return follow(t, steady(t, 300, model.Until, usual, seed), upTo(128), model).between(time.Minute, model.Until).meanBusy()
	}), 4.0)
}

func TestFollowsACapacityDownWithLongTasks(t *testing.T) {
	const fall = 10 * time.Minute
	model := sim.Model{Callers: 200, Until: fall + 10*time.Minute, Downstream: under(sim.Conditions{Capacity: 64}, sim.Change{At: fall, Conditions: sim.Conditions{Capacity: 16}})}
	assert.GreaterOrEqual(t, least(t, func(seed uint64) float64 {
		line := follow(t, steady(t, 26_000, second, 2*second, seed), adaptive, model)
		return line.between(fall, model.Until).goodput() / (16 / 2)
	}), 0.9)
}

func TestComesDownWhenCallersNeverQueue(t *testing.T) {
	// At 128 at once a task takes 2.9 s, and they get 0.41 of the peak.
	curve := peakAt(8, 0.5)
	model := sim.Model{Callers: 128, Until: 3 * time.Minute, Downstream: under(sim.Conditions{}, sim.Change{At: 20 * second, Conditions: curve})}
	assert.GreaterOrEqual(t, least(t, func(seed uint64) float64 {
		line := follow(t, steady(t, 200_000, second, usual, seed), adaptive, model)
		return line.between(160*second, model.Until).goodput() / bestRate(curve, usual)
	}), 0.85)
}

func TestKeepsToAnEdgeWithFewRefusals(t *testing.T) {
	model := sim.Model{Retries: 1000, Downstream: under(sim.Conditions{RefuseAbove: 50})}
	tasks := slices.Repeat([]trace.Task{{Duration: 300 * ms}}, 2000)
	r := run(t, tasks, upTo(200), model)
	assert.Less(t, r.End, 13*second, "12 s is the least possible")
	assert.Less(t, r.Failed, run(t, tasks, sim.Fixed(200), model).Failed/30)

	model.Warmup, model.Callers = 10*second, 200
	r = run(t, slices.Repeat(tasks, 10), upTo(200), model)
	assert.Less(t, float64(r.Failed)/float64(r.Completed), 0.03, "once it has found the edge")
}

func TestQueuesWhatWouldBeRefused(t *testing.T) {
	const edge = 20
	refused := overSeeds(t, func(seed uint64) float64 {
		model := sim.Model{Seed: seed, Warmup: 10 * second, Until: 20 * second, Downstream: under(sim.Conditions{RefuseAbove: edge})}
		r := run(t, steady(t, 1.05*edge/usual.Seconds(), model.Until, usual, seed), adaptive, model)
		return float64(r.Failed) / float64(r.Completed)
	})
	assert.Less(t, refused[seeds/2], 0.11, "a fixed Max has 19% refused")
}

func TestKeepsGoodputWhenCallersGiveUpAndRetry(t *testing.T) {
	load := []trace.Segment{{Length: 10 * second, Rate: 200}, {Length: time.Minute, Rate: 480}, {Length: 10 * second, Rate: 200}}
	for _, model := range []sim.Model{{Deadline: 500 * ms}, {Deadline: second}, {Deadline: 500 * ms, Retries: 2}, {Deadline: second, Retries: 2}} {
		model.Downstream = under(sim.Conditions{Capacity: 32})
		shares := overSeeds(t, func(seed uint64) float64 {
			line := follow(t, generate(t, load, trace.Lognormal(100*ms, 0.2), seed), upTo(500), model)
			after := line.between(74*second, 80*second)
			assert.Zero(t, after.perSecond(func(s simrun.Snapshot) float64 { return float64(s.Failures + s.Rejections) }))
			return line.between(10*second, 70*second).goodput() / 320
		})
		assert.Greater(t, shares[0], 0.8)
		assert.Greater(t, shares[seeds/2], 0.92)
	}
}

func TestChecksAFullPoolThatCollapsedFromTheStart(t *testing.T) {
	curve := peakAt(4, 0.5)
	model := sim.Model{Callers: 16, Until: 90 * second, Downstream: under(curve)}
	assert.GreaterOrEqual(t, least(t, func(seed uint64) float64 {
		line := follow(t, steady(t, 10_000, second, usual, seed), adaptive, model)
		return line.between(time.Minute, model.Until).goodput() / bestRate(curve, usual)
	}), 0.85)
}

func TestFindsTheKneeWhenWorkersStartSlowly(t *testing.T) {
	curve := peakAt(40, 0.05)
	model := sim.Model{Callers: 300, StartDelay: 2 * second, Until: 4 * time.Minute, Downstream: under(curve)}
	shares := overSeeds(t, func(seed uint64) float64 {
		line := follow(t, steady(t, 70_000, second, 50*ms, seed), adaptive, model)
		return line.between(3*time.Minute, model.Until).goodput() / bestRate(curve, 50*ms)
	})
	assert.Greater(t, shares[0], 0.9)
}

func TestReplicasShareADownstreamNearItsPeak(t *testing.T) {
	const replicas, span = 20, time.Minute
	curve := sim.Conditions{Alpha: 0.01, Beta: 0.00005}
	best := bestRate(curve, 20*ms)
	assert.GreaterOrEqual(t, least(t, func(seed uint64) float64 {
		var pools []*sim.Pool
		policy := func(p *sim.Pool) error {
			pools = append(pools, p)
			return upTo(224)(p)
		}
		model := sim.Model{Replicas: replicas, ClockSkew: 20 * ms, Seed: seed, Until: span, Downstream: under(curve)}
		line := follow(t, steady(t, 1.5*best, span, 20*ms, seed), policy, model)
		fair := float64(line.last().Completions) / replicas
		for _, p := range pools {
			assert.Greater(t, float64(p.Totals().Completions), fair/4, "seed %d: a replica starved", seed)
		}
		return line.between(span/2, span).goodput() / best
	}), 0.9)
}

func TestBadInputLeavesTheSizeAlone(t *testing.T) {
	policy := sim.Adaptive(controller.Config{Max: 64})
	overSeeds(t, func(seed uint64) float64 {
		tasks, model := steady(t, 50_000, second, usual, seed), sim.Model{Callers: 100, Until: 10 * second, Seed: seed}
		sound := follow(t, tasks, policy, model).meanBusy()
		model.Downstream = under(sim.Conditions{}, sim.Change{At: 2 * second, Conditions: sim.Conditions{FailureShare: 0.3}})
		failing := follow(t, tasks, policy, model).meanBusy()
		assert.InEpsilon(t, sound, failing, 0.03)
		return failing / sound
	})
}

func TestMaximisesSuccessesWhenOverloadsRiseWithConcurrency(t *testing.T) {
	const edge = 20
	for name, c := range map[string]sim.Conditions{"conflicts": {OverloadAbove: edge}, "refusals": {RefuseAbove: edge}} {
		t.Run(name, func(t *testing.T) {
			// The load is 30% more than can succeed.
			best := edge / usual.Seconds()
			assert.GreaterOrEqual(t, least(t, func(seed uint64) float64 {
				model := sim.Model{Until: 20 * second, Seed: seed, Downstream: under(c)}
				line := follow(t, steady(t, best/0.7, model.Until, usual, seed), adaptive, model).between(10*second, model.Until)
				failures := line.perSecond(func(s simrun.Snapshot) float64 { return float64(s.Failures) })
				assert.Less(t, failures, best/4, "seed %d", seed)
				return line.goodput() / best
			}), 0.9)
		})
	}
}

func TestFiveCallersAreEnoughToBeTried(t *testing.T) {
	model := sim.Model{Callers: 5, Until: 30 * second, Downstream: under(peakAt(1, 0.5))}
	assert.Less(t, most(t, func(seed uint64) float64 {
		return follow(t, steady(t, 5000, second, usual, seed), upTo(64), model).between(20*second, model.Until).meanBusy()
	}), 3.0)
}
