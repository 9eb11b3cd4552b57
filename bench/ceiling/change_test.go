package ceiling

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/sim"
)

// inTurn returns a downstream that spends the given time in each of the phases.
func inTurn(phases []sim.Conditions, each time.Duration) sim.Model {
	model := sim.Model{Until: each * time.Duration(len(phases))}
	for i, c := range phases {
		model.Downstream.Changes = append(model.Downstream.Changes, sim.Change{At: each * time.Duration(i), Conditions: c})
	}
	return model
}

func TestBeatsEveryFixedSizeOnADownstreamThatChanges(t *testing.T) {
	for name, phases := range map[string][]sim.Conditions{
		"the knee moves":    {peakAt(10, 0.02), peakAt(80, 0.02), peakAt(10, 0.02)},
		"contention passes": {peakAt(60, 0.01), peakAt(8, 0.02), {Slowdown: 10}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			size, _ := bestSize(300, phases...)
			var shares []float64
			for seed := range mostSeeds {
				w := workload{generate(t, 300_000, time.Second, 20*time.Millisecond, seed), inTurn(phases, time.Minute)}
				w.model.Callers = 300
				best := w.goodput(t, sim.Fixed(size))
				shares = append(shares, w.goodput(t, sim.Adaptive(careful))/best)
				for i := 0; i < len(rivals) && seed == 0; i++ {
					t.Logf("%s: %s %.2f", name, rivals[i].name, rivals[i].goodput(t, w)/best)
				}
			}
			t.Logf("%s: Tidepool %.2f of the best fixed size (%d), and at least %.2f", name, mean(shares), size, slices.Min(shares))
			assert.Greater(t, mean(shares), 1.0)
		})
	}
}

// Curves like PostgreSQL's, for tasks of 1 ms.
var (
	sleeps  = sim.Conditions{Slowdown: 5}
	compute = sim.Conditions{Slowdown: 1.5, Capacity: 2}
	hotRows = sim.Conditions{Slowdown: 0.3, Alpha: 0.35, Beta: 0.007}
	retries = sim.Conditions{Slowdown: 0.5, Alpha: 0.4, Beta: 0.04}
)

func TestHoldsUpOnADatabaseWhoseSpeedDrifts(t *testing.T) {
	const (
		callers = 128
		step    = 70 * time.Millisecond // out of step with the ticks
		steps   = 600
		// The log of the speed has this deviation and keeps this share of itself from
		// step to step. So the best second of a run is about three times the worst.
		deviation, memory = 0.33, 0.9
	)
	for name, c := range map[string]sim.Conditions{"sleeps": sleeps, "compute": compute, "hot rows": hotRows, "retries": retries} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			size, work := bestSize(callers, c)
			var shares []float64
			for seed := range mostSeeds {
				phases, random, drift := slices.Repeat([]sim.Conditions{c}, steps), rand.New(rand.NewPCG(uint64(seed), 0)), 0.0
				for i := range phases {
					drift = memory*drift + deviation*math.Sqrt(1-memory*memory)*random.NormFloat64()
					phases[i].Slowdown *= math.Exp(drift)
				}
				w := workload{generate(t, 2000*work, steps*step, time.Millisecond, seed), inTurn(phases, step)}
				w.model.Callers, w.model.StartDelay, w.model.Warmup = callers, 3*time.Millisecond, w.model.Until/2
				shares = append(shares, w.goodput(t, sim.Adaptive(controller.Config{Max: callers}))/w.goodput(t, sim.Fixed(size)))
			}
			t.Logf("%s: %.2f of the best fixed size, and at least %.2f", name, mean(shares), slices.Min(shares))
			assert.GreaterOrEqual(t, mean(shares), 0.9)
		})
	}
}
