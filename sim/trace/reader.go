package trace

import (
	"errors"
	"fmt"
	"strconv"
	"time"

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

// A fault is a value that cannot be used.
type fault struct {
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
		return r.badValue(row, &fault{r.time.field, err})
	}
	var bad *fault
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
	if len(r.trace.Tasks)+len(r.others)+len(r.intervals)+len(r.times) > MaxTasks {
		return &rows.LineError{Line: row.Line, Err: errTooManyTasks}
	}
	return nil
}

func (r *reader) badValue(row *rows.Row, bad *fault) error {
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

// checkShare refuses a log in which most requests could not be read: what is left would pass for its whole load.
func (r *reader) checkShare(tasks int) error {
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
