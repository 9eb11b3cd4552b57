package tune

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

// How much worse the stresses make things.
const (
	moreTraffic  = 2
	slowerStarts = 3
	stallTasks   = 5 // a stall lasts as long as this many mean tasks
	// A restart is scored for this many start delays or mean tasks, and a minute at least.
	restartLengths = 10
	// shortestDelay is the shortest stall, and the shortest slow start.
	shortestDelay = time.Second
)

func (t *tuner) stress(ctx context.Context) error {
	settings := []evidence.Setting{t.found.Adaptive.Best.Setting, t.fixed(t.found.FixedSize)}
	if t.current != nil {
		settings = append(settings, *t.current)
	}
	t.found.Stresses = []evidence.Stress{
		{Trouble: evidence.Traffic},
		{Trouble: evidence.Stall, Length: roundDuration(max(shortestDelay, stallTasks*t.meanDuration()))},
		{Trouble: evidence.SlowTasks},
		{Trouble: evidence.SlowStarts, Length: max(shortestDelay, slowerStarts*t.model.StartDelay)},
		{Trouble: evidence.Restart, Length: roundDuration(max(time.Minute, restartLengths*t.model.StartDelay, restartLengths*t.meanDuration()))},
	}
	if t.found.For == evidence.Gate { // it starts no workers
		t.found.Stresses = slices.DeleteFunc(t.found.Stresses, func(s evidence.Stress) bool { return s.Trouble == evidence.SlowStarts })
	}
	group, ctx := errgroup.WithContext(ctx)
	for i := range t.found.Stresses {
		group.Go(func() error {
			s := &t.found.Stresses[i]
			r, err := t.under(s)
			if err == nil {
				s.Scores, err = t.scoreAll(ctx, r, split{}, settings...)
			}
			return err
		})
	}
	return group.Wait()
}

// under returns the replay with one thing made worse.
func (r replay) under(s *evidence.Stress) (_ replay, err error) {
	downstream := &r.model.Downstream
	switch s.Trouble {
	case evidence.Traffic:
		r.tasks, err = trace.Scale(r.tasks, moreTraffic, r.model.Seed)
	case evidence.Stall:
		from := r.busiest(s.Length)
		downstream.Changes = append(slices.Clone(downstream.Changes),
			sim.Change{At: from, Conditions: sim.Conditions{Stalled: true}},
			sim.Change{At: from + s.Length, Conditions: conditionsAt(*downstream, from+s.Length)})
	case evidence.SlowTasks:
		r.tasks = slices.Clone(r.tasks)
		for i := range r.tasks {
			r.tasks[i].Duration = time.Duration(evidence.SlowerTasks * float64(r.tasks[i].Duration))
		}
	case evidence.SlowStarts:
		r.model.StartDelay = s.Length
	case evidence.Restart:
		r = r.part(r.busiest(s.Length), s.Length)
	}
	return r, err
}

// part returns a stretch of the replay as one of its own, in which every policy begins with nothing learnt.
func (r replay) part(from, length time.Duration) replay {
	part := replay{model: r.model}
	for _, task := range r.tasks {
		if task.Arrival -= from; task.Arrival >= 0 && task.Arrival < length {
			part.tasks = append(part.tasks, task)
		}
	}
	part.model.Start, part.model.Warmup = cmp.Or(r.model.Start, simrun.DefaultStart).Add(from), 0
	part.model.Downstream = sim.Downstream{Conditions: conditionsAt(r.model.Downstream, from)}
	for _, c := range r.model.Downstream.Changes {
		if c.At -= from; c.At > 0 {
			part.model.Downstream.Changes = append(part.model.Downstream.Changes, c)
		}
	}
	return part
}

func conditionsAt(d sim.Downstream, at time.Duration) sim.Conditions {
	latest := sim.Change{Conditions: d.Conditions}
	for _, c := range d.Changes {
		if c.At >= latest.At && c.At <= at {
			latest = c
		}
	}
	return latest.Conditions
}
