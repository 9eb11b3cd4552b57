// Package list links values through a field of their own. Unlike container/list, it allocates nothing.
package list

// A Link is a value's place in a [List], and is in one at most. The zero value is in none.
type Link[T any] struct {
	value      T
	list       *List[T]
	prev, next *Link[T]
}

// A List is empty at first, and must not be copied after use.
type List[T any] struct {
	front, back *Link[T]
	len         int
}

// Len returns the number of values.
func (l *List[T]) Len() int { return l.len }

// Front returns the first value, or the zero T.
func (l *List[T]) Front() T { return l.front.valueOrZero() }

// Back returns the last value, or the zero T.
func (l *List[T]) Back() T { return l.back.valueOrZero() }

// Push adds value at the back by k, which must be in no list.
func (l *List[T]) Push(k *Link[T], value T) {
	k.value, k.list, k.prev = value, l, l.back
	if l.back == nil {
		l.front = k
	} else {
		l.back.next = k
	}
	l.back = k
	l.len++
}

// Listed reports whether k is in a list.
func (k *Link[T]) Listed() bool { return k.list != nil }

// Next returns the value after k's, or the zero T.
func (k *Link[T]) Next() T { return k.next.valueOrZero() }

// Remove takes k out of its list. It must be in one.
func (k *Link[T]) Remove() {
	l := k.list
	if k.prev == nil {
		l.front = k.next
	} else {
		k.prev.next = k.next
	}
	if k.next == nil {
		l.back = k.prev
	} else {
		k.next.prev = k.prev
	}
	l.len--
	k.list, k.prev, k.next = nil, nil, nil
}

func (k *Link[T]) valueOrZero() (value T) {
	if k != nil {
		value = k.value
	}
	return value
}
