package size

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/tidepool/tidepool/internal/deque"
)

const (
	// The load is averaged over this many spans: 2, 8, 32, 128 and 512 delays.
	spans        = 5
	shortestSpan = 2
	spanRatio    = 4

	// learningRate is the share of its error that the blend corrects in a delay.
	// Faster than this, the weights mostly follow noise.
	learningRate = 0.04
	// powerDelays is the memory of the usual size of changes and errors, against
	// which a correction is scaled. A change far above it is learnt at once.
	powerDelays = 40
	// minPower, in workers squared, makes it ignore errors near zero while the pool is idle.
	minPower = 0.1
	// maxWeight lets the blend carry a trend on, by up to as much again.
	maxWeight = 2
	// breakDeviations is how far both load and demand must be from a forecast to
	// show that the past no longer applies. Noise does not go that far.
	breakDeviations = 5
	// After a break, every span shrinks to settleAge delays for settleDelays, which leaves 2% of the old load.
	settleDelays = 2
	settleAge    = 0.5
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

	weights [spans]float64 // of a prediction's changes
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
		f.age = settleAge * s.delay
	}
	f.age += s.seconds
	span := shortestSpan * s.delay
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
	f.age = s.delay
}

// learn corrects the weights by normalised least mean squares.
func (f *forecaster) learn(s *step, due *prediction) {
	if !due.unsettled && min(math.Abs(f.load()-due.forecast), math.Abs(s.demand-due.forecast)) > breakDeviations*due.deviation {
		f.settling = settleDelays * s.delay
	}
	residual := s.demand - f.blend(due)
	size := floats.Dot(due.changes[:], due.changes[:])
	delays := min(1, s.seconds/s.delay)
	f.power += (size + residual*residual - f.power) * delays / powerDelays
	if size < 1e-9 {
		return
	}
	gain := min(delays*learningRate/(f.power+minPower), 0.5/size) // never more than half the error at once
	for i, change := range due.changes {
		f.weights[i] = min(maxWeight, max(0, f.weights[i]+gain*residual*change))
	}
}

func (f *forecaster) predict(s *step, p *prediction) {
	p.base, p.unsettled = s.demand, f.settling > 0
	for i, load := range f.loads {
		p.changes[i], p.base = p.base-load, load
	}
	p.forecast = max(0, f.blend(p))
}

func (f *forecaster) blend(p *prediction) float64 {
	return p.base + floats.Dot(f.weights[:], p.changes[:])
}

// predictionsPerLead bounds the predictions that wait to be judged, however short the interval.
const predictionsPerLead = 16

// A prediction is what the planner expects one lead from when it was made.
type prediction struct {
	madeAt float64

	// From the forecaster.
	base      float64        // the load over the longest span
	changes   [spans]float64 // how each shorter view differs from the next longer
	forecast  float64        // of demand
	unsettled bool           // it was made during a break in the load

	// From the history.
	expected    float64 // demand that an arrival will find, itself included
	deviation   float64 // the standard deviation of that
	arrivalRate float64 // a second
}

// pending holds predictions until they can be compared with what happened.
type pending struct{ queue deque.Deque[prediction] }

func (p *pending) add(next *prediction, lead float64) {
	if n := p.queue.Len(); n == 0 || next.madeAt-p.queue.At(n-1).madeAt >= lead/predictionsPerLead {
		p.queue.PushBack(*next)
	}
}

// due returns the newest prediction made by the given time, or nil if there is none.
func (p *pending) due(madeBy float64) *prediction {
	madeBy += 1e-9 // so that rounding does not skip a prediction made at that very time
	for p.queue.Len() > 1 && p.queue.At(1).madeAt <= madeBy {
		p.queue.PopFront()
	}
	if p.queue.Len() == 0 || p.queue.At(0).madeAt > madeBy {
		return nil
	}
	return p.queue.At(0)
}

// clear keeps the memory, so that no later step allocates.
func (p *pending) clear() {
	for p.queue.Len() > 0 {
		p.queue.PopFront()
	}
}
