package list_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tidepool/tidepool/internal/list"
)

func TestAListAgreesWithASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var l list.List[int]
		var links [6]list.Link[int]
		want := []int{}
		for _, n := range rapid.SliceOf(rapid.IntRange(1, len(links)-1)).Draw(t, "values to add or remove") {
			if i := slices.Index(want, n); i < 0 {
				l.Push(&links[n], n)
				want = append(want, n)
			} else {
				links[n].Remove()
				want = slices.Delete(want, i, i+1)
			}
			got, last := []int{}, 0
			for v := l.Front(); v != 0; v = links[v].Next() {
				got, last = append(got, v), v
			}
			require.Equal(t, want, got)
			require.Equal(t, last, l.Back())
			require.Equal(t, len(want), l.Len())
			require.Equal(t, slices.Contains(want, n), links[n].Listed())
		}
	})
}
