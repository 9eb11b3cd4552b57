package estimator

import (
	"encoding/json"
	"time"

	"github.com/tidepool/tidepool/estimator/internal/ceiling"
	"github.com/tidepool/tidepool/estimator/internal/size"
	"github.com/tidepool/tidepool/window"
)

// saved is what an [Estimator] keeps across a restart. Its JSON is part of a stored format.
type saved struct {
	size.Saved
	Ceiling ceiling.Saved `json:"ceiling"`
}

// Save returns what was learnt, as JSON.
func (e *Estimator) Save() ([]byte, error) {
	return json.Marshal(saved{e.size.Save(), e.ceiling.Save()})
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
	if !goal.NoCeiling {
		e.ceiling.Resume(s.Ceiling)
	}
	e.conclude(new(window.Sample))
	return e, nil
}
