package loads

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/tidepool/tidepool/sim/trace"
)

// A draft is a load that is being drawn.
type draft struct {
	Load
	random *rand.Rand
	mean   time.Duration  // of a task alone
	length func() float64 // draws one, as a multiple of the mean
}

func newDraft(kind string, seed uint64) *draft {
	d := &draft{random: rand.New(rand.NewPCG(seed, 0))}
	d.Kind, d.Max, d.Model.Seed = kind, int(d.logUniform(32, 1000)), seed
	d.mean = time.Duration(d.logUniform(5, 20_000)) * time.Millisecond
	d.about = fmt.Sprintf("seed %d, %v", seed, d.mean)
	d.drawLengths()
	d.note("%s", d.Lengths)
	return d
}

func (d *draft) drawLengths() {
	lognormal := func(sigma float64) func() float64 {
		return distuv.LogNormal{Mu: -sigma * sigma / 2, Sigma: sigma, Src: d.random}.Rand
	}
	switch d.random.IntN(6) {
	case 0:
		d.Lengths = "constant"
		d.length = func() float64 { return 1 }
	case 1:
		d.Lengths = "lognormal 0.5"
		d.length = lognormal(0.5)
	case 2:
		d.Lengths = "lognormal 1.2"
		d.length = lognormal(1.2)
	case 3:
		d.Lengths = "exponential"
		d.length = d.random.ExpFloat64
	case 4:
		alpha := d.uniform(1.5, 2.5)
		d.Lengths = "Pareto"
		d.note("shape %.1f", alpha)
		d.length = distuv.Pareto{Xm: (alpha - 1) / alpha, Alpha: alpha, Src: d.random}.Rand
	default:
		share, factor, jitter := d.logUniform(0.02, 0.3), d.logUniform(50, 2000), lognormal(0.3*float64(d.random.IntN(2)))
		d.Lengths = "two modes"
		d.note("%.0f%% are %.0f times longer", 100*share, factor)
		short := 1 / (1 - share + share*factor)
		d.length = func() float64 {
			if d.random.Float64() < share {
				return factor * short * jitter()
			}
			return short * jitter()
		}
	}
}

func (d *draft) note(format string, args ...any) { d.about += ", " + fmt.Sprintf(format, args...) }

func (d *draft) uniform(low, high float64) float64 { return low + (high-low)*d.random.Float64() }

func (d *draft) logUniform(low, high float64) float64 {
	return math.Exp(d.uniform(math.Log(low), math.Log(high)))
}

// lengths converts a number of mean task lengths to a time.
func (d *draft) lengths(n float64) time.Duration { return time.Duration(n * float64(d.mean)) }

// add appends a task whose length is scaled by factor.
func (d *draft) add(arrival time.Duration, factor float64) {
	d.Tasks = append(d.Tasks, trace.Task{Arrival: arrival, Duration: d.lengths(factor * d.length())})
}

// batch adds n tasks that arrive together.
func (d *draft) batch(at time.Duration, n float64) {
	for range int(n) {
		d.add(at, 1)
	}
}

// arrivals adds Poisson arrivals that would keep so many workers busy.
func (d *draft) arrivals(from, to time.Duration, workers float64) {
	for at := from; at < to; at += d.lengths(d.random.ExpFloat64() / workers) {
		d.add(at, 1)
	}
}

// lengthen scales the tasks for which factor says so.
func (d *draft) lengthen(factor func(arrival time.Duration) float64) {
	for i, task := range d.Tasks {
		d.Tasks[i].Duration = time.Duration(float64(task.Duration) * factor(task.Arrival))
	}
}
