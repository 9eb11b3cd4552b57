package loads

import (
	"time"

	"github.com/tidepool/tidepool/sim"
)

// Recovering returns the load of the given seed. Its downstream is in trouble for a while, and then harmless.
// It is scored as a harmless load, from 2 s or five task lengths after the last caller of the trouble has gone.
func Recovering(seed uint64) Load {
	var d *draft
	var trouble sim.Conditions
	if seed%2 == 0 {
		d = newDraft("after refusals above an edge", seed)
		trouble.RefuseAbove = int(d.logUniform(2, float64(d.Max)/4))
	} else {
		d = newDraft("after contention", seed)
		trouble.Capacity = int(d.logUniform(float64(d.Max)/16, float64(d.Max)/2))
	}
	d.note("%d at once", trouble.RefuseAbove+trouble.Capacity)
	d.Model.Deadline = d.lengths(d.logUniform(10, 100))
	d.Model.Warmup = d.interrupt(trouble, d.logUniform(10, 400)) + max(2*time.Second, 5*d.mean) + d.Model.Deadline
	d.either(d.Model.Warmup + d.span())
	if trouble.RefuseAbove > 0 { // callers who are refused get through their tasks far sooner
		d.batch(0, 6*float64(min(d.Max, d.Model.Callers))*float64(d.Model.Warmup/d.mean))
	}
	return d.Load
}
