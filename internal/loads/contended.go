package loads

import (
	"time"

	"github.com/tidepool/tidepool/sim"
)

// Contended returns the load of the given seed. Seeds in a row take each kind on each curve in turn.
//
// A run lasts 2,000 task lengths, and at least 30 s. One that begins full lasts
// at least 200 lengths as they run at Max, since until then little has ended.
func Contended(seed uint64) Load {
	kind := []string{"arrivals", "surge", "backlog", "callers"}[seed%4]
	d := newDraft(kind, seed)
	work := d.drawCurve(seed / 4 % 3)
	span := max(d.lengths(2000), 30*time.Second)
	if kind == "backlog" || kind == "callers" {
		span = max(span, 200*d.lengthAtMax)
	}
	d.Model.Until = span
	switch kind {
	case "arrivals":
		d.arrivals(0, span, 1.5*work)
	case "surge":
		d.arrivals(0, span/5, 0.3*work)
		d.arrivals(span/5, span, 1.5*work)
	case "callers":
		d.Model.Callers = max(4*d.best, int(d.logUniform(0.5, 2)*float64(d.Max)))
		d.note("%d callers", d.Model.Callers)
		fallthrough
	default:
		d.batch(0, 1.3*work*float64(span/d.mean)+2*float64(d.Max))
	}
	return d.Load
}

// drawCurve sets the downstream and Max, and returns how many tasks' worth of work the best size does at once.
func (d *draft) drawCurve(curve uint64) float64 {
	d.best = int(d.logUniform(3, 101))
	d.Max = min(1000, int(d.logUniform(4, 32)*float64(d.best)))
	c := sim.Conditions{Capacity: d.best}
	if curve < 2 {
		alpha := []float64{0.02, 0.5}[curve]
		c = sim.Conditions{Alpha: alpha, Beta: (1 - alpha) / float64(d.best*d.best)}
	}
	d.note("%s with its knee at %d", []string{"steep", "gentle", "flat"}[curve], d.best)
	d.Model.Downstream.Conditions, d.lengthAtMax = c, d.lengths(1/c.Speed(d.Max))
	return float64(d.best) * c.Speed(d.best)
}
