package sim

import (
	"time"

	"github.com/tidepool/tidepool/internal/deque"
	"github.com/tidepool/tidepool/internal/queue"
)

// A line holds a pool's waiting tasks. They are served in order, unless they
// have deadlines and the pool is Tidepool's: then it is as in a live pool.
type line struct {
	inOrder deque.Deque[waiter] // ahead of the callers
	callers *queue.Queue[waiter]
}

func (l *line) Len() int {
	if l.callers == nil {
		return l.inOrder.Len()
	}
	return l.inOrder.Len() + l.callers.Len()
}

func (l *line) push(w waiter, deadline time.Duration) {
	if l.callers == nil {
		l.inOrder.PushBack(w)
		return
	}
	l.callers.Push(&queue.Waiter[waiter]{Value: w, Arrived: w.arrived, Timeout: deadline})
}

// insert puts a task behind so many others, or all if they are fewer.
func (l *line) insert(w waiter, behind int) {
	l.inOrder.PushFront(w)
	for i := range min(behind, l.inOrder.Len()-1) {
		*l.inOrder.At(i), *l.inOrder.At(i + 1) = *l.inOrder.At(i + 1), w
	}
}

// next removes the task whose turn it is. If that is hopeless it cannot finish in time.
func (l *line) next(now time.Duration) (w waiter, hopeless bool) {
	if l.inOrder.Len() > 0 {
		return l.inOrder.PopFront(), false
	}
	place, hopeless := l.callers.Next(now)
	return place.Value, hopeless
}

// since returns when the task that has waited longest arrived. There must be one.
func (l *line) since() time.Duration {
	if l.inOrder.Len() > 0 {
		return l.inOrder.At(0).arrived
	}
	return l.callers.Oldest().Arrived
}

func (l *line) popOldest() waiter {
	if l.inOrder.Len() > 0 {
		return l.inOrder.PopFront()
	}
	place := l.callers.Oldest()
	l.callers.Remove(place)
	return place.Value
}

// excused is how many tasks may start above the limit, because that is tentative and they have waited long.
func (l *line) excused() int {
	if l.callers == nil {
		return 0
	}
	return l.inOrder.Len()
}
