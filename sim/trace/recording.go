package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	text "github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

const cutShort = "%s was cut short, as by a full disk or a kill; every whole row was read"

// addRecorded adds a row of a recording. A rejected task needs no duration, so any fault in that is forgiven.
func (r *reader) addRecorded(line *rows.Row, task Task, badDuration *badCell) *badCell {
	waitField, outcomeField, concurrencyField := r.recorded[0], r.recorded[1], r.recorded[2]
	wait, waitErr := r.mark.Duration(waitField.of(line), time.Second)
	outcome := slices.Index(row.Outcomes, strings.ToLower(outcomeField.of(line)))
	concurrency, err := r.mark.Number(concurrencyField.of(line))
	switch {
	case waitErr != nil:
		return &badCell{waitField, waitErr}
	case outcome < 0:
		return &badCell{outcomeField, errors.New("is not ok, error, overload or rejected")}
	case err != nil || concurrency > math.MaxInt32:
		return &badCell{concurrencyField, cmp.Or(err, cell.ErrRange)}
	case badDuration != nil && row.Outcome(outcome) != row.Rejected:
		return badDuration
	}
	r.recording = appendRow(r.recording, row.Task{
		Arrival: task.Arrival, Duration: task.Duration, Wait: wait, Concurrency: int32(concurrency), Outcome: row.Outcome(outcome),
	}, r.loader)
	return nil
}

// A gap stands for dropped rows. They would have come before the task at an index.
type gap struct {
	row.Gap
	before int
}

// readRemark reports whether a line is one of the recorder's own comments, and takes it in.
func (r *reader) readRemark(line string) bool {
	dropped, isGap := row.ParseGap(line)
	if isGap {
		r.gaps = append(r.gaps, gap{dropped, len(r.recording)})
	} else if n, found := strings.CutPrefix(line, row.Continued); found {
		r.note("%s begins after a rotation: %.20s earlier rows are in older files, or gone", r.path, text.Printable(n))
		return true
	}
	return isGap
}

// fillGaps replays each dropped row as a copy of one that was written near it. Rows are dropped
// in floods, so the rest alone would understate the very load that matters. This file's tasks begin at first.
func (r *reader) fillGaps(first int) error {
	const near = 4096
	written, dropped := len(r.recording), 0
	for _, g := range r.gaps {
		if err := r.checkRoom(int(min(g.Tasks, maxTasks))); err != nil {
			return fmt.Errorf("with its dropped rows, %w", err)
		}
		lo, hi := max(first, g.before-near), min(written, g.before+near)
		for range g.Tasks {
			task := r.recording[lo+r.arrivals.IntN(hi-lo)]
			task.Arrival = g.From + time.Duration(r.arrivals.Uint64N(uint64(g.To-g.From)+1)) - task.Duration - task.Wait
			r.recording = append(r.recording, task)
		}
		dropped += int(g.Tasks)
	}
	if r.trace.Source.Dropped += dropped; dropped > 0 {
		r.note("the recorder dropped %d of %d rows of %s; each was replayed as a copy of a row near it (seed %d)", dropped, len(r.recording)-first, r.path, r.opts.Seed)
	}
	return nil
}

// mergeRecording adds the recorded tasks to the rest. It gives each rejected one the duration of one that succeeded: dropping
// it would hide the very demand that the recorded pool was too small for, and a duration of zero would make it free.
func (l *loader) mergeRecording() error {
	slices.SortFunc(l.recording, func(a, b row.Task) int { return cmp.Compare(cmp.Or(a.Arrival-b.Arrival, a.Wait-b.Wait), 0) })
	t, rng := &l.trace, newRand(l.opts.Seed, rejectedStream)
	if len(t.Tasks) == 0 && l.intervals == nil {
		t.Source.Recorded = l.recording
	}
	var succeeded []int32
	for i, task := range l.recording {
		if task.Outcome == row.OK {
			succeeded = append(succeeded, int32(i))
		}
	}
	t.Tasks = slices.Grow(t.Tasks, len(l.recording))
	for i := range l.recording {
		switch task := &l.recording[i]; {
		case task.Outcome != row.Rejected:
		case succeeded != nil:
			task.Duration = l.recording[succeeded[rng.IntN(len(succeeded))]].Duration
			t.Notes = appendNew(t.Notes, "rejected tasks never ran, so their durations were drawn from those that succeeded")
		case l.opts.hasService():
			task.Duration = l.drawDuration()
		default:
			return errors.New("no task succeeded, so nothing shows how long the rejected ones would have taken: pass --service")
		}
		t.Tasks = append(t.Tasks, Task{l.recording[i].Arrival, l.recording[i].Duration})
	}
	return nil
}
