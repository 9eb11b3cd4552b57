// Package ranking says which of two simulated results is the better.
package ranking

import (
	"cmp"
	"math"
	"slices"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/sim"
)

// Compare orders two results of one model, the better first. Those that meet the goal come
// first, cheapest first. The rest follow by how near they come or, where
// concurrency can hurt, by the work that they get done and then by how soon.
func Compare(a, b sim.Result, goal controller.Config, model sim.Model) int {
	cheaper := cmp.Compare(a.WorkerSeconds, b.WorkerSeconds)
	switch {
	case Meets(a, goal) && Meets(b, goal):
		return cheaper
	case Meets(a, goal) == Meets(b, goal) && Contended(model):
		return cmp.Or(compareRoughly(b.Goodput, a.Goodput), compareRoughly(secondsToFinish(a), secondsToFinish(b)), cheaper)
	default:
		return cmp.Or(cmp.Compare(b.WithinTarget, a.WithinTarget), cheaper)
	}
}

// Meets reports whether a result meets the goal.
func Meets(r sim.Result, goal controller.Config) bool {
	return r.WithinTarget >= goal.WithDefaults().TargetShare
}

// Contended reports whether concurrency ever slows or overloads the downstream, so that more workers can be worse.
func Contended(model sim.Model) bool {
	suffers := func(c sim.Change) bool {
		return c.Alpha > 0 || c.Beta > 0 || c.Capacity > 0 || c.OverloadAbove > 0 || c.RefuseAbove > 0
	}
	return suffers(sim.Change{Conditions: model.Downstream.Conditions}) || slices.ContainsFunc(model.Downstream.Changes, suffers)
}

// compareRoughly goes in steps of 1%, so that a tiny difference does not outweigh the next measure.
func compareRoughly(a, b float64) int {
	return cmp.Compare(math.Round(100*math.Log(a)), math.Round(100*math.Log(b)))
}

// secondsToFinish is a task's mean time from arrival to end. The wait alone would favour starting every task at once.
func secondsToFinish(r sim.Result) float64 {
	return r.WaitMean.Seconds() + r.BusySeconds/float64(max(r.Completed, 1))
}
