package size

import "math"

const (
	// The size is left alone from this many spreads below the target to this many,
	// and one worker, above it. Within that band it would save less than the starts would cost.
	bandBelow = 0.5
	bandAbove = 1.5
	// driftStrides is how slowly the size creeps to the target within the band.
	driftStrides = 35
	// shedStrides is how quickly workers above the band go. Keeping one much longer
	// than it would take to replace costs more than the risk of needing it again.
	shedStrides = 0.5
)

// A hold turns a restless target into a steady size.
type hold struct {
	level   float64 // follows the target
	workers float64 // follows the level in whole numbers, and does not flicker when that hovers
}

// follow moves the size toward the target, and never far below the forecast.
// While workers are scheduled for a surge, those above the size are not its to keep.
func (h *hold) follow(s *step, target, spread, forecast float64, scheduled bool) {
	if have := float64(s.Workers + s.Starting); have > h.workers && !scheduled {
		h.level, h.workers = max(h.level, have), have // those started on demand are paid for, and were needed
	}
	level := target + (h.level-target)*fade(s.seconds, driftStrides*s.stride)
	if top := target + bandAbove*spread + 1; h.level > top {
		level = min(level, top+(h.level-top)*fade(s.seconds, shedStrides*s.stride))
	}
	h.level = max(level, target-bandBelow*spread, forecast)
	h.workers = max(math.Floor(h.level), min(h.workers, math.Round(h.level)))
}
