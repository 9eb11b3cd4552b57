package scenarios_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/internal/tracetest"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

// late is the share of tasks after the warm-up that the ceiling made wait.
func late(t *testing.T, tasks []trace.Task, warmup time.Duration) float64 {
	t.Helper()
	return 1 - run(t, tasks, adaptive, sim.Model{Warmup: warmup}).WithinTarget
}

func TestANewPoolRunsMaxAtOnce(t *testing.T) {
	assert.Zero(t, run(t, slices.Repeat([]trace.Task{{Duration: time.Minute}}, 1000), adaptive, sim.Model{}).WaitMax)
}

// experiments returns when the limit left Max.
func (l timeline) experiments(most int) (times []time.Duration) {
	for i, s := range l[1:] {
		if s.Limit < most && l[i].Limit == most {
			times = append(times, s.Time)
		}
	}
	return times
}

func TestExperimentsThatFindNothingGetRarer(t *testing.T) {
	const length = 253 * ms
	model := sim.Model{Callers: 40, Until: 4000 * length}
	line := follow(t, slices.Repeat([]trace.Task{{Duration: length}}, 140_000), upTo(32), model)
	times := line.experiments(32)
	require.Greater(t, len(times), 6)
	for i, lengths := range []float64{25, 50, 100, 200, 400, 800, 800} {
		gap := times[i]
		if i > 0 {
			gap -= times[i-1]
		}
		assert.InDelta(t, 1.15*lengths+8, float64(gap/length), 0.15*lengths+8, "before experiment %d", i)
	}
	assert.Greater(t, line.goodput(), 0.997*32/length.Seconds())
}

func TestAnExperimentOnShortTasksLastsOneInterval(t *testing.T) {
	line := follow(t, steady(t, 50_000, second, 10*ms, 1), upTo(64), sim.Model{Callers: 100, Until: 5 * second})
	assert.InDelta(t, 1, line.share(func(s simrun.Snapshot) bool { return s.Limit < 64 })*float64(len(line)), 0.01)
}

func TestRandomArrivalsThatFitAreNeverHeldBack(t *testing.T) {
	for _, busy := range []float64{2, 10, 500} {
		assert.Zero(t, most(t, func(seed uint64) float64 {
			return late(t, steady(t, busy/0.2, time.Duration(4000/busy)*second, 200*ms, seed), 0)
		}))
	}
}

func TestEvenArrivalsAreNotTakenForCallers(t *testing.T) {
	for _, service := range []trace.Service{trace.Constant(203 * ms), trace.Lognormal(200*ms, 0.3), tracetest.Service(t, "pareto:200ms:2.5")} {
		tasks := generate(t, workload.Steady(60_000, second), service, 1)
		for i := range tasks {
			tasks[i].Arrival = time.Duration(i) * 2 * ms
		}
		assert.Zero(t, late(t, tasks, 0), "%v", service)
	}
}

func TestAFewRefusalsAtAnyConcurrencyDelayNothing(t *testing.T) {
	assert.InDelta(t, 1, least(t, func(seed uint64) float64 {
		model := sim.Model{Seed: seed, Downstream: under(sim.Conditions{RefuseShare: 0.05})}
		return run(t, steady(t, 100, 2*time.Minute, 500*ms, seed), adaptive, model).WithinTarget
	}), 0)
}

func TestCallersAreBackWithinThreeLengthsOfAnOutage(t *testing.T) {
	for _, outage := range []time.Duration{second, 5 * second, time.Minute} {
		assert.GreaterOrEqual(t, least(t, func(seed uint64) float64 {
			begin := 10*second + time.Duration(seed)*170*ms
			model := sim.Model{Callers: 100, Until: begin + outage + 4*second}
			model.Downstream = under(sim.Conditions{}, sim.Change{At: begin, Conditions: sim.Conditions{RefuseShare: 1}}, sim.Change{At: begin + outage})
			line := follow(t, steady(t, 70_000, second, second, seed), upTo(500), model)
			return float64(line.between(0, begin+outage+3*second).last().Busy)
		}), 100.0, "%v", outage)
	}
}

func TestMinIsTheLowestLimit(t *testing.T) {
	for _, least := range []int{20, 64} {
		model := sim.Model{Callers: 100, Until: time.Minute, Downstream: under(peakAt(4, 0.02))}
		line := follow(t, steady(t, 50_000, second, ms, 1), sim.Adaptive(controller.Config{Min: least, Max: 64}), model)
		assert.Equal(t, least, slices.MinFunc(line, func(a, b simrun.Snapshot) int { return a.Limit - b.Limit }).Limit)
	}
}

func TestATrialCostsNoCallerItsTurn(t *testing.T) {
	// At half the limit a caller would wait for one length, and so miss its deadline.
	model := sim.Model{Callers: 50, Deadline: 1600 * ms, Until: 2 * time.Minute}
	tasks := slices.Repeat([]trace.Task{{Duration: 1003 * ms}}, 7000)
	require.NotEmpty(t, follow(t, tasks, upTo(100), model).experiments(100))
	r := run(t, tasks, upTo(100), model)
	assert.Zero(t, r.Failed+r.Rejected)
}

