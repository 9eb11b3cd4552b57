package estimator

import (
	"encoding/json"
	"time"

	"github.com/tidepool/tidepool/estimator/internal/ceiling"
	"github.com/tidepool/tidepool/estimator/internal/size"
	"github.com/tidepool/tidepool/window"
)

// drainTime is how long a limit is still saved after it was given up. A pool gives it up when its load is taken away, just before it stops.
const drainTime = time.Minute

// A foundLimit is the latest limit that rested on evidence.
type foundLimit struct {
	ceiling.Saved
	age time.Duration
}

func (f *foundLimit) update(now ceiling.Saved, elapsed time.Duration) {
	if f.age += elapsed; now.Limit > 0 || f.age > drainTime {
		*f = foundLimit{Saved: now}
	}
}

// saved is what an [Estimator] keeps across a restart. Its JSON is part of a stored format.
type saved struct {
	size.Saved
	Ceiling ceiling.Saved `json:"ceiling"`
}

// Save returns what was learnt, as JSON.
func (e *Estimator) Save() ([]byte, error) {
	return json.Marshal(saved{e.size.Save(), e.found.Saved})
}

// Restore returns an estimator that goes on from what [Estimator.Save] returned some time ago.
func Restore(goal Goal, data []byte, ago time.Duration) (*Estimator, error) {
	var s saved
	if err := json.Unmarshal(data, &s); err != nil {
		return nil, err
	}
	planner, err := size.Restore(goal.waits(), s.Saved, ago)
	if err != nil {
		return nil, err
	}
	e := New(goal)
	e.size = planner
	if !goal.NoCeiling && ago < size.Lasts {
		e.ceiling.Resume(s.Ceiling)
	}
	e.conclude(new(window.Sample))
	return e, nil
}
