package size

import "github.com/tidepool/tidepool/internal/deque"

// outlooksPerLead bounds the outlooks that wait to be judged, however short the interval.
const outlooksPerLead = 16

// An outlook is what the planner expects one lead from when it was made.
type outlook struct {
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

// pending holds outlooks until what they foretold can be seen.
type pending struct{ queue deque.Deque[outlook] }

func (p *pending) add(o *outlook, lead float64) {
	if n := p.queue.Len(); n == 0 || o.madeAt-p.queue.At(n-1).madeAt >= lead/outlooksPerLead {
		p.queue.PushBack(*o)
	}
}

// due returns the newest outlook made by the given time, or nil if there is none.
func (p *pending) due(madeBy float64) *outlook {
	madeBy += 1e-9 // so that rounding does not skip an outlook made at that very time
	for p.queue.Len() > 1 && p.queue.At(1).madeAt <= madeBy {
		p.queue.PopFront()
	}
	if p.queue.Len() == 0 || p.queue.At(0).madeAt > madeBy {
		return nil
	}
	return p.queue.At(0)
}

func (p *pending) clear() {
	for p.queue.Len() > 0 {
		p.queue.PopFront()
	}
}
