package size

import (
	"math"
)

const (
	// spreadPerDeviation turns a standard deviation into a spread: the workers
	// that cut misses by a factor of e. At 1 miss in 100 a normal distribution
	// needs 0.5, and real tails are a little longer.
	spreadPerDeviation = 0.55
	// maxNarrowing bounds how much a generous target wait narrows the spread. Waiting
	// absorbs chance crowding, but not a rise in load that lasts.
	maxNarrowing = 2
)

// spreadOf returns the spread of demand around a forecast. The target wait is in task
// lengths. A task that finds no worker free may still start in time as others
// finish, which in Erlang's model steepens the tail by that much for each worker.
// Half of that is credited, against the spread of random arrivals.
func spreadOf(forecast, deviation, wait float64) float64 {
	narrowing := 1 + wait*randomScatter(forecast)/4
	return spreadPerDeviation * deviation / min(maxNarrowing, narrowing)
}

// worthKeeping returns the size at which one more worker stops paying for itself.
//
// With n workers a share exp(−(n − expected) / spread) of arrivals find none
// free, so the nth prevents 1/spread of those misses. The stake is what it would
// cost, each second, if all arrivals missed. The half worker allows for rounding.
func worthKeeping(expected, spread, stake float64) float64 {
	if stake <= 0 {
		return 0
	}
	return expected - 0.5 + spread*math.Log(stake/spread)
}

const (
	// The size is left alone from this many spreads below the target to this many,
	// and one worker, above it. Within that band it would save less than the starts would cost.
	bandBelow = 0.5
	bandAbove = 1.5
	// driftDelays is how slowly the size creeps to the target within the band.
	driftDelays = 35
	// dropDelays is how quickly workers above the band go. Keeping one much longer
	// than it would take to replace costs more than the risk of needing it again.
	dropDelays = 0.5
)

// A steadySize follows a target that changes at every step.
type steadySize struct {
	level   float64 // follows the target
	workers float64 // follows the level in whole numbers, and does not switch back and forth when that is near a half
}

// follow moves the size toward the target, and never far below the forecast.
// While workers are scheduled for a surge, those above the size are not its to keep.
func (z *steadySize) follow(s *step, target, spread, forecast float64, scheduled bool) {
	if have := float64(s.Workers + s.Starting); have > z.workers && !scheduled {
		z.level, z.workers = max(z.level, have), have // those started on demand are paid for, and were needed
	}
	level := target + (z.level-target)*fade(s.seconds, driftDelays*s.delay)
	if top := target + bandAbove*spread + 1; z.level > top {
		level = min(level, top+(z.level-top)*fade(s.seconds, dropDelays*s.delay))
	}
	z.level = max(level, target-bandBelow*spread, forecast)
	z.workers = max(math.Floor(z.level), min(z.workers, math.Round(z.level)))
}
