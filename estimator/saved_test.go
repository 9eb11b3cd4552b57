package estimator

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/estimator/internal/ceiling"
)

func TestALimitIsStillSavedWhileThePoolDrains(t *testing.T) {
	var found foundLimit
	found.update(ceiling.Saved{Limit: 8}, time.Second)
	found.update(ceiling.Saved{}, 50*time.Second)
	assert.Equal(t, 8, found.Limit)
	found.update(ceiling.Saved{}, 20*time.Second)
	assert.Zero(t, found.Limit)
}

func TestOnlyARecentLimitIsRestored(t *testing.T) {
	for ago, limit := range map[time.Duration]int{time.Minute: 8, time.Hour: 100} {
		e, err := Restore(Goal{Max: 100, Interval: time.Second}, []byte(`{"ceiling": {"limit": 8, "task_nanoseconds": 1000000}}`), ago)
		require.NoError(t, err)
		assert.Equal(t, limit, e.Suggestion().Ceiling)
	}
}
