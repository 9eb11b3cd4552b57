package size

import (
	"errors"
	"math"
	"time"

	"github.com/tidepool/tidepool/estimator/internal/schedule"
)

// Lasts is how long a saved size or limit says something about the load: long enough for a slow deploy.
const Lasts = 30 * time.Minute

// Saved is what a [Planner] keeps across a restart. Its JSON is part of a stored format.
type Saved struct {
	Size       int             `json:"size"`
	StartDelay float64         `json:"start_delay_seconds"`
	TaskLength float64         `json:"task_seconds"` // 0 if no task has ended
	Schedule   *schedule.Saved `json:"schedule,omitempty"`
}

// Save returns a copy of what was learnt.
func (p *Planner) Save() Saved {
	saved := Saved{Size: p.Size(), StartDelay: p.timing.startDelay.Seconds()}
	if p.timing.workerThroughput() > 0 {
		saved.TaskLength = p.timing.taskLength()
	}
	if p.surges.learner != nil {
		saved.Schedule = p.surges.learner.Save()
	}
	return saved
}

// Restore returns a planner that goes on from what was saved some time ago.
func Restore(goal Goal, saved Saved, ago time.Duration) (p *Planner, err error) {
	if min(saved.StartDelay, saved.TaskLength) < 0 || max(saved.StartDelay, saved.TaskLength) > math.MaxInt32 {
		return nil, errors.New("its start delay or task length is impossible")
	}
	p = New(goal)
	if saved.Schedule != nil {
		if p.surges.learner, err = schedule.Restore(saved.Schedule); err != nil {
			return nil, err
		}
	}
	p.timing.restore(saved)
	if ago < Lasts {
		p.restored, p.restoredFor = saved.Size, max(keepFor.Seconds(), coldDelays*(saved.StartDelay+saved.TaskLength))
	}
	return p, nil
}
