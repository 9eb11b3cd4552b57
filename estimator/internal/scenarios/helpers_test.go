package scenarios_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

const (
	ms       = time.Millisecond
	second   = time.Second
	interval = 100 * time.Millisecond
	// usual is the mean length of a task alone, unless a test says otherwise.
	usual = 15 * ms
	seeds = 20
)

var adaptive = sim.Adaptive(controller.Config{Min: 1, Max: 1000})

func upTo(n int) sim.Policy { return sim.Adaptive(controller.Config{Max: n}) }

// overSeeds returns what measure gives for each seed, in ascending order.
func overSeeds(t *testing.T, measure func(seed uint64) float64) []float64 {
	t.Helper()
	var values []float64
	for seed := range uint64(seeds) {
		values = append(values, measure(seed+1))
	}
	slices.Sort(values)
	t.Logf("least %.3g, median %.3g, 17th %.3g, most %.3g", values[0], values[seeds/2], values[seeds-4], values[seeds-1])
	return values
}

func least(t *testing.T, measure func(seed uint64) float64) float64 {
	t.Helper()
	return overSeeds(t, measure)[0]
}

func most(t *testing.T, measure func(seed uint64) float64) float64 {
	t.Helper()
	return overSeeds(t, measure)[seeds-1]
}

// usually is the most that 17 seeds of the 20 give. It is for figures that cost no throughput.
func usually(t *testing.T, measure func(seed uint64) float64) float64 {
	t.Helper()
	return overSeeds(t, measure)[seeds-4]
}

func generate(t *testing.T, load []trace.Segment, service trace.Service, seed uint64) []trace.Task {
	t.Helper()
	tasks, err := trace.Generate(load, service, seed)
	require.NoError(t, err)
	return tasks
}

// steady is Poisson arrivals of lognormal tasks.
func steady(t *testing.T, rate float64, span, mean time.Duration, seed uint64) []trace.Task {
	t.Helper()
	return generate(t, workload.Steady(rate, span), trace.Lognormal(mean, 0.5), seed)
}

// peakAt is a curve whose throughput is highest with so many tasks at once.
func peakAt(knee, alpha float64) sim.Conditions {
	return sim.Conditions{Alpha: alpha, Beta: (1 - alpha) / (knee * knee)}
}

// bestRate is the throughput of the best fixed size.
func bestRate(c sim.Conditions, mean time.Duration) (best float64) {
	for n := 1; n <= 1000; n++ {
		best = max(best, float64(n)*c.Speed(n)/mean.Seconds())
	}
	return best
}

func under(c sim.Conditions, changes ...sim.Change) sim.Downstream {
	return sim.Downstream{Conditions: c, Changes: changes}
}

func run(t *testing.T, tasks []trace.Task, policy sim.Policy, model sim.Model) sim.Result {
	t.Helper()
	result, err := sim.Run(t.Context(), tasks, policy, model)
	require.NoError(t, err)
	return result
}

// A timeline is a snapshot for each interval of a run.
type timeline []simrun.Snapshot

func follow(t *testing.T, tasks []trace.Task, policy sim.Policy, model sim.Model) (line timeline) {
	t.Helper()
	observer := simrun.Observer{
		Every: interval, Snapshot: func(s simrun.Snapshot) { line = append(line, s) },
	}
	_, err := sim.Run(simrun.WithObserver(t.Context(), observer), tasks, policy, model)
	require.NoError(t, err)
	return line
}

func (l timeline) between(from, to time.Duration) timeline {
	at := func(when time.Duration) int {
		i, _ := slices.BinarySearchFunc(l, when, func(s simrun.Snapshot, when time.Duration) int { return int(s.Time/ms - when/ms) })
		return i
	}
	return l[at(from):at(to+ms)]
}

func (l timeline) last() simrun.Snapshot { return l[len(l)-1] }

func (l timeline) perSecond(total func(simrun.Snapshot) float64) float64 {
	return (total(l.last()) - total(l[0])) / (l.last().Time - l[0].Time).Seconds()
}

func (l timeline) meanBusy() float64 {
	return l.perSecond(func(s simrun.Snapshot) float64 { return s.BusySeconds })
}

func (l timeline) goodput() float64 {
	return l.perSecond(func(s simrun.Snapshot) float64 { return float64(s.Completions - s.Failures) })
}

// share is the share of the intervals of which is holds.
func (l timeline) share(is func(simrun.Snapshot) bool) float64 {
	count := 0
	for _, s := range l {
		if is(s) {
			count++
		}
	}
	return float64(count) / float64(len(l))
}
