//nolint:thelper // the functions passed to inBubble are subtests
package pool_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/gauge"
	"github.com/tidepool/tidepool/pool"
)

// A history is what steady callers saw of their resources.
type history struct {
	mu          sync.Mutex
	uses        map[*conn]int
	first, last map[*conn]time.Time
	longestWait time.Duration
	fewestReady int
}

// keepBusy has callers use p, each call for 100 ms, until the function that it returns is called.
func keepBusy(t *testing.T, p *pool.ResourcePool[*conn], callers int) (stop func() *history) {
	require.NoError(t, p.WaitReady(t.Context()))
	h := &history{uses: map[*conn]int{}, first: map[*conn]time.Time{}, last: map[*conn]time.Time{}, fewestReady: callers}
	ctx, cancel := context.WithCancel(t.Context())
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for ctx.Err() == nil {
				asked := time.Now()
				assert.NoError(t, p.Use(t.Context(), func(_ context.Context, c *conn) error {
					h.note(c, asked, p.Stats().Workers)
					time.Sleep(100 * time.Millisecond)
					return nil
				}))
			}
		})
	}
	return func() *history { cancel(); all.Wait(); return h }
}

func (h *history) note(c *conn, asked time.Time, ready int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.uses[c]++; h.uses[c] == 1 {
		h.first[c] = time.Now()
	}
	h.last[c], h.longestWait, h.fewestReady = time.Now(), max(h.longestWait, time.Since(asked)), min(h.fewestReady, ready)
}

func TestResourcesThatWearOut(t *testing.T) {
	for name, option := range map[string]pool.Option{"uses": pool.WithMaxUses(300), "lifetime": pool.WithMaxLifetime(30 * time.Second)} {
		for _, most := range []int{8, 16} {
			inBubble(t, fmt.Sprintf("by %s, with Max %d", name, most), func(t *testing.T) {
				var open gauge.Gauge
				p := newResourcePool(t, pool.Config{Min: 8, Max: most, NoCeiling: true}, &open, 500*time.Millisecond, option)
				stop := keepBusy(t, p, 8)
				time.Sleep(80 * time.Second)
				h := stop()

				var firstEnd, lastEnd time.Duration // of the first eight
				for c, uses := range h.uses {
					life := h.last[c].Sub(h.first[c])
					assert.True(t, name == "uses" && uses <= 300 || name == "lifetime" && life <= 30*time.Second, "%d uses in %v", uses, life)
					if c.id <= 8 {
						firstEnd, lastEnd = min(life, cmp.Or(firstEnd, life)), max(lastEnd, life)
					}
				}
				assert.Greater(t, len(h.uses), 16)
				assert.Greater(t, lastEnd-firstEnd, 5*time.Second, "they do not end together")
				assert.LessOrEqual(t, open.Peak(), most)
				if most > 8 {
					assert.Zero(t, h.longestWait, "each replacement is ready first")
				} else {
					assert.Equal(t, 7, h.fewestReady, "they go one at a time")
				}
			})
		}
	}
	inBubble(t, "are used exactly once with a most of one", func(t *testing.T) {
		stop := keepBusy(t, newResourcePool(t, upTo(8), new(gauge.Gauge), time.Second, pool.WithMaxUses(1)), 4)
		time.Sleep(10 * time.Second)
		for _, uses := range stop().uses {
			assert.Equal(t, 1, uses)
		}
	})
	inBubble(t, "go at the end of their life even if no other opens", func(t *testing.T) {
		p, _ := opening(t, pool.Config{Min: 1, Max: 2}, onlyTheFirst(1), pool.WithMaxLifetime(time.Minute))
		time.Sleep(59 * time.Second)
		require.NoError(t, p.Use(within(t, time.Second), useAny))
		time.Sleep(2 * time.Second)
		require.ErrorIs(t, p.Use(within(t, time.Second), useAny), io.EOF)
	})
}

func onlyTheFirst(n int64) func(context.Context, int64) error {
	return func(_ context.Context, attempt int64) error {
		if attempt > n {
			return io.EOF
		}
		return nil
	}
}

func TestRetire(t *testing.T) {
	inBubble(t, "replaces a resource after its task, which succeeds", func(t *testing.T) {
		p := newResourcePool(t, upTo(1), new(gauge.Gauge), time.Second)
		first := connOf(t, p)
		p.Retire(t.Context()) // no task's
		require.NoError(t, p.Use(t.Context(), func(ctx context.Context, c *conn) error {
			p.Retire(ctx)
			time.Sleep(time.Minute)
			assert.True(t, c == first && !c.closed.Load())
			return nil
		}))
		assert.NotSame(t, first, connOf(t, p))
		assert.True(t, first.closed.Load())
		assert.Zero(t, p.Stats().Failed)
	})
}

func TestReplaceAll(t *testing.T) {
	for _, most := range []int{4, 8} {
		inBubble(t, fmt.Sprintf("goes on serving, with Max %d", most), func(t *testing.T) {
			var open gauge.Gauge
			p := newResourcePool(t, pool.Config{Min: 4, Max: most, NoCeiling: true}, &open, time.Second)
			stop := keepBusy(t, p, 4)
			time.Sleep(time.Second)
			require.NoError(t, p.ReplaceAll(t.Context()))
			h := stop()
			for c := range h.uses {
				assert.True(t, c.id > 4 || c.closed.Load())
			}
			assert.Equal(t, min(most-1, 4), h.fewestReady)
			assert.LessOrEqual(t, open.Peak(), most)
		})
	}
	inBubble(t, "opens one at a time", func(t *testing.T) {
		var open gauge.Gauge
		p := newResourcePool(t, pool.Config{Min: 4, Max: 8}, &open, time.Second)
		require.NoError(t, p.ReplaceAll(t.Context()))
		assert.Equal(t, []int{4, 5}, []int{open.Now(), open.Peak()})
		assert.Greater(t, connOf(t, p).id, int64(4))
	})
	inBubble(t, "keeps the old ones if no new one opens, and says why", func(t *testing.T) {
		p, _ := opening(t, pool.Config{Min: 4, Max: 8}, onlyTheFirst(4))
		require.ErrorIs(t, p.ReplaceAll(within(t, time.Minute)), io.EOF)
		assert.Equal(t, 4, p.Stats().Workers)
	})
	inBubble(t, "does not wait for the task that calls it", func(t *testing.T) {
		p := newResourcePool(t, upTo(1), new(gauge.Gauge), 0)
		require.ErrorContains(t, p.Do(t.Context(), p.ReplaceAll), "use Retire")
	})
}
