package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/internal/source"
)

// finish merges what has been read into one trace, then cuts and scales it.
func (l *loader) finish() error {
	t := &l.trace
	t.Source.Format = strings.Join(l.formats, "+")
	if err := l.checkOrigins(); err != nil {
		return err
	}
	if err := l.merge(); err != nil {
		return err
	}
	first, last := l.extent()
	switch {
	case first > last && len(t.Source.Skips) == 0:
		return errors.New("found no tasks")
	case first > last:
		return fmt.Errorf("found no tasks, having skipped %v", l.commonestSkip())
	case last-first > source.MaxSpan:
		return fmt.Errorf("the trace spans more than the limit of %d years", source.MaxSpan/year)
	}
	if err := l.cutAndScale(first); err != nil {
		return err
	}
	if len(t.Tasks) == 0 {
		return fmt.Errorf("no tasks are left: the input spans %v, so check --from, --to and --scale", last-first)
	}
	if l.drew {
		l.note("durations were drawn from %v (seed %d)", l.opts.Service.text(), l.opts.Seed)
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
	slices.SortStableFunc(l.recording, func(a, b row.Task) int { return cmp.Compare(a.Arrival, b.Arrival) })
	if err := l.replayRejected(); err != nil {
		return err
	}
	t := &l.trace
	if len(t.Tasks) == 0 && l.intervals == nil {
		t.Source.Recorded = l.recording
	}
	t.Tasks = slices.Grow(t.Tasks, len(l.recording))
	for _, task := range l.recording {
		t.Tasks = append(t.Tasks, Task{task.Arrival, task.Duration})
	}
	sortTasks(t.Tasks)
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

func (l *loader) commonestSkip() source.Skip {
	return slices.MaxFunc(l.trace.Source.Skips, func(a, b source.Skip) int { return a.Rows - b.Rows })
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
	if t.Source.Recorded != nil {
		t.Source.Recorded = t.Source.Recorded[lo:hi]
		for i := range t.Source.Recorded {
			t.Source.Recorded[i].Arrival -= t.Tasks[0].Arrival
		}
	}
	if factor != 1 {
		l.note("the traffic was scaled by %g (seed %d)", factor, l.opts.Seed)
		t.Source.Scale, t.Source.Seed = factor, l.opts.Seed
		if t.Tasks, err = Scale(t.Tasks, factor, l.opts.Seed); err != nil {
			return fmt.Errorf("--scale: %w", err)
		}
	}
	if l.intervals == nil {
		return nil
	}
	return l.drawIntervals(from, to, factor)
}
