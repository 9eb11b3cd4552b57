package daemon

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tidepool/tidepool/scaler/internal/cluster"
)

// longestStart tells a start from a return to readiness, for which a pod keeps the same single time.
const longestStart = time.Hour

// starts finds how long pods took to become ready, once for each pod.
type starts struct {
	seen     map[types.UID]time.Time // when each was last ready; nil before the first look
	measured bool
}

func (s *starts) update(ready []cluster.Pod) (took []time.Duration) {
	first, now := s.seen == nil, time.Now()
	if first {
		s.seen = map[types.UID]time.Time{}
	}
	for _, pod := range ready {
		if _, known := s.seen[pod.UID]; !known && !pod.Restarted && pod.Took >= 0 && pod.Took <= longestStart {
			took = append(took, pod.Took)
		}
		s.seen[pod.UID] = now
	}
	for uid, at := range s.seen {
		if now.Sub(at) > longestStart {
			delete(s.seen, uid)
		}
	}
	s.measured = s.measured || len(took) > 0
	if first && len(took) > 0 { // any of these may have been unready since it started
		slices.Sort(took)
		return []time.Duration{took[(len(took)-1)/2]}
	}
	return took
}
