package source

import (
	"math"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/scaler/internal/config"
	"github.com/tidepool/tidepool/scaler/internal/mock"
)

const interval = 15 * time.Second

var origin = time.Unix(1_800_000_000, 0)

func newSource(t *testing.T, prometheus mock.Prometheus) *Source {
	t.Helper()
	client, err := api.NewClient(api.Config{Address: "http://127.0.0.1", RoundTripper: mock.Transport{Handler: prometheus}})
	require.NoError(t, err)
	return New(v1.NewAPI(client), &config.Workload{Queries: config.Queries{Running: `busy{job="work"}`}, Interval: interval})
}

func TestTasksThatAreStoredLateAreCountedOnce(t *testing.T) {
	for _, lag := range []time.Duration{0, 2 * time.Second, 50 * time.Second} {
		var now time.Time
		s := newSource(t, func(_ string, at time.Time) mock.Figures {
			stored := now.Add(-lag).Truncate(interval)
			if at.After(stored) {
				return mock.Figures{"completed": 0, "scraped": float64(stored.Unix())}
			}
			return mock.Figures{"completed": 7, "scraped": float64(at.Unix())}
		})
		for i := range 20 {
			now = origin.Add(time.Duration(i) * interval)
			r, err := s.Read(t.Context(), now)
			require.NoError(t, err)
			if now.Sub(origin) >= lag {
				assert.InDelta(t, 7, r.Completed, 0, "at tick %d, with a lag of %v", i, lag)
			}
		}
	}
}

func TestHistoryHasEachTickOnceWithItsGapsMissing(t *testing.T) {
	gap, end := origin.Add(time.Hour), origin.Add(30*time.Hour)
	s := newSource(t, func(_ string, at time.Time) mock.Figures {
		if at.Equal(gap) {
			return nil
		}
		return mock.Figures{"running": float64(at.Unix())}
	})
	want := origin
	for from := origin; !from.After(end); {
		readings, next, err := s.History(t.Context(), from, end)
		require.NoError(t, err)
		for _, r := range readings {
			require.Equal(t, want, r.Time)
			require.True(t, r.Running == float64(want.Unix()) || want.Equal(gap) && math.IsNaN(r.Running))
			want = want.Add(interval)
		}
		from = next
	}
	assert.Equal(t, interval, want.Sub(end), "it stops after the last tick")
}

func TestTheAgeOfAQueryIsThatOfItsFirstSelector(t *testing.T) {
	assert.Equal(t, "timestamp(a:b{x=~\"y{2}\\\"\"}\n)", timestamp(`sum by (pod) (a:b{x=~"y{2}\""}) + c{}`))
	assert.Equal(t, "timestamp(busy\n)", timestamp("busy"))
}
