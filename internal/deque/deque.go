// Package deque is a double-ended queue on a ring that grows as needed.
package deque

// A Deque is empty and ready to use as its zero value. It is not safe for concurrent use.
type Deque[T any] struct {
	ring       []T // its length is a power of two
	head, size int
}

// Len returns the number of items.
func (d *Deque[T]) Len() int { return d.size }

// At returns the item i places from the front. There must be one.
func (d *Deque[T]) At(i int) *T { return &d.ring[(d.head+i)&(len(d.ring)-1)] }

// PushBack adds an item at the back.
func (d *Deque[T]) PushBack(item T) {
	if d.size == len(d.ring) {
		d.grow()
	}
	*d.At(d.size) = item
	d.size++
}

// PushFront adds an item at the front.
func (d *Deque[T]) PushFront(item T) {
	if d.size == len(d.ring) {
		d.grow()
	}
	d.head--
	d.size++
	*d.At(0) = item
}

// PopFront removes the item at the front. There must be one.
func (d *Deque[T]) PopFront() T {
	item := take(d.At(0))
	d.head++
	d.size--
	return item
}

// PopBack removes the item at the back. There must be one.
func (d *Deque[T]) PopBack() T {
	d.size--
	return take(d.At(d.size))
}

// take clears the slot, so that the ring keeps nothing alive.
func take[T any](slot *T) (item T) {
	item, *slot = *slot, item
	return item
}

func (d *Deque[T]) grow() {
	ring := make([]T, max(8, 2*len(d.ring)))
	for i := range d.size {
		ring[i] = *d.At(i)
	}
	d.ring, d.head = ring, 0
}
