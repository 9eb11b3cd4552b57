package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

// A reader adds the rows of one input to a loader, by a plan. It is the one reader of every format.
type reader struct {
	*plan
	path  string
	sieve sieve
	gaps  []gap
	chart chart

	// first is the first time read, on firstLine, which is 0 until then.
	first     time.Duration
	firstLine int
	// unreadable counts the requests that were skipped for a bad value.
	unreadable int
}

// A badCell is a value that cannot be used.
type badCell struct {
	field int
	err   error
}

func (r *reader) row(row *rows.Row) error {
	if row.Skip == "" && row.Flaw == "" && r.sieve != nil {
		row.Skip = r.sieve(row)
	}
	switch {
	case row.Skip != "":
		if r.recorded == nil || !r.readRemark(row.Text) {
			r.skip(row.Skip, row)
		}
		return nil
	case row.Flaw != "":
		return r.badRow(row, "the row "+row.Flaw, "the row "+row.Flaw)
	case row.Doubt != "" && !r.opts.PerRequest:
		return &rows.LineError{Line: row.Line, Err: fmt.Errorf("%s, or pass --per-request if each line is one task", row.Doubt)}
	case row.Note != "":
		r.note("%s", row.Note)
	}
	at, bad := r.time.read(row)
	if bad == nil && r.volumes != nil {
		bad = r.addPoint(row, at)
	} else if bad == nil {
		bad = r.addTask(row, at)
	}
	if bad != nil {
		return r.badValue(row, bad)
	}
	if r.firstLine == 0 {
		r.first, r.firstLine = at, row.Line
	}
	if (at - r.first).Abs() > source.MaxSpan {
		return &rows.LineError{Line: row.Line, Err: fmt.Errorf("%s %.40q is further from the time on line %d than the limit of %d years: check both, and --time-unit",
			r.in.Fields[r.time.field], row.Cell(r.time.field), r.firstLine, source.MaxSpan/year)}
	}
	if len(r.trace.Tasks)+len(r.recording)+len(r.intervals)+len(r.chart.times) > maxTasks {
		return &rows.LineError{Line: row.Line, Err: errTooManyTasks}
	}
	return nil
}

func (r *reader) badValue(row *rows.Row, bad *badCell) error {
	name, text := r.in.Fields[bad.field], row.Cell(bad.field)
	reason, detail := fmt.Sprintf("%s %v", name, bad.err), fmt.Sprintf("%s %.40q %v", name, text, bad.err)
	missing := errors.Is(bad.err, cell.ErrMissing)
	if !missing || r.in.Syntax != rows.JSON && r.in.Syntax != rows.Logfmt { // there, a log's other lines simply lack the field
		r.unreadable++
	}
	switch {
	case errors.Is(bad.err, cell.ErrZones): // the rest of a log would be lost when the clocks change
		return &rows.LineError{Line: row.Line, Err: errors.New(detail)}
	case !missing:
		return r.badRow(row, reason, detail)
	case r.volumes != nil && bad.field != r.time.field: // a dashboard leaves a cell empty when it has no data
		r.skip(reason, row)
		return nil
	}
	return r.badRow(row, reason, reason)
}

// badRow skips and counts a row that cannot be read, if that is normal or asked for, and otherwise refuses it.
func (r *reader) badRow(row *rows.Row, reason, detail string) error {
	if r.recorded != nil && row.Unended {
		r.note(cutShort, r.path)
	} else if !r.format.log && !r.opts.SkipBadRows {
		return &rows.LineError{Line: row.Line, Err: fmt.Errorf("%s: correct it, or leave such rows out with --skip-bad-rows", detail)}
	}
	r.skip(reason, row)
	return nil
}

// checkMostWereRead refuses a log in which most requests could not be read: the rest would be mistaken for its whole load.
func (r *reader) checkMostWereRead(tasks int) error {
	const few = 10
	if r.opts.SkipBadRows || r.volumes != nil || tasks == 0 || r.unreadable <= max(tasks, few) {
		return nil
	}
	return fmt.Errorf("could read only %d of %d requests, having skipped %v: choose other columns or units, or accept that with --skip-bad-rows",
		tasks, tasks+r.unreadable, r.commonestSkip())
}

// skip counts a row that gives no task.
func (r *reader) skip(reason string, row *rows.Row) {
	if i := slices.IndexFunc(r.trace.Source.Skips, func(s source.Skip) bool { return s.Reason == reason }); i >= 0 {
		r.trace.Source.Skips[i].Rows++
	} else {
		r.trace.Source.Skips = append(r.trace.Source.Skips, source.Skip{Reason: reason, Rows: 1, First: r.path + ":" + strconv.Itoa(row.Line)})
	}
}

var (
	errBackwards = errors.New("is before the start")
	errTooLong   = errors.New("makes the task longer than the limit of a year")
)

// addTask adds a task at the row's own time, which finishTasks turns into its arrival.
func (r *reader) addTask(row *rows.Row, at time.Duration) *badCell {
	duration, bad := r.readDuration(row)
	if r.recorded != nil {
		return r.addRecorded(row, Task{at, duration}, bad)
	}
	if bad == nil {
		r.trace.Tasks = appendRow(r.trace.Tasks, Task{at, duration}, r.meter)
	}
	return bad
}

// appendRow grows a long list at once to about the length that the rest
// of the input will give. Growing step by step would triple the peak memory.
func appendRow[T any](list []T, item T, m *meter) []T {
	if len(list) == cap(list) && len(list) > 100_000 && m.total > m.done {
		list = slices.Grow(list, int(min(1.05*float64(len(list))*float64(m.total)/float64(m.done), maxTasks))-len(list)+1)
	}
	return append(list, item)
}

func (r *reader) readDuration(row *rows.Row) (d time.Duration, bad *badCell) {
	var err error
	field := r.duration
	switch {
	case r.end != nil:
		from, bad := r.begin.read(row)
		to, badEnd := r.end.read(row)
		if bad != nil || badEnd != nil {
			return 0, cmp.Or(bad, badEnd)
		}
		if field, d = r.end.field, to-from; d < 0 {
			err = errBackwards
		}
	case field != none:
		text := row.Cell(field)
		if cell.Missing(text) {
			text = row.Cell(r.fallback)
		}
		d, err = r.mark.Duration(text, r.unit)
	}
	if d > maxDuration {
		err = errTooLong
	}
	if err != nil {
		return 0, &badCell{field, err}
	}
	return d, nil
}
