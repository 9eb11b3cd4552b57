package schedule

import "math"

const (
	// A surge is a rise of surgeDeviations above the base. It began when the load
	// was last within calmDeviations of the base, and ends when it is again.
	surgeDeviations = 3.5
	calmDeviations  = 2
	// baseStrides is the memory of the base. A slower rise is no surge: the forecast follows it.
	baseStrides = 2
	// noiseStrides is the memory of how far the load strays by chance.
	noiseStrides = 100
	medianRise = 0.75
	doubtFactor = 1
	// longestStrides is how long a surge lasts before it becomes the new base.
	longestStrides = 8
	// climbShare is the least rise, as a share of the height so far, that counts as still climbing.
	climbShare = 0.15
	// alikeRatio is the most by which the heights of two surges with one cause differ.
	alikeRatio = 2.5
)

// A surge is a sudden rise in load. Times are in seconds.
type surge struct {
	Start  float64 `json:"start"`  // since 1970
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
	noise  float64 // the variance of chance rises, as a multiple of that of random arrivals
	calmAt float64

	surging bool
	current surge
	climbed float64 // the height at current.Climb
}

// deviation is the standard deviation of demand around a level.
func (d *detector) deviation(level float64) float64 {
	return (1 + d.noise) * math.Sqrt(level+0.5)
}

// restart forgets the load, but not its noise.
func (d *detector) restart(o *Observation) {
	*d = detector{base: o.Level, noise: d.noise, calmAt: o.Time}
}

// observe reports whether the current surge has just ended.
func (d *detector) observe(o *Observation) (ended bool) {
	// Under random arrivals, twice the square root of demand has a deviation of 1 at any level.
	rise := 2 * (math.Sqrt(o.Level+0.5) - math.Sqrt(d.base+0.5))
	deviations := rise / (1 + d.noise)
	calm := deviations < calmDeviations
	if calm {
		d.calmAt = o.Time
	}
	if !d.surging && deviations > surgeDeviations {
		d.surging, d.climbed = true, 0
		d.current = surge{Start: max(d.calmAt, o.Time-o.Seconds-baseStrides*o.Stride)}
	}
	if !d.surging {
		if rise > 0 { // follows the median, which the beginnings of surges hardly move
			d.noise = max(0, d.noise+math.Copysign(min(1, o.Seconds/o.Stride)/noiseStrides, deviations-medianRise))
		}
		span := baseStrides * o.Stride
		if !calm {
			span *= doubtFactor
		}
		d.base += (o.Level - d.base) * o.Seconds / (span + o.Seconds)
		return false
	}
	d.measure(o)
	if !calm && d.current.Length >= longestStrides*o.Stride {
		d.restart(o)
		return true
	}
	d.surging = !calm
	return calm
}

func (d *detector) measure(o *Observation) {
	s := &d.current
	height := max(o.Level, o.Peak-calmDeviations*d.deviation(o.Peak)) - d.base
	s.Length = max(o.Time-s.Start, o.Seconds)
	s.Height, s.Slope = max(s.Height, height), max(s.Slope, height/s.Length)
	if height > (1+climbShare)*d.climbed {
		s.Climb, d.climbed = s.Length, height
	}
}
