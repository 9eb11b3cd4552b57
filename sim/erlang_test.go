package sim_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

// erlangC is the chance of waiting in an M/M/c queue.
func erlangC(workers, load float64) float64 {
	p := distuv.Poisson{Lambda: load}
	blocked := p.Prob(workers) / p.CDF(workers)
	return blocked / (1 - load/workers*(1-blocked))
}

// standardError of the mean allows for the waits of neighbours being alike, by taking the means of long batches.
func standardError(values []float64) float64 {
	means := make([]float64, 20)
	size := len(values) / len(means)
	for i := range means {
		means[i] = stat.Mean(values[i*size:(i+1)*size], nil)
	}
	return stat.StdErr(stat.StdDev(means, nil), float64(len(means)))
}

func TestFixedAgreesWithErlangC(t *testing.T) {
	for _, c := range []struct{ workers, load float64 }{{1, 0.5}, {5, 4}, {20, 15}, {100, 85}} {
		t.Run(fmt.Sprintf("%v workers for a load of %v", c.workers, c.load), func(t *testing.T) {
			tasks := poisson(t, trace.Exponential(time.Second), workload.Steady(c.load, secs(1e6/c.load))...)
			result, waits := replay(t, tasks, sim.Fixed(int(c.workers)), sim.Model{TargetWait: 1})
			waited := make([]float64, len(waits))
			for i, w := range waits {
				waited[i] = math.Ceil(min(w, 1))
			}
			chance, drain := erlangC(c.workers, c.load), c.workers-c.load

			chanceError, waitError := standardError(waited), standardError(waits)
			assert.InDelta(t, chance, 1-result.WithinTarget, 3*chanceError)
			assert.InDelta(t, chance/drain, result.WaitMean.Seconds(), 3*waitError)
			assert.Less(t, waitError, 0.1*chance/drain, "the sample is too small to show anything")
			assert.InEpsilon(t, math.Log(100*chance)/drain, result.WaitP99.Seconds(), 0.15)
		})
	}
}
