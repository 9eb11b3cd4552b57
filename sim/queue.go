package sim

import (
	"time"

	"github.com/tidepool/tidepool/internal/deque"
	"github.com/tidepool/tidepool/internal/queue"
)

// A taskQueue holds a pool's waiting tasks. They are served in order, unless they
// have deadlines and the pool is Tidepool's: then it is as in a live pool.
type taskQueue struct {
	inOrder deque.Deque[waiter] // ahead of the callers
	callers *queue.Queue[waiter]
}

func (q *taskQueue) Len() int {
	if q.callers == nil {
		return q.inOrder.Len()
	}
	return q.inOrder.Len() + q.callers.Len()
}

func (q *taskQueue) push(w waiter, deadline time.Duration) {
	if q.callers == nil {
		q.inOrder.PushBack(w)
		return
	}
	q.callers.Push(&queue.Waiter[waiter]{Value: w, Arrived: w.arrived, Timeout: deadline})
}

// insert puts a task behind so many others, or all if they are fewer.
func (q *taskQueue) insert(w waiter, behind int) {
	q.inOrder.PushFront(w)
	for i := range min(behind, q.inOrder.Len()-1) {
		*q.inOrder.At(i), *q.inOrder.At(i + 1) = *q.inOrder.At(i + 1), w
	}
}

// next removes the task whose turn it is. If that is hopeless it cannot finish in time.
func (q *taskQueue) next(now time.Duration) (w waiter, hopeless bool) {
	if q.inOrder.Len() > 0 {
		return q.inOrder.PopFront(), false
	}
	place, hopeless := q.callers.Next(now)
	return place.Value, hopeless
}

// since returns when the task that has waited longest arrived. There must be one.
func (q *taskQueue) since() time.Duration {
	if q.inOrder.Len() > 0 {
		return q.inOrder.At(0).arrived
	}
	return q.callers.Oldest().Arrived
}

func (q *taskQueue) popOldest() waiter {
	if q.inOrder.Len() > 0 {
		return q.inOrder.PopFront()
	}
	place := q.callers.Oldest()
	q.callers.Remove(place)
	return place.Value
}

// excused is how many tasks may start above the limit, because that is tentative and they have waited long.
func (q *taskQueue) excused() int {
	if q.callers == nil {
		return 0
	}
	return q.inOrder.Len()
}
