package queue

import (
	"cmp"
	"math/bits"

	"github.com/tidepool/tidepool/internal/list"
)

// A line holds the waiters whose timeouts are alike. Each list is in the order of arrival.
type line[T any] struct {
	kind       int
	late       list.List[*Waiter[T]] // passed over
	waiting    list.List[*Waiter[T]] // the rest, who all came later
	overloaded bool
}

func (l *line[T]) oldest() *Waiter[T] { return cmp.Or(l.late.Front(), l.waiting.Front()) }

func (l *line[T]) newest() *Waiter[T] { return cmp.Or(l.waiting.Back(), l.late.Back()) }

// lineFor returns the line for w. The timeouts in one are less than four times apart, so there are 34 at most.
func (q *Queue[T]) lineFor(w *Waiter[T]) *line[T] {
	kind := (bits.Len64(uint64(w.Timeout)) + 1) / 2
	if w.Timeout == 0 && w.Cancellable {
		kind = -1
	}
	for _, l := range q.lines {
		if l.kind == kind {
			return l
		}
	}
	q.lines = append(q.lines, &line[T]{kind: kind})
	return q.lines[len(q.lines)-1]
}

// oldestLine returns the line of the waiter that came first. The queue must not be empty.
func (q *Queue[T]) oldestLine() (oldest *line[T]) {
	first := q.count
	for _, l := range q.lines {
		if w := l.oldest(); w != nil && w.number <= first {
			oldest, first = l, w.number
		}
	}
	return oldest
}