func TestAWarmPoolTakesAStepWithoutDelay(t *testing.T) {
	type load struct {
		Rate float64
		Mean time.Duration
	}
	const warm = time.Minute
	for _, l := range []load{{100, 20 * ms}, {50, 400 * ms}, {10, 2 * second}} {
		t.Run(fmt.Sprint(l), func(t *testing.T) {
			assert.Less(t, most(t, func(seed uint64) float64 {
				tenfold := []trace.Segment{{Length: warm, Rate: l.Rate}, {Length: time.Minute, Rate: 10 * l.Rate}}
				longer := steady(t, l.Rate, warm+time.Minute, l.Mean, seed)
				for i, task := range longer {
					if task.Arrival > warm {
						longer[i].Duration *= 5
					}
				}
				return max(late(t, longer, warm), late(t, generate(t, tenfold, trace.Lognormal(l.Mean, 0.5), seed), warm))
			}), 0.01)
		})
	}
}

func TestTaskLengthsThatJumpAboutDelayNothing(t *testing.T) {
	for _, sigma := range []float64{0.5, 1, 2} {
		t.Run(fmt.Sprint(sigma), func(t *testing.T) {
			assert.Less(t, most(t, func(seed uint64) float64 {
				tasks := generate(t, workload.Daily(10, 100, 5*time.Minute), trace.Lognormal(200*ms, sigma), seed)
				for i, task := range tasks {
					// Anywhere in a tenfold range, drawn anew every 30 s.
					factor := math.Pow(10, rand.New(rand.NewPCG(seed, uint64(task.Arrival/(30*second)))).Float64()-0.5)
					tasks[i].Duration = time.Duration(float64(task.Duration) * factor)
				}
				return late(t, tasks, 30*second)
			}), 0.002)
		})
	}
}

func TestTasksThatNeverEndDoNotBlockOthers(t *testing.T) {
	endless := slices.Repeat([]trace.Task{{Duration: time.Hour}}, 40)
	policy := sim.Adaptive(controller.Config{Max: 64})
	t.Run("a straggler starts at once", func(t *testing.T) {
		tasks := append(slices.Clone(endless), trace.Task{Arrival: 20 * second, Duration: ms})
		assert.Zero(t, run(t, tasks, policy, sim.Model{Warmup: 20 * second}).WaitMax)
	})
	t.Run("short tasks get the workers that are left", func(t *testing.T) {
		assert.GreaterOrEqual(t, least(t, func(seed uint64) float64 {
			tasks := slices.Concat(endless, steady(t, 50_000, second, 30*ms, seed))
			line := follow(t, tasks, policy, sim.Model{Callers: 100, Until: time.Minute})
			return line.between(20*second, time.Minute).goodput() / (24 / 0.03)
		}), 0.9)
	})
}

func TestALowLimitGoesBackUpWhenItsEvidenceIsGone(t *testing.T) {
	const change = time.Minute
	for name, c := range map[string]struct {
		then   sim.Conditions
		within time.Duration
	}{
		"nothing completes":     {sim.Conditions{Stalled: true}, 2 * second},
		"everything is refused": {sim.Conditions{RefuseShare: 1}, 2 * second},
		"the contention passes": {sim.Conditions{}, 10 * second},
	} {
		t.Run(name, func(t *testing.T) {
			assert.LessOrEqual(t, most(t, func(seed uint64) float64 {
				model := sim.Model{Callers: 300, Until: change + c.within + second, Downstream: under(peakAt(8, 0.05), sim.Change{At: change, Conditions: c.then})}
				line := follow(t, steady(t, 100_000, second, usual, seed), upTo(64), model)
				require.Less(t, line.between(0, change).last().Limit, 20)
				for _, s := range line.between(change, model.Until) {
					if s.Limit == 64 {
						return (s.Time - change).Seconds()
					}
				}
				return math.Inf(1)
			}), c.within.Seconds())
		})
	}
	t.Run("the load falls", func(t *testing.T) {
		tasks := generate(t, []trace.Segment{{Length: 20 * second, Rate: 300}, {Length: 40 * second, Rate: 20}}, trace.Lognormal(usual, 0.5), 1)
		line := follow(t, tasks, upTo(64), sim.Model{Downstream: under(peakAt(8, 0.05))})
		assert.Less(t, line.between(0, 20*second).last().Limit, 20)
		assert.Equal(t, 64, line.between(0, 40*second).last().Limit)
	})
}

