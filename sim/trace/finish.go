package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// finish merges what has been read into one trace, then cuts and scales it.
func (l *loader) finish() error {
	t := &l.trace
	t.Format = strings.Join(l.formats, "+")
	if err := l.checkOrigins(); err != nil {
		return err
	}
	if err := l.merge(); err != nil {
		return err
	}
	first, last := l.extent()
	switch {
	case first > last && len(t.Skips) == 0:
		return errors.New("found no tasks")
	case first > last:
		return fmt.Errorf("found no tasks, having skipped %v", l.commonestSkip())
	case last-first > MaxSpan:
		return fmt.Errorf("the trace spans more than the limit of %d years", MaxSpan/year)
	}
	if err := l.cutAndScale(first); err != nil {
		return err
	}
	if len(t.Tasks) == 0 {
		return fmt.Errorf("no tasks are left: the input spans %v, so check --from, --to and --scale", last-first)
	}
	if l.drew {
		l.note("durations were drawn from %v (seed %d)", l.opts.Service, l.opts.Seed)
	} else if l.opts.hasService() {
		l.note("--service was not used, since the input has durations of its own")
	}
	if l.origins[fromOffset] == "" {
		t.Start = time.Unix(0, int64(t.Tasks[0].Arrival)).In(cmp.Or(l.opts.Timezone, time.UTC))
	}
	rebase(t.Tasks)
	return nil
}

// merge puts all the tasks in order. It keeps a recording's columns only if every task has them.
func (l *loader) merge() error {
	t := &l.trace
	sortTasks(t.Tasks, t.Recorded)
	if err := l.replayRejected(); err != nil || len(l.others) == 0 && l.intervals == nil {
		return err
	}
	t.Tasks, t.Recorded = append(l.others, t.Tasks...), nil
	sortTasks(t.Tasks, nil)
	return nil
}

// checkOrigins refuses to merge inputs whose times may count from different instants.
func (l *loader) checkOrigins() error {
	offsets, epoch, unzoned := l.origins[fromOffset], l.origins[fromEpoch], l.origins[fromUnknownZone]
	switch dated := cmp.Or(epoch, unzoned); {
	case offsets != "" && dated != "":
		return fmt.Errorf("cannot merge %s, whose times are offsets, with %s, whose times are dates", offsets, dated)
	case epoch != "" && unzoned != "":
		return fmt.Errorf("cannot merge %s with %s, whose dates name no zone: pass --timezone", epoch, unzoned)
	}
	return nil
}

// extent returns the earliest and latest time at which a task may arrive. If none can, first is after last.
func (l *loader) extent() (first, last time.Duration) {
	first, last = math.MaxInt64, math.MinInt64
	if tasks := l.trace.Tasks; len(tasks) > 0 {
		first, last = tasks[0].Arrival, tasks[len(tasks)-1].Arrival
	}
	for _, part := range l.intervals {
		if part.tasks > 0 {
			first, last = min(first, part.from), max(last, part.to)
		}
	}
	return first, last
}

func (l *loader) commonestSkip() Skip {
	return slices.MaxFunc(l.trace.Skips, func(a, b Skip) int { return a.Rows - b.Rows })
}

// cutAndScale applies From, To and Scale.
func (l *loader) cutAndScale(first time.Duration) error {
	t := &l.trace
	from, to, err := l.opts.window(first, l.origins[fromOffset] == "")
	if err != nil {
		return err
	}
	factor := cmp.Or(l.opts.Scale, 1)
	lo, _ := slices.BinarySearchFunc(t.Tasks, Task{Arrival: from}, byArrival)
	hi, _ := slices.BinarySearchFunc(t.Tasks, Task{Arrival: max(from, to)}, byArrival)
	if left := len(t.Tasks) - (hi - lo); left > 0 {
		l.note("--from and --to left out %d of %d tasks", left, len(t.Tasks))
	}
	t.Tasks = t.Tasks[lo:hi]
	if t.Recorded != nil {
		t.Recorded = t.Recorded[lo:hi]
	}
	if factor != 1 {
		l.note("the traffic was scaled by %g (seed %d)", factor, l.opts.Seed)
		if t.Recorded != nil {
			t.recording = &Trace{Tasks: slices.Clone(t.Tasks), Recorded: t.Recorded, Columns: t.Columns}
			rebase(t.recording.Tasks)
			t.Recorded, t.factor, t.seed = nil, factor, l.opts.Seed
		}
		if t.Tasks, err = Scale(t.Tasks, factor, l.opts.Seed); err != nil {
			return fmt.Errorf("--scale: %w", err)
		}
	}
	if l.intervals == nil {
		return nil
	}
	return l.drawIntervals(from, to, factor)
}
