package trace

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tidepool/tidepool/record"
	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

// A reader adds the rows of one input to a loader, by a plan. It is the one reader of every format.
type reader struct {
	*loader
	*plan
	path string

	// first is the first time read, on firstLine, which is 0 until then.
	first     time.Duration
	firstLine int
	// unreadable counts the requests that were skipped for a bad value.
	unreadable int
	tasks      *[]Task // the loader's list for this kind of input
	points     []point
	// times holds those of all intervals, since even one with no value shows how long they are.
	times []time.Duration
}

// A badCell is a value that cannot be used.
type badCell struct {
	field int
	err   error
}

func (r *reader) row(row *rows.Row) error {
	switch {
	case row.Skip != "":
		r.skip(row.Skip, row)
		return nil
	case row.Flaw != "":
		return r.badRow(row, "the row "+row.Flaw, "the row "+row.Flaw)
	}
	for i, c := range r.format.only {
		if !c.holds(row.Cell(r.tested[i])) {
			r.skip(rows.NotRequest, row)
			return nil
		}
	}
	if row.Note != "" {
		r.note(row.Note)
	}
	at, err := r.time.read(row)
	if err != nil {
		return r.badValue(row, &badCell{r.time.field, err})
	}
	var bad *badCell
	if r.volumes != nil {
		bad = r.addPoint(row, at)
	} else {
		bad = r.addTask(row, at)
	}
	if bad != nil {
		return r.badValue(row, bad)
	}
	return r.checkLimits(row, at)
}

func (r *reader) checkLimits(row *rows.Row, at time.Duration) error {
	if r.firstLine == 0 {
		r.first, r.firstLine = at, row.Line
	}
	if (at - r.first).Abs() > MaxSpan {
		return &rows.LineError{Line: row.Line, Err: fmt.Errorf("%s %.40q is further from the time on line %d than the limit of %d years: check both, and --time-unit",
			r.in.Fields[r.time.field], row.Cell(r.time.field), r.firstLine, MaxSpan/year)}
	}
	if len(r.trace.Tasks)+len(r.others)+len(r.intervals)+len(r.times) > maxTasks {
		return &rows.LineError{Line: row.Line, Err: errTooManyTasks}
	}
	return nil
}

func (r *reader) badValue(row *rows.Row, bad *badCell) error {
	name, text := r.in.Fields[bad.field], row.Cell(bad.field)
	reason := fmt.Sprintf("%s %v", name, bad.err)
	missing := errors.Is(bad.err, cell.ErrMissing)
	if !missing || r.in.Syntax != rows.JSON { // a JSON log's other lines simply lack the field
		r.unreadable++
	}
	if !missing {
		return r.badRow(row, reason, fmt.Sprintf("%s %.40q %v", name, text, bad.err))
	}
	if r.volumes != nil && bad.field != r.time.field { // a dashboard leaves a cell empty when it has no data
		r.skip(reason, row)
		return nil
	}
	return r.badRow(row, reason, reason)
}

// badRow skips and counts a row that cannot be read, if that is normal or asked for, and otherwise refuses it.
func (r *reader) badRow(row *rows.Row, reason, detail string) error {
	if r.format.log || r.opts.SkipBadRows {
		r.skip(reason, row)
		return nil
	}
	return &rows.LineError{Line: row.Line, Err: fmt.Errorf("%s: correct it, or leave such rows out with --skip-bad-rows", detail)}
}

// checkMostWereRead refuses a log in which most requests could not be read: the rest would be mistaken for its whole load.
func (r *reader) checkMostWereRead(tasks int) error {
	const few = 10
	if r.opts.SkipBadRows || r.volumes != nil || r.unreadable <= max(tasks, few) {
		return nil
	}
	return fmt.Errorf("could read only %d of %d requests, having skipped %v: choose other columns or units, or accept that with --skip-bad-rows",
		tasks, tasks+r.unreadable, r.commonestSkip())
}

func (r *reader) skip(reason string, row *rows.Row) {
	skips := r.trace.Skips
	for i := range skips {
		if skips[i].Reason == reason {
			skips[i].Rows++
			return
		}
	}
	r.trace.Skips = append(r.trace.Skips, Skip{reason, 1, r.path + ":" + strconv.Itoa(row.Line)})
}

var (
	errBackwards = errors.New("is before the start")
	errTooLong   = errors.New("makes the task longer than the limit of a year")
	errOutcome   = errors.New("is not ok, error, overload or rejected")
)

// addTask adds a task at the row's own time, which finishTasks turns into its arrival.
func (r *reader) addTask(row *rows.Row, at time.Duration) *badCell {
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

func (r *reader) readDuration(row *rows.Row) (time.Duration, *badCell) {
	if r.end != nil {
		return r.readSpan(row)
	}
	var sum time.Duration
	for _, field := range r.durations {
		text := row.Cell(field)
		if r.fallback != none && cell.Missing(text) {
			text = row.Cell(r.fallback)
		}
		d, err := r.mark.Duration(text, r.unit)
		if d > maxDuration-sum {
			err = errTooLong
		}
		if err != nil {
			return 0, &badCell{field, err}
		}
		sum += d
	}
	if r.queued != none {
		d, err := r.mark.Duration(row.Cell(r.queued), r.unit)
		if err != nil {
			return 0, &badCell{r.queued, err}
		}
		sum = max(sum-d, 0)
	}
	return sum, nil
}

func (r *reader) readSpan(row *rows.Row) (time.Duration, *badCell) {
	from, err := r.begin.read(row)
	if err != nil {
		return 0, &badCell{r.begin.field, err}
	}
	to, err := r.end.read(row)
	switch {
	case err != nil:
		return 0, &badCell{r.end.field, err}
	case to < from:
		return 0, &badCell{r.end.field, errBackwards}
	case to-from > maxDuration:
		return 0, &badCell{r.end.field, errTooLong}
	}
	return to - from, nil
}

func (r *reader) readRecorded(row *rows.Row, seen *Recorded) *badCell {
	wait, outcome, concurrency := r.recorded[0], r.recorded[1], r.recorded[2]
	var err error
	if seen.Wait, err = r.mark.Duration(row.Cell(wait), time.Second); err != nil {
		return &badCell{wait, err}
	}
	for !strings.EqualFold(row.Cell(outcome), seen.Outcome.String()) {
		if seen.Outcome++; seen.Outcome > record.Rejected {
			return &badCell{outcome, errOutcome}
		}
	}
	n, err := r.mark.Number(row.Cell(concurrency))
	if n > math.MaxInt32 {
		err = cell.ErrRange
	}
	if err != nil {
		return &badCell{concurrency, err}
	}
	seen.Concurrency = int32(n)
	return nil
}
