package scaling

import (
	"time"

	"github.com/tidepool/tidepool/internal/deque"
)

// A shadow is the slots that there would be if the loop's decisions were applied.
//
// In the past, and while it only observes, the loop is judged by these. Judged by
// the real ones, it would take the credit for another autoscaler's spare
// replicas, learn to ask for too few, and miss the goal once it took over.
type shadow struct {
	ready    int
	starting deque.Deque[order] // each for more slots than the one before
}

type order struct {
	at    time.Time
	slots int
}

func (s *shadow) ask(now time.Time, slots int) {
	s.ready = min(s.ready, slots)
	for s.starting.Len() > 0 && s.starting.At(s.starting.Len()-1).slots >= slots {
		now = s.starting.PopBack().at // those slots have been on their way since then
	}
	if slots > s.ready {
		s.starting.PushBack(order{now, slots})
	}
}

func (s *shadow) queue(t Totals, startDelay time.Duration) queue {
	for s.starting.Len() > 0 && t.Time.Sub(s.starting.At(0).at) >= startDelay {
		s.ready = s.starting.PopFront().slots
	}
	q := queue{slots: float64(s.ready), running: t.Running}
	if q.running >= q.slots { // or else the tasks waited for lack of slots that the loop did ask for
		q.waiting = t.Waiting
	}
	return q
}
