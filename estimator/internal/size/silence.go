package size

const (
	// The load is taken to have gone once a silence has lasted this many times
	// the longest before it, and this many strides more.
	silenceFactor  = 2
	silenceStrides = 30
	// gapStrides is the memory of the longest silence, counted while there is work.
	gapStrides = 10_000
)

// A silence tells a pause between bursts from the end of the load. The history
// alone would keep workers for hours, on the strength of bursts long past.
type silence struct{ seconds, longest float64 }

// update reports whether the load has gone.
func (q *silence) update(s *step) bool {
	if s.PeakDemand > 0 || s.Arrivals > 0 {
		q.longest = max(q.longest*fade(s.seconds, gapStrides*s.stride), q.seconds)
		q.seconds = 0
		return false
	}
	q.seconds += s.seconds
	return q.seconds > silenceFactor*q.longest+silenceStrides*s.stride
}
