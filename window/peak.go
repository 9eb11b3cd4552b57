package window

import "time"

// A Peak is the highest value of late: in the last Span at least, and in the last two at most.
type Peak struct {
	Span time.Duration

	current, previous int
	began             time.Time // of the current span
}

// Observe notes a value that was reached by now, and returns the peak.
func (p *Peak) Observe(now time.Time, value int) int {
	switch age := now.Sub(p.began); {
	case age >= 2*p.Span || age < 0:
		p.previous, p.current, p.began = 0, 0, now
	case age >= p.Span:
		p.previous, p.current, p.began = p.current, 0, p.began.Add(p.Span)
	}
	p.current = max(p.current, value)
	return max(p.current, p.previous)
}
