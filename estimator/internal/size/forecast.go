package size

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// The load is averaged over this many spans: 2, 8, 32, 128 and 512 strides.
	spans        = 5
	shortestSpan = 2
	spanRatio    = 4

	// learningRate is the share of its error that the blend corrects in a stride.
	// Faster than this, the weights mostly follow noise.
	learningRate = 0.04
	// powerStrides is the memory of the usual size of changes and errors, against
	// which a correction is scaled. A change far above it is learnt at once.
	powerStrides = 40
	// minPower, in workers squared, stops it learning from the dying traces of a load that has gone.
	minPower = 0.1
	// maxWeight lets the blend carry a trend on, by up to as much again.
	maxWeight = 2
	// breakDeviations is how far both load and demand must be from a forecast to
	// show that the past no longer applies. Noise does not go that far.
	breakDeviations = 5
	// After a break, every span shrinks to settleAge strides for settleStrides, which leaves 2% of the old load.
	settleStrides = 2
	settleAge     = 0.5
)

// A forecaster predicts demand one lead ahead.
//
// It starts from the load over the longest span, and adds a learnt share of
// each change from there down to demand now. Where tasks outlast the start
// delay it learns to trust the present; where the load is steady, the past.
type forecaster struct {
	loads    [spans]float64 // in busy workers, shortest span first
	age      float64        // seconds of samples in them
	settling float64        // seconds until a break is over

	weights [spans]float64 // of an outlook's changes
	power   float64
}

func newForecaster() forecaster {
	// Until it knows better, it takes slow changes to be real and quick ones to be mostly noise.
	return forecaster{weights: [spans]float64{0.3, 0.3, 0.5, 0.8, 1}}
}

func (f *forecaster) load() float64 { return max(0, f.loads[0]) }

func (f *forecaster) observe(s *step) {
	if f.settling > 0 {
		f.settling -= s.seconds
		f.age = settleAge * s.stride
	}
	f.age += s.seconds
	span := shortestSpan * s.stride
	for i := range f.loads {
		f.loads[i] += (s.load - f.loads[i]) * s.seconds / min(span+s.seconds, f.age)
		span *= spanRatio
	}
}

// restart forgets the past, and takes the load to be as given.
func (f *forecaster) restart(s *step, load float64) {
	for i := range f.loads {
		f.loads[i] = load
	}
	f.age = s.stride
}

// learn corrects the weights by normalised least mean squares.
func (f *forecaster) learn(s *step, due *outlook) {
	if !due.unsettled && min(math.Abs(f.load()-due.forecast), math.Abs(s.demand-due.forecast)) > breakDeviations*due.deviation {
		f.settling = settleStrides * s.stride
	}
	miss := s.demand - f.blend(due)
	size := floats.Dot(due.changes[:], due.changes[:])
	strides := min(1, s.seconds/s.stride)
	f.power += (size + miss*miss - f.power) * strides / powerStrides
	if size < 1e-9 {
		return
	}
	gain := min(strides*learningRate/(f.power+minPower), 0.5/size) // never more than half the error at once
	for i, change := range due.changes {
		f.weights[i] = min(maxWeight, max(0, f.weights[i]+gain*miss*change))
	}
}

func (f *forecaster) predict(s *step, o *outlook) {
	o.base, o.unsettled = s.demand, f.settling > 0
	for i, load := range f.loads {
		o.changes[i], o.base = o.base-load, load
	}
	o.forecast = max(0, f.blend(o))
}

func (f *forecaster) blend(o *outlook) float64 {
	return o.base + floats.Dot(f.weights[:], o.changes[:])
}