func TestAnInitialLimit(t *testing.T) {
	policy := sim.Adaptive(controller.Config{Max: 1000, InitialLimit: 8})
	t.Run("spares a fragile downstream, in every burst", func(t *testing.T) {
		tasks := steady(t, 4000, second, usual, 1)
		for i := range tasks[2000:] {
			tasks[2000+i].Arrival += time.Minute
		}
		r := run(t, tasks, policy, sim.Model{Downstream: under(peakAt(8, 0.02))})
		assert.LessOrEqual(t, r.PeakWorkers, 16)
	})
	t.Run("opens where nothing contends", func(t *testing.T) {
		line := follow(t, steady(t, 400_000, second, usual, 1), policy, sim.Model{Until: 5 * second})
		assert.Contains(t, line[0].Reason.String(), "held by a trial")
		assert.Equal(t, 1000, line.last().Limit)
	})
	t.Run("doubles every ten seconds while nothing ends", func(t *testing.T) {
		r := run(t, slices.Repeat([]trace.Task{{Duration: time.Hour}}, 64), policy, sim.Model{})
		assert.InDelta(t, 30, r.WaitMax.Seconds(), 1)
	})
}

func TestAFullPoolOfHeavyTailedTasksKeepsItsPace(t *testing.T) {
	policy := sim.Adaptive(controller.Config{Max: 128})
	for _, service := range []trace.Service{trace.Lognormal(20*ms, 1.5), tracetest.Service(t, "pareto:20ms:2.2")} {
		tasks := generate(t, workload.Steady(400_000, second), service, 1)
		line := follow(t, tasks, policy, sim.Model{Callers: 200})
		assert.Greater(t, line.between(5*second, time.Minute).meanBusy(), 0.95*128, "%v", service)
	}
}

func TestASmallPoolOfEvenTasksIsTriedAfterFourHundredOfThem(t *testing.T) {
	const length = 253 * ms
	line := follow(t, slices.Repeat([]trace.Task{{Duration: length}}, 2000), upTo(4), sim.Model{Callers: 8, Until: 300 * length})
	times := line.experiments(4)
	require.NotEmpty(t, times)
	assert.InDelta(t, 110, float64(times[0]/length), 30)
}

func TestACollapseSlowsEvenTheQuickTasksThreefold(t *testing.T) {
	// Ten workers' worth of arrivals turn into more than Max can serve. Only a collapse cuts the limit by over half.
	lowest := func(slowedOfThree int, by time.Duration) int {
		tasks := generate(t, workload.Steady(500, 12*second), trace.Lognormal(20*ms, 0.1), 1)
		for i := range tasks {
			if tasks[i].Arrival > 10*second && i%3 < slowedOfThree {
				tasks[i].Duration *= by
			}
		}
		return slices.MinFunc(follow(t, tasks, upTo(32), sim.Model{}), func(a, b simrun.Snapshot) int { return a.Limit - b.Limit }).Limit
	}
	assert.Less(t, lowest(3, 5), 16)
	assert.GreaterOrEqual(t, lowest(2, 10), 16)
}

func TestSlowSpellsThatFillThePoolAreNotTakenForCollapses(t *testing.T) {
	assert.Less(t, most(t, func(seed uint64) float64 {
		model, random := sim.Model{Deadline: 10 * second}, rand.New(rand.NewPCG(seed, 0))
		for at, slowdown := time.Duration(0), 13.0; at < 2*time.Minute; at += time.Duration(random.ExpFloat64() * float64(second)) {
			slowdown = 13 / slowdown
			model.Downstream.Changes = append(model.Downstream.Changes, sim.Change{At: at, Conditions: sim.Conditions{Slowdown: slowdown}})
		}
		tasks := steady(t, 200, 2*time.Minute, 30*ms, seed)
		return float64(run(t, tasks, upTo(32), model).WaitMean) / float64(run(t, tasks, sim.Fixed(32), model).WaitMean)
	}), 1.3)
}

func TestTheLimitIsBackSoonAfterADownstreamStopsRefusing(t *testing.T) {
	const end = time.Minute
	assert.Less(t, most(t, func(seed uint64) float64 {
		model := sim.Model{Callers: 100, Retries: 1000, Until: end + 10*second}
		model.Downstream = under(sim.Conditions{RefuseAbove: 6}, sim.Change{At: end + time.Duration(seed)*200*ms})
		line := follow(t, steady(t, 20_000, second, 100*ms, seed), upTo(64), model).between(model.Downstream.Changes[0].At, model.Until)
		return line.share(func(s simrun.Snapshot) bool { return s.Limit < 32 }) * float64(len(line)) * interval.Seconds()
	}), 6.0)
}

func TestASmallLimitIsBackSoonAfterContentionPasses(t *testing.T) {
	const length, end = second, 600 * second
	seconds := overSeeds(t, func(seed uint64) float64 {
		model := sim.Model{Callers: 100, Until: end + 300*length, Downstream: under(sim.Conditions{Capacity: 8}, sim.Change{At: end})}
		line := follow(t, steady(t, 30_000, second, length, seed), upTo(64), model).between(end, model.Until)
		return line.share(func(s simrun.Snapshot) bool { return s.Limit < 32 }) * 300
	})
	assert.Less(t, seconds[seeds/2], 20.0)
	assert.Less(t, seconds[seeds-1], 130.0, "where the limit was at the knee, tasks become no quicker, and only the turns can tell")
}
