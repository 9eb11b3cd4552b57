package loads_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/loads"
)

// These are a small part of the scoreboard in bench/ceiling.

func TestIsNeverNoticeablyWorseThanAFixedMax(t *testing.T) {
	const n = 175
	scores, err := loads.ScoreAll(t.Context(), loads.Harmless, 0, n)
	require.NoError(t, err)
	var sum, near float64
	for _, s := range scores {
		assert.GreaterOrEqual(t, s.OfMax, 0.9, s.Load)
		if sum += s.OfMax; s.OfMax >= 0.97 {
			near++
		}
	}
	t.Logf("mean %.4f, and %.3f at 0.97 or more", sum/n, near/n)
	assert.GreaterOrEqual(t, sum/n, 0.995)
	assert.GreaterOrEqual(t, near/n, 0.95)
}

func TestNearsTheBestFixedSizeUnderContention(t *testing.T) {
	const n = 48
	scores, err := loads.ScoreAll(t.Context(), loads.Contended, 0, n)
	require.NoError(t, err)
	var whole, later float64
	for _, s := range scores {
		// Where a few tasks are very long, Max is ahead of the best size for a time: it has done more of the short ones.
		assert.True(t, s.OfMax >= 0.9 || s.OfBest >= 1, "%.3f of Max: %s", s.OfMax, s.Load)
		whole, later = whole+s.OfBest/n, later+s.OfBestLater/n
	}
	t.Logf("%.3f in the whole run, and %.3f in its second half", whole, later)
	assert.GreaterOrEqual(t, whole, 0.88)
	assert.GreaterOrEqual(t, later, 0.9)
}
