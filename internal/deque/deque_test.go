package deque_test

import (
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tidepool/tidepool/internal/deque"
)

func TestBehavesLikeASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var d deque.Deque[int]
		var want []int
		pop := func(check func()) func(*rapid.T) {
			return func(t *rapid.T) {
				if len(want) == 0 {
					t.Skip("empty")
				}
				check()
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				for _, item := range rapid.SliceOfN(rapid.Int(), 1, 5).Draw(t, "items") {
					d.PushBack(item)
					want = append(want, item)
				}
			},
			"push front": func(t *rapid.T) {
				item := rapid.Int().Draw(t, "item")
				d.PushFront(item)
				want = append([]int{item}, want...)
			},
			"pop front": pop(func() {
				require.Equal(t, want[0], d.PopFront())
				want = want[1:]
			}),
			"pop back": pop(func() {
				require.Equal(t, want[len(want)-1], d.PopBack())
				want = want[:len(want)-1]
			}),
			"": func(t *rapid.T) {
				require.Equal(t, len(want), d.Len())
				for i, item := range want {
					require.Equal(t, item, *d.At(i))
				}
			},
		})
	})
}

func TestKeepsNothingAliveOnceRemoved(t *testing.T) {
	var d deque.Deque[*[64]byte]
	d.PushBack(new([64]byte))
	d.PushBack(new([64]byte))
	front, back := weak.Make(d.PopFront()), weak.Make(d.PopBack())
	runtime.GC()
	assert.Nil(t, front.Value())
	assert.Nil(t, back.Value())
	runtime.KeepAlive(&d)
}
