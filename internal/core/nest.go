package core

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tidepool/tidepool/internal/stack"
)

// A task's context alone does not show that the task waits for whoever has it. It may have
// started a goroutine and run on, and to lend its slot then would run more than Max. So a task says so.

// nests counts the calls of [Nest] in progress, so that other programs never search a context.
var nests atomic.Int64

// A nest is one of them, and the context that it gives out.
type nest struct {
	context.Context
	frames stack.Frames

	mu    sync.Mutex
	ended bool
	turns map[*stack.Mark]chan struct{} // each holds a value while the slot at that gate or pool is lent
}

type nestKey struct{}

func (n *nest) Value(key any) any {
	if key == (nestKey{}) {
		return n
	}
	return n.Context.Value(key)
}

// Nest calls wait, and meanwhile lends the slots of the calling goroutine's
// tasks, one call at a time, to callers that have wait's context and find none free.
func Nest(ctx context.Context, wait func(context.Context) error) error {
	if wait == nil {
		return ErrNil
	}
	n := &nest{Context: OrBackground(ctx), frames: stack.Here(), turns: map[*stack.Mark]chan struct{}{}}
	nests.Add(1)
	defer nests.Add(-1)
	defer n.end()
	return wait(n)
}

// end takes the slots back.
func (n *nest) end() {
	n.mu.Lock()
	n.ended = true
	n.mu.Unlock()
	for _, turn := range n.turns {
		turn <- struct{}{}
	}
}

// TurnOf returns the channel to send on for the slot that ctx may borrow at c, or nil if there is none.
func (c *Core) TurnOf(ctx context.Context) chan struct{} {
	if nests.Load() == 0 || c.OwnWorkers {
		return nil
	}
	n, _ := ctx.Value(nestKey{}).(*nest)
	if n == nil {
		return nil
	}
	if !n.frames.Has(c.Mark) {
		return c.TurnOf(n.Context)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ended {
		return nil
	}
	if n.turns[c.Mark] == nil {
		n.turns[c.Mark] = make(chan struct{}, 1)
	}
	return n.turns[c.Mark]
}
