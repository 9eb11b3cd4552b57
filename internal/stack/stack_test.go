package stack_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/stack"
)

func TestEachMarkIsFoundOnlyInsideItsOwnCall(t *testing.T) {
	var marks []*stack.Mark
	for range 300 {
		marks = append(marks, stack.NewMark())
	}
	for i, m := range marks {
		m.Call(func() {
			require.Equal(t, i, stack.Find(marks...))
			require.Equal(t, -1, stack.Find(marks[i+1:]...))
		})
	}
	assert.Equal(t, -1, stack.Find(marks...))
}

func TestTheInnermostMarkIsFound(t *testing.T) {
	outer, inner := stack.NewMark(), stack.NewMark()
	outer.Call(func() {
		inner.Call(func() { assert.Equal(t, []int{1, 0}, []int{stack.Find(outer, inner), stack.Find(inner, outer)}) })
	})
}

func TestAMarkIsFoundAtAnyDepthButNotFromAnotherGoroutine(t *testing.T) {
	outer, inner := stack.NewMark(), stack.NewMark()
	var descend func(depth int)
	descend = func(depth int) {
		require.Zero(t, stack.Find(outer), "%d calls to go", depth)
		if depth > 0 {
			inner.Call(func() { descend(depth - 1) })
		}
	}
	outer.Call(func() {
		descend(200)
		var other sync.WaitGroup
		other.Go(func() { assert.Equal(t, -1, stack.Find(outer)) })
		other.Wait()
	})
}
