// Package loads draws workloads at random, and scores the ceiling on them beside fixed sizes.
//
// On a harmless load nothing downstream contends, so a fixed pool of Max is the
// best there is. On a contended one a far smaller pool gets as much done, or more.
package loads

import (
	"context"
	"fmt"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

// grace is the delay of a batch that nobody notices.
const grace = 100 * time.Millisecond

// A Load is tasks, and the world that they run in.
type Load struct {
	Kind  string
	Tasks []trace.Task
	Model sim.Model
	Max   int

	best        int           // the best fixed size, if the load is contended
	lengthAtMax time.Duration // the mean length of a task among Max
	about       string
}

func (l Load) String() string { return fmt.Sprintf("%s, Max %d, %s", l.Kind, l.Max, l.about) }

// A Score compares Tidepool with fixed sizes. Each share is 1 if it does as well.
type Score struct {
	// OfMax is against a fixed Max. On a harmless load it is the lower of the
	// speed and 1 less the extra share of tasks that were late or failed.
	OfMax float64

	// For a contended load: successes against the best fixed size, in the whole run and its second half.
	OfBest, OfBestLater float64
	// Settled is when the downstream first gave 0.9 of its best, in task lengths as they run at Max.
	Settled float64
}

// Score replays the load under default settings, and at fixed sizes.
func (l Load) Score(ctx context.Context) (Score, error) {
	ours, err := l.replay(ctx, sim.Adaptive(controller.Config{Max: l.Max}))
	if err != nil {
		return Score{}, err
	}
	// Workers that start slowly make tasks wait at any limit, and that is not the ceiling's doing.
	plain := sim.Fixed(l.Max)
	if l.Model.StartDelay > 0 {
		plain = sim.Adaptive(controller.Config{Max: l.Max, NoCeiling: true})
	}
	atMax, err := l.replay(ctx, plain)
	if err != nil || l.best == 0 {
		return Score{OfMax: l.harm(ours, atMax)}, err
	}
	best, err := l.replay(ctx, sim.Fixed(l.best))
	return Score{
		OfMax:       ours.Goodput / max(atMax.Goodput, 1e-9),
		OfBest:      ours.Goodput / best.Goodput,
		OfBestLater: (ours.successes() - ours.halfway) / (best.successes() - best.halfway),
		Settled:     float64(ours.settled) / float64(l.lengthAtMax),
	}, err
}

func (l Load) harm(ours, plain replay) float64 {
	speed := float64(plain.End+grace) / float64(ours.End)
	if l.Model.Until > 0 {
		speed = ours.Goodput / plain.Goodput
	}
	extraLate := plain.WithinTarget - ours.WithinTarget
	return min(1, speed, 1-extraLate, 1-(ours.lostShare()-plain.lostShare()))
}

// A replay is one policy's run on a load.
type replay struct {
	sim.Result
	halfway float64       // successes in the first half
	settled time.Duration // see Score.Settled
}

func (r replay) successes() float64 { return float64(r.Completed - r.Failed) }
func (r replay) lostShare() float64 { return float64(r.Failed+r.Rejected) / float64(max(1, r.Tasks)) }

func (l Load) replay(ctx context.Context, policy sim.Policy) (r replay, err error) {
	var observer sim.Observer
	if l.best > 0 {
		work := func(n int) float64 { return float64(n) * l.Model.Downstream.Speed(n) }
		r.settled = l.Model.Until
		observer = sim.Observer{Every: l.Model.Until / 1000, Snapshot: func(s sim.Snapshot) {
			if s.Time <= l.Model.Until/2 {
				r.halfway = float64(s.Completions - s.Failures)
			}
			if s.Queued > 0 && work(s.Busy) >= 0.9*work(l.best) {
				r.settled = min(r.settled, s.Time)
			}
		}}
	}
	r.Result, err = sim.Watch(ctx, l.Tasks, policy, l.Model, observer)
	return r, err
}
