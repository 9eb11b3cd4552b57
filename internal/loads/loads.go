// Package loads draws workloads at random, and scores the ceiling on them beside fixed sizes.
//
// On a harmless load nothing downstream contends, so a fixed pool of Max is the
// best there is. On a contended one a far smaller pool gets as much done, or more.
package loads

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

// grace is the delay of a batch that nobody notices.
const grace = 100 * time.Millisecond

// A Load is tasks, and the world that they run in.
type Load struct {
	Kind, Lengths string // of the load, and of the distribution of its tasks' lengths
	Tasks         []trace.Task
	Model         sim.Model
	Max           int

	best        int           // the best fixed size, if the load is contended
	lengthAtMax time.Duration // the mean length of a task among Max
	about       string
}

// A Score compares Tidepool with fixed sizes. Each share is 1 if it does as well.
type Score struct {
	Load          string // described in full
	Kind, Lengths string

	// OfMax is against a fixed Max. On a harmless load it is the lower of the
	// speed and 1 less the extra share of tasks that were late or failed.
	OfMax float64

	// For a contended load: successes against the best fixed size, in the whole run and its second half.
	OfBest, OfBestLater float64
	// Settled is when the downstream first gave 0.9 of its best, in task lengths as they run at Max.
	Settled float64
}

// ScoreAll draws the loads of n seeds from first on, and replays each under default settings and at fixed sizes.
func ScoreAll(ctx context.Context, draw func(seed uint64) Load, first, n int) ([]Score, error) {
	scores := make([]Score, n)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range scores {
		group.Go(func() (err error) {
			l, s := draw(uint64(first+i)), &scores[i]
			*s, err = l.score(ctx)
			s.Load, s.Kind, s.Lengths = fmt.Sprintf("%s, Max %d, %s", l.Kind, l.Max, l.about), l.Kind, l.Lengths
			return err
		})
	}
	return scores, group.Wait()
}

func (l Load) score(ctx context.Context) (Score, error) {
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
		speed = (ours.successes() + 1) / (plain.successes() + 1)
	}
	extraLate := plain.WithinTarget - ours.WithinTarget
	if l.Model.Callers > l.Max { // they all queue at any limit, unless their tasks happen to end together
		extraLate = 0
	}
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
	var observer simrun.Observer
	if l.best > 0 {
		work := func(n int) float64 { return float64(n) * l.Model.Downstream.Speed(n) }
		r.settled = l.Model.Until
		observer = simrun.Observer{Every: l.Model.Until / 1000, Snapshot: func(s simrun.Snapshot) {
			if s.Time <= l.Model.Until/2 {
				r.halfway = float64(s.Completions - s.Failures)
			}
			if s.Queued > 0 && work(s.Busy) >= 0.9*work(l.best) {
				r.settled = min(r.settled, s.Time)
			}
		}}
	}
	r.Result, err = sim.Run(simrun.WithObserver(ctx, observer), l.Tasks, policy, l.Model)
	return r, err
}
