package trace

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/tidepool/tidepool/record"
	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

var (
	errBackwards = errors.New("is before the start")
	errTooLong   = errors.New("makes the task longer than the limit of a year")
	errOutcome   = errors.New("is not ok, error, overload or rejected")
)

// addTask adds a task at the row's own time, which finishTasks turns into its arrival.
func (r *reader) addTask(row *rows.Row, at time.Duration) *fault {
	var seen Recorded
	if r.recorded != nil {
		if bad := r.readRecorded(row, &seen); bad != nil {
			return bad
		}
	}
	duration, bad := r.readDuration(row)
	if bad != nil && seen.Outcome != record.Rejected {
		return bad
	}
	*r.tasks = append(*r.tasks, Task{at, duration})
	if r.recorded != nil {
		r.trace.Recorded = append(r.trace.Recorded, seen)
	}
	return nil
}

func (r *reader) readDuration(row *rows.Row) (time.Duration, *fault) {
	if r.end != nil {
		return r.readSpan(row)
	}
	var sum time.Duration
	for _, field := range r.durations {
		text := row.Cell(field)
		if r.standIn != none && cell.Missing(text) {
			text = row.Cell(r.standIn)
		}
		d, err := r.mark.Duration(text, r.unit)
		if d > MaxDuration-sum {
			err = errTooLong
		}
		if err != nil {
			return 0, &fault{field, err}
		}
		sum += d
	}
	if r.queued != none {
		d, err := r.mark.Duration(row.Cell(r.queued), r.unit)
		if err != nil {
			return 0, &fault{r.queued, err}
		}
		sum = max(sum-d, 0)
	}
	return sum, nil
}

func (r *reader) readSpan(row *rows.Row) (time.Duration, *fault) {
	from, err := r.begin.read(row)
	if err != nil {
		return 0, &fault{r.begin.field, err}
	}
	to, err := r.end.read(row)
	switch {
	case err != nil:
		return 0, &fault{r.end.field, err}
	case to < from:
		return 0, &fault{r.end.field, errBackwards}
	case to-from > MaxDuration:
		return 0, &fault{r.end.field, errTooLong}
	}
	return to - from, nil
}

func (r *reader) readRecorded(row *rows.Row, seen *Recorded) *fault {
	wait, outcome, concurrency := r.recorded[0], r.recorded[1], r.recorded[2]
	var err error
	if seen.Wait, err = r.mark.Duration(row.Cell(wait), time.Second); err != nil {
		return &fault{wait, err}
	}
	for !strings.EqualFold(row.Cell(outcome), seen.Outcome.String()) {
		if seen.Outcome++; seen.Outcome > record.Rejected {
			return &fault{outcome, errOutcome}
		}
	}
	n, err := r.mark.Number(row.Cell(concurrency))
	if n > math.MaxInt32 {
		err = cell.ErrRange
	}
	if err != nil {
		return &fault{concurrency, err}
	}
	seen.Concurrency = int32(n)
	return nil
}
