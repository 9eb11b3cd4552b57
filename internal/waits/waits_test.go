package waits

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestABoundBelongsToTheBucketBelowIt(t *testing.T) {
	for i, bound := range Bounds {
		var got, want Histogram
		got.Observe(bound, 2)
		got.Observe(bound+1, 3)
		want[i], want[i+1] = 2, 3
		assert.Equal(t, want, got)
	}
}

func TestQuantile(t *testing.T) {
	var h Histogram
	assert.Zero(t, h.Quantile(0.99))
	h.Observe(0, 50)
	h.Observe(70*ms, 40)
	h.Observe(time.Hour, 10)
	assert.Zero(t, h.Quantile(0.5))
	assert.InDelta(t, 75*ms, h.Quantile(0.7), 10)
	assert.Equal(t, 5*time.Minute, h.Quantile(0.99))
}
