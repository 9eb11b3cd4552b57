package trace

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	text "github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/record"
	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

const cutShort = "%s was cut short, as by a full disk or a kill; every whole row was read"

var errOutcome = errors.New("is not ok, error, overload or rejected")

func (r *reader) readRecorded(row *rows.Row) (seen Recorded, bad *badCell) {
	wait, outcome, concurrency := r.recorded[0], r.recorded[1], r.recorded[2]
	var err error
	if seen.Wait, err = r.mark.Duration(row.Cell(wait), time.Second); err != nil {
		return seen, &badCell{wait, err}
	}
	for !strings.EqualFold(row.Cell(outcome), seen.Outcome.String()) {
		if seen.Outcome++; seen.Outcome > record.Rejected {
			return seen, &badCell{outcome, errOutcome}
		}
	}
	n, err := r.mark.Number(row.Cell(concurrency))
	if n > math.MaxInt32 {
		err = cell.ErrRange
	}
	if seen.Concurrency = int32(n); err != nil {
		return seen, &badCell{concurrency, err}
	}
	return seen, nil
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
		r.gaps = append(r.gaps, gap{dropped, len(r.trace.Tasks)})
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
	t := &r.trace
	written, dropped := len(t.Tasks), 0
	for _, g := range r.gaps {
		if g.Tasks > int64(maxTasks-len(t.Tasks)) {
			return fmt.Errorf("with its dropped rows, the recording has %w", errTooManyTasks)
		}
		lo, hi := max(first, g.before-near), min(written, g.before+near)
		for range g.Tasks {
			like := lo + r.arrivals.IntN(hi-lo)
			task, seen := t.Tasks[like], t.Recorded[like]
			task.Arrival = g.From + time.Duration(r.arrivals.Uint64N(uint64(g.To-g.From)+1)) - task.Duration - seen.Wait
			t.Tasks, t.Recorded = append(t.Tasks, task), append(t.Recorded, seen)
		}
		dropped += int(g.Tasks)
	}
	if t.Dropped += dropped; dropped > 0 {
		r.note("the recorder dropped %d of %d rows of %s; each was replayed as a copy of a row near it (seed %d)", dropped, len(t.Tasks)-first, r.path, r.opts.Seed)
	}
	return nil
}

// replayRejected gives each rejected task the duration of one that succeeded. Dropping it would hide
// the very demand that the recorded pool was too small for, and a duration of zero would make it free.
func (l *loader) replayRejected() error {
	t := &l.trace
	if !slices.ContainsFunc(t.Recorded, func(seen Recorded) bool { return seen.Outcome == record.Rejected }) {
		return nil
	}
	succeeded := make([]time.Duration, 0, len(t.Tasks))
	for i, seen := range t.Recorded {
		if seen.Outcome == record.OK {
			succeeded = append(succeeded, t.Tasks[i].Duration)
		}
	}
	draw := l.drawDuration
	if len(succeeded) > 0 {
		rng := newRand(l.opts.Seed, rejectedStream)
		draw = func() time.Duration { return succeeded[rng.IntN(len(succeeded))] }
		l.note("rejected tasks never ran, so their durations were drawn from those that succeeded (seed %d)", l.opts.Seed)
	} else if !l.opts.hasService() {
		return errors.New("no task succeeded, so nothing shows how long the rejected ones would have taken: pass --service")
	}
	for i, seen := range t.Recorded {
		if seen.Outcome == record.Rejected {
			t.Tasks[i].Duration = draw()
		}
	}
	return nil
}
