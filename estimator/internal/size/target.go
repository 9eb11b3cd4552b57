package size

import "math"

const (
	// spreadPerDeviation turns a standard deviation into a spread: the workers
	// that cut misses by a factor of e. At 1 miss in 100 a normal distribution
	// needs 0.5, and real tails are a little longer.
	spreadPerDeviation = 0.55
	// maxRelief bounds how much a generous target wait narrows the spread. Waiting
	// absorbs chance crowding, but not a rise in load that lasts.
	maxRelief = 2
)

// spreadOf returns the spread of demand around a forecast. Patience is the target wait in task
// lengths. A task that finds no worker free may still start in time as others
// finish, which in Erlang's model steepens the tail by that much for each worker.
// Half of that is credited, against the spread of random arrivals.
func spreadOf(forecast, deviation, patience float64) float64 {
	relief := 1 + patience*scale(forecast)/4
	return spreadPerDeviation * deviation / min(maxRelief, relief)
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
