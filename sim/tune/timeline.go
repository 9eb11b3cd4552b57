package tune

import (
	"context"
	"slices"
	"time"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim/trace"
	"github.com/tidepool/tidepool/window"
)

// timelineSlots is about as many as a phone has pixels to spare.
const timelineSlots = 240

// newTimeline covers from to to, in steps of a round length no shorter than shortest.
func newTimeline(from, to, shortest time.Duration) *evidence.Timeline {
	step := roundDuration(max(shortest, (to-from)/timelineSlots))
	return &evidence.Timeline{From: from, Step: step, Burst: step / 5, Slots: make([]evidence.Slot, (to-from)/step+1)}
}

// follow fills a timeline from a run of Tidepool's best setting. It hands the observer's snapshots and waits on.
func (t *tuner) follow(ctx context.Context, line *evidence.Timeline, observer simrun.Observer) error {
	countArrivals(line, t.tasks)
	var last simrun.Snapshot
	own := simrun.Observer{Every: min(t.goal.Interval, line.Step), Snapshot: func(s simrun.Snapshot) {
		addMeans(line, &last, &s)
		raisePeaks(line.At(s.Time), s.State)
		last = s
		if observer.Snapshot != nil {
			observer.Snapshot(s)
		}
	}}
	waits := map[*evidence.Slot][]time.Duration{} // those above zero
	own.Wait = func(w simrun.Wait) {
		raisePeaks(line.At(w.Arrival+w.Length), w.State)
		slot := line.At(w.Arrival)
		if slot != nil && w.Length > 0 {
			waits[slot] = append(waits[slot], w.Length)
		}
		if slot != nil && t.isLate(w) {
			slot.Late++
		}
		if observer.Wait != nil {
			observer.Wait(w)
		}
	}
	_, err := t.replay.run(ctx, t.found.Adaptive.Best.Policy(), own)
	for slot, lengths := range waits {
		slices.Sort(lengths)
		slot.LongestWait = lengths[len(lengths)-1]
		if i := len(lengths) - 1 - int((1-t.goal.TargetShare)*float64(slot.Arrivals)); i >= 0 {
			slot.GoalWait = lengths[i]
		}
	}
	return err
}

// addMeans shares the time between two snapshots among the slots that it covers, which in a silence are many.
func addMeans(t *evidence.Timeline, before, after *simrun.Snapshot) {
	for at := max(before.Time, t.From); at < after.Time && t.At(at) != nil; {
		slot := t.At(at)
		if (at-t.From)%t.Step == 0 {
			raisePeaks(slot, before.State)
		}
		end := min(after.Time, at+t.Step-(at-t.From)%t.Step)
		part := float64(end-at) / float64(after.Time-before.Time) / t.Step.Seconds()
		slot.MeanWorkers += part * (after.WorkerSeconds - before.WorkerSeconds)
		slot.MeanBusy += part * (after.BusySeconds - before.BusySeconds)
		at = end
	}
}

func raisePeaks(s *evidence.Slot, to window.State) {
	if s != nil {
		s.Workers, s.Busy, s.Queued = max(s.Workers, to.Workers+to.Starting), max(s.Busy, to.Busy), max(s.Queued, to.Queued)
	}
}

func countArrivals(t *evidence.Timeline, tasks []trace.Task) {
	var burst time.Duration
	inBurst := 0
	for _, task := range tasks {
		if b := (task.Arrival - t.From).Truncate(t.Burst); b != burst {
			burst, inBurst = b, 0
		}
		inBurst++
		if slot := t.At(task.Arrival); slot != nil {
			slot.Arrivals++
			slot.PeakRate = max(slot.PeakRate, float64(inBurst)/t.Burst.Seconds())
		}
	}
}

const (
	closeUpLength = time.Minute
	// closeUpLead is the time shown before the late tasks, and after them.
	closeUpLead    = 10 * time.Second
	closeUpMoments = 6
)

// drawTimelines follows the recommended Config through the whole trace, and then through its worst minute.
func (t *tuner) drawTimelines(ctx context.Context) (err error) {
	var late []time.Duration // arrivals
	t.found.Timeline = newTimeline(0, t.span(), t.goal.Interval)
	err = t.follow(ctx, t.found.Timeline, simrun.Observer{Wait: func(w simrun.Wait) {
		if w.Arrival >= t.model.Warmup && t.isLate(w) {
			late = append(late, w.Arrival)
		}
	}})
	if err != nil {
		return err
	}
	t.progress.ran()
	slices.Sort(late)
	t.found.CloseUp, err = t.closeUp(ctx, late)
	return err
}

func (t *tuner) closeUp(ctx context.Context, late []time.Duration) (*evidence.CloseUp, error) {
	interval := t.goal.Interval
	worst := t.busiest(closeUpLength - 2*closeUpLead)
	if len(late) > 0 {
		worst = late[densest(len(late), closeUpLength-2*closeUpLead, func(i int) time.Duration { return late[i] })]
	}
	from := max(0, worst-closeUpLead).Truncate(time.Second)
	length := min(closeUpLength, t.span()+interval)
	c := &evidence.CloseUp{Timeline: newTimeline(from, from+length-1, 0)}

	part := time.Duration(-1)
	err := t.follow(ctx, c.Timeline, simrun.Observer{Snapshot: func(s simrun.Snapshot) {
		if s.Time < from || s.Time >= from+length || s.Time%interval != 0 {
			return
		}
		if p := (s.Time - from) * closeUpMoments / length; p != part {
			part, c.Moments = p, append(c.Moments, s)
		} else if last := &c.Moments[len(c.Moments)-1]; s.Queued > last.Queued {
			*last = s
		}
	}})
	return c, err
}

// busiest returns the beginning of the scored stretch of the given length in which most tasks arrive.
func (r replay) busiest(length time.Duration) time.Duration {
	scored := r.tasks[r.firstScored():]
	return scored[densest(len(scored), length, func(i int) time.Duration { return scored[i].Arrival })].Arrival
}

// densest returns which of n sorted times has the most others within length after it.
func densest(n int, length time.Duration, at func(int) time.Duration) int {
	best, most, end := 0, 0, 0
	for i := range n {
		for end < n && at(end) <= at(i)+length {
			end++
		}
		if end-i > most {
			best, most = i, end-i
		}
	}
	return best
}
