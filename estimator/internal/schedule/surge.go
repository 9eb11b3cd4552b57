package schedule

import "math"

const (
	// A surge is a rise of surgeDeviations above the base. It began when the load
	// was last within calmDeviations of the base, and ends when it is again.
	surgeDeviations = 3.5
	calmDeviations  = 2
	// baseDelays is the memory of the base. A slower rise is no surge: the forecast follows it.
	baseDelays = 2
	// wander is the share by which a real load varies, however many tasks it has.
	wander = 0.05
	// clumpingIntervals is the memory of how arrivals clump, and mostClumping
	// bounds what one sample says of that, as a multiple of what is known.
	clumpingIntervals = 1000
	mostClumping      = 5
	// longestDelays is how long a surge lasts before it becomes the new base.
	longestDelays = 8
	// climbShare is the least rise, as a share of the height so far, that counts as still climbing.
	climbShare = 0.15
	// alikeRatio is the most by which the heights of two surges with one cause differ.
	alikeRatio = 2.5
)

// A surge is a sudden rise in load.
type surge struct {
	Start  float64 `json:"start"`
	Base   float64 `json:"base"`   // the load before it, in workers
	Height float64 `json:"height"` // in workers above the base
	Slope  float64 `json:"slope"`  // in workers a second: it never rose above this line from its start
	Climb  float64 `json:"climb"`  // how long it took to get near its height
	Length float64 `json:"length"`
}

func alike(height, other float64) bool {
	return height < alikeRatio*other && other < alikeRatio*height
}

// A detector cuts surges out of the load.
type detector struct {
	base   float64 // in workers; it stands still during a surge
	calmAt float64

	arrivals float64 // in the last sample
	clumping float64 // the variance of arrivals beyond that of random ones, as a multiple of it

	surging bool
	current surge
	climbed float64 // the height at current.Climb
}

// deviation is how far demand moves from a level by chance.
func (d *detector) deviation(level float64) float64 {
	return math.Sqrt((1+max(0, d.clumping))*(level+0.5) + wander*wander*level*level)
}

// restart takes the present load as the base.
func (d *detector) restart(o *Observation) { d.base, d.calmAt, d.surging = o.Level, o.Time, false }

// earliestStart is the earliest that a surge which has not ended yet may have begun.
func (d *detector) earliestStart(o *Observation) float64 {
	if d.surging {
		return d.current.Start
	}
	return max(d.calmAt, o.Time-o.Seconds-baseDelays*o.Delay)
}

// observe reports whether the current surge has just ended.
func (d *detector) observe(o *Observation) (ended bool) {
	d.measureClumping(o)
	deviations := (o.Level - d.base) / d.deviation((o.Level+d.base)/2)
	calm := deviations < calmDeviations
	if calm {
		d.calmAt = o.Time
	}
	if !d.surging && deviations > surgeDeviations {
		d.current = surge{Start: d.earliestStart(o), Base: d.base}
		d.surging, d.climbed = true, 0
	}
	if !d.surging {
		d.base += (o.Level - d.base) * o.Seconds / (baseDelays*o.Delay + o.Seconds)
		return false
	}
	d.measure(o)
	if !calm && d.current.Length >= longestDelays*o.Delay {
		d.restart(o)
		return true
	}
	d.surging = !calm
	return calm
}

// measureClumping compares each sample only with the one before, so that surges hardly count.
func (d *detector) measureClumping(o *Observation) {
	excess := 0.0
	if sum := o.Arrivals + d.arrivals; sum > 0 { // for random arrivals, the difference has a variance of the sum
		difference := o.Arrivals - d.arrivals
		excess = min(difference*difference/sum, mostClumping*(1+d.clumping)) - 1
	}
	d.clumping += (excess - d.clumping) * o.Seconds / (clumpingIntervals*o.Interval + o.Seconds)
	d.arrivals = o.Arrivals
}

func (d *detector) measure(o *Observation) {
	s := &d.current
	height := o.Level - d.base
	s.Length = max(o.Time-s.Start, o.Seconds)
	s.Height, s.Slope = max(s.Height, height), max(s.Slope, height/s.Length)
	if height > (1+climbShare)*d.climbed {
		s.Climb, d.climbed = s.Length, height
	}
}
