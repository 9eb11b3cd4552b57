package daemon

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tidepool/tidepool/scaler/internal/cluster"
)

// longestStart tells a start from a return to readiness, for which a pod keeps the same single time.
const longestStart = time.Hour

func plausibleStart(pod cluster.Pod) bool {
	return !pod.Restarted && pod.Took >= 0 && pod.Took <= longestStart
}

// guessStart returns the start delay that pods show which were ready before the scaler
// looked. It is the shortest, since any of them may have been unready in between.
func guessStart(ready []cluster.Pod, otherwise time.Duration) (_ time.Duration, shown bool) {
	for _, pod := range ready {
		if plausibleStart(pod) && (!shown || pod.Took < otherwise) {
			otherwise, shown = pod.Took, true
		}
	}
	return otherwise, shown
}

// starts holds when each pod was last seen ready, so that its start is measured only once.
type starts map[types.UID]time.Time

// update returns how long each pod took that is ready for the first time.
func (s starts) update(ready []cluster.Pod) (took []time.Duration) {
	now := time.Now()
	for _, pod := range ready {
		if _, known := s[pod.UID]; !known && plausibleStart(pod) {
			took = append(took, pod.Took)
		}
		s[pod.UID] = now
	}
	for uid, at := range s {
		if now.Sub(at) > longestStart {
			delete(s, uid)
		}
	}
	return took
}
