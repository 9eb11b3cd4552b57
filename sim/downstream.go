package sim

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tidepool/tidepool/window"
)

// refusalSpeedup is how many times sooner a task ends if it is refused.
const refusalSpeedup = 10

// A Downstream is whatever the tasks of all replicas run against.
type Downstream struct {
	Conditions          // from time 0
	Changes    []Change // in any order
}

// A Change replaces the downstream's conditions from a given time.
type Change struct {
	At time.Duration
	Conditions
}

// Conditions say how the downstream responds to n tasks running at once. Under
// the zero value each task takes the time that the trace gives it, and succeeds.
type Conditions struct {
	// Each task advances at 1 / (1 + Alpha(n−1) + Beta·n(n−1)) of its solo speed:
	// the Universal Scalability Law.
	Alpha, Beta float64
	// Capacity, if set, is how many tasks really run at once. More share their speed.
	Capacity int
	// Slowdown, if set, multiplies every task's length at any concurrency.
	Slowdown float64
	// Stalled stops all progress.
	Stalled bool
	// FailureShare of tasks fail at any concurrency, as on bad input.
	FailureShare float64
	// OverloadAbove, if set, makes a task that starts among n fail as an overload
	// with probability 1 − OverloadAbove/n, after its full time, as a conflict does.
	OverloadAbove int
	// RefuseAbove, if set, is how many tasks the downstream accepts at once. More
	// fail as overloads after a tenth of their time, as with HTTP status 429.
	RefuseAbove int
	// RefuseShare of tasks are refused in that way at any concurrency. 1 is an outage.
	RefuseShare float64
}

func (d Downstream) validate() error {
	err := d.Conditions.validate()
	for _, c := range d.Changes {
		err = cmp.Or(err, notNegative("a change's time", c.At), c.validate())
	}
	return err
}

func (c Conditions) validate() error {
	return cmp.Or(
		notNegative("Alpha", c.Alpha),
		notNegative("Beta", c.Beta),
		notNegative("Capacity", c.Capacity),
		notNegative("Slowdown", c.Slowdown),
		notNegative("FailureShare", c.FailureShare),
		notNegative("OverloadAbove", c.OverloadAbove),
		notNegative("RefuseAbove", c.RefuseAbove),
		notNegative("RefuseShare", c.RefuseShare),
	)
}

// Speed is the share of its solo speed at which each of n running tasks advances.
func (c Conditions) Speed(n int) float64 {
	if c.Stalled {
		return 0
	}
	running := float64(max(1, n))
	speed := 1 / ((1 + (c.Alpha+c.Beta*running)*(running-1)) * cmp.Or(c.Slowdown, 1))
	if c.Capacity > 0 && n > c.Capacity {
		speed *= float64(c.Capacity) / running
	}
	return speed
}

// A downstream runs tasks. They all advance at one speed, so a single progress
// counter stands for them all, and a task ends when that reaches its mark.
type downstream struct {
	conditions Conditions
	changes    []Change // still to come, earliest first
	ideal      bool     // the conditions are the zero value
	random     *rand.Rand

	running  agenda[job]   // by the progress at which each ends
	refused  int           // how many of those are only waiting to be told so
	progress time.Duration // solo time that a task running since time 0 would have had
	asOf     time.Duration
	speed    float64
	nextEnd  time.Duration
}

func newDownstream(spec Downstream, random *rand.Rand) downstream {
	changes := slices.Clone(spec.Changes)
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.At, b.At) })
	d := downstream{changes: changes, random: random}
	d.set(spec.Conditions)
	return d
}

// start returns a new job, with only its outcome filled in.
func (d *downstream) start(now, duration time.Duration) *job {
	d.advance(now)
	refused := !d.ideal && d.refuses()
	if refused {
		duration /= refusalSpeedup
	}
	j := d.running.push(d.progress + duration)
	*j = job{refused: refused}
	switch {
	case refused:
		d.refused++
		j.outcome = window.Overloaded
	case !d.ideal:
		j.outcome = d.drawOutcome(d.accepted())
	}
	d.retime()
	return j
}

func (d *downstream) accepted() int { return d.running.len() - d.refused }

func (d *downstream) refuses() bool {
	c := &d.conditions
	return c.RefuseAbove > 0 && d.accepted() >= c.RefuseAbove || c.RefuseShare > 0 && d.random.Float64() < c.RefuseShare
}

func (d *downstream) drawOutcome(running int) window.Outcome {
	switch c := &d.conditions; {
	case c.OverloadAbove > 0 && d.random.Float64()*float64(running) > float64(c.OverloadAbove):
		return window.Overloaded
	case c.FailureShare > 0 && d.random.Float64() < c.FailureShare:
		return window.Failed
	default:
		return window.Succeeded
	}
}

// finish removes the task that ends at nextEnd. It stays valid until the next start.
func (d *downstream) finish() *job {
	d.progress, d.asOf = max(d.progress, d.running.next()), d.nextEnd
	j := d.running.pop()
	if j.refused {
		d.refused--
	}
	d.retime()
	return j
}

func (d *downstream) nextChange() time.Duration {
	if len(d.changes) == 0 {
		return never
	}
	return d.changes[0].At
}

// change applies the change that is due at nextChange.
func (d *downstream) change() {
	d.advance(d.changes[0].At)
	d.set(d.changes[0].Conditions)
	d.changes = d.changes[1:]
}

func (d *downstream) set(c Conditions) {
	d.conditions, d.ideal, d.speed = c, c == Conditions{}, 1
	d.retime()
}

func (d *downstream) advance(now time.Duration) {
	elapsed := now - d.asOf
	if d.speed != 1 {
		elapsed = time.Duration(math.Round(float64(elapsed) * d.speed))
	}
	d.progress, d.asOf = d.progress+elapsed, now
}

// retime works out the speed and the next end, after the tasks or the conditions changed.
func (d *downstream) retime() {
	if !d.ideal {
		d.speed = d.conditions.Speed(d.accepted())
	}
	left := max(0, d.running.next()-d.progress)
	switch {
	case d.running.len() == 0 || float64(left) >= d.speed*float64(horizon):
		d.nextEnd = never
	case d.speed == 1:
		d.nextEnd = d.asOf + left
	default:
		d.nextEnd = d.asOf + time.Duration(math.Round(float64(left)/d.speed))
	}
}
