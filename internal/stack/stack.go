// Package stack lets a goroutine find out which pool's task it is running.
//
// A context cannot tell: a plain func() has none, and a task may hand its context to
// another goroutine and run on. A call that is still on the stack is proof. So each
// pool calls its tasks through a sequence of frames that no other pool has, and looks
// for that sequence when a caller is about to wait.
package stack

import (
	"runtime"
	"slices"
	"sync/atomic"
)

var marks atomic.Uint64

// A Mark is a sequence of frames: one for each digit of its number, in base 4.
type Mark struct {
	number uint64
	frames []uintptr
}

// NewMark returns a mark that is like no other.
func NewMark() *Mark {
	m := &Mark{number: marks.Add(1)}
	depth := 2 // Call, and the spell that calls fn
	for n := m.number; n > 0; n /= 4 {
		depth++
	}
	m.Call(func() {
		m.frames = make([]uintptr, depth)
		runtime.Callers(2, m.frames)
	})
	return m
}

// Call calls fn with m on the stack. It takes a few nanoseconds.
//
//go:noinline
func (m *Mark) Call(fn func()) { spell(m.number, fn) }

// spell makes each call from a different line, which is what tells the frames apart.
func spell(n uint64, fn func()) {
	switch {
	case n == 0:
		fn()
	case n%4 == 0:
		spell(n/4, fn)
	case n%4 == 1:
		spell(n/4, fn)
	case n%4 == 2:
		spell(n/4, fn)
	default:
		spell(n/4, fn)
	}
}

// Find returns the index of the innermost of the marks that this goroutine is inside, or -1.
// It takes about a microsecond.
func Find(marks ...*Mark) (i int) {
	search(func(f Frames) bool {
		i = f.innermost(marks...)
		return i >= 0
	})
	return i
}

// Frames are a goroutine's stack at one moment.
type Frames []uintptr

// Here returns those of the calling goroutine.
func Here() Frames { return search(func(Frames) bool { return false }) }

// search passes more and more of the innermost frames to enough, until it agrees
// or there are no more. So deep recursion does not pay for its depth at each level.
func search(enough func(Frames) bool) Frames {
	for size := 24; ; size *= 4 {
		frames := make(Frames, size)
		if frames = frames[:runtime.Callers(3, frames)]; enough(frames) || len(frames) < size {
			return frames
		}
	}
}

// Has reports whether the goroutine was inside m.
func (f Frames) Has(m *Mark) bool { return f.innermost(m) == 0 }

func (f Frames) innermost(marks ...*Mark) int {
	for ; len(f) > 0; f = f[1:] {
		for i, m := range marks {
			if len(f) >= len(m.frames) && slices.Equal(f[:len(m.frames)], m.frames) {
				return i
			}
		}
	}
	return -1
}
