package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/tidepool/tidepool/internal/concurrency"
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
	*field
	err error
}

// blame returns nil if there is no error.
func blame(f *field, err error) *badCell {
	if err == nil {
		return nil
	}
	return &badCell{f, err}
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
	case row.Err != nil && (!r.opts.PerRequest || !errors.Is(row.Err, rows.ErrSteps)):
		return row.Err
	case row.Note != "":
		r.note("%s", row.Note)
	}
	at, bad := r.time.read(row)
	if bad == nil {
		bad = r.add(row, at)
	}
	switch {
	case bad != nil:
		return r.badValue(row, bad)
	case r.firstLine == 0:
		r.first, r.firstLine = at, row.Line
	case (at - r.first).Abs() > source.MaxSpan:
		return fmt.Errorf("%s %.40q is further from the time on line %d than the limit of %d years: check both, and --time-unit",
			r.time.name, r.time.of(row), r.firstLine, source.MaxSpan/year)
	}
	return r.checkRoom(len(r.chart.times))
}

func (r *reader) badValue(row *rows.Row, bad *badCell) error {
	reason, detail := fmt.Sprintf("%s %v", bad.name, bad.err), fmt.Sprintf("%s %.40q %v", bad.name, bad.of(row), bad.err)
	missing := errors.Is(bad.err, cell.ErrMissing)
	if !missing || r.in.Syntax != rows.JSON && r.in.Syntax != rows.Logfmt { // there, a log's other lines simply lack the field
		r.unreadable++
	}
	switch {
	case errors.Is(bad.err, cell.ErrZones): // the rest of a log would be lost when the clocks change
		return errors.New(detail)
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
		return fmt.Errorf("%s: correct it, or leave such rows out with --skip-bad-rows", detail)
	}
	r.skip(reason, row)
	return nil
}

// skip counts a row that gives no task.
func (r *reader) skip(reason string, row *rows.Row) {
	s := &r.trace.Source
	if i := slices.IndexFunc(s.Skips, func(s source.Skip) bool { return s.Reason == reason }); i >= 0 {
		s.Skips[i].Rows++
	} else {
		s.Skips = append(s.Skips, source.Skip{Reason: reason, Rows: 1, First: r.path + ":" + strconv.Itoa(row.Line)})
	}
}

// add takes in a row at its own time, which finishTasks turns into an arrival.
func (r *reader) add(row *rows.Row, at time.Duration) *badCell {
	if r.volumes != nil {
		return r.addPoint(row, at)
	}
	duration, bad := r.readDuration(row)
	if r.recorded != nil {
		return r.addRecorded(row, Task{at, duration}, bad)
	} else if bad == nil {
		r.trace.Tasks = appendRow(r.trace.Tasks, Task{at, duration}, r.loader)
	}
	return bad
}

// appendRow grows a long list at once to about the length that the rest of the input
// will give, or else doubles it. Growing in small steps would triple the peak memory.
func appendRow[T any](list []T, item T, l *loader) []T {
	if n := len(list); n == cap(list) && n > 100_000 {
		factor := 2.0
		if l.total >= l.done {
			factor = 1.05 * float64(l.total) / float64(l.done)
		}
		list = append(make([]T, 0, max(n, min(int(factor*float64(n)), l.room))+1), list...)
	}
	return append(list, item)
}

func (r *reader) readDuration(row *rows.Row) (d time.Duration, bad *badCell) {
	f, unit := r.duration, r.unit
	if r.fallback != none && cell.Missing(f.of(row)) && !cell.Missing(r.fallback.of(row)) {
		f, unit = r.fallback, cmp.Or(r.fallback.unit, unit)
	}
	var err error
	if r.end != nil {
		from, badBegin := r.begin.read(row)
		to, badEnd := r.end.read(row)
		f, d, bad = r.end.field, to-from, cmp.Or(badBegin, badEnd)
	} else if f != none {
		d, err = r.mark.Duration(f.of(row), unit)
	}
	if d < 0 {
		err = errors.New("is before the start")
	} else if d > maxDuration {
		err = errors.New("makes the task longer than the limit of a year")
	}
	return d, cmp.Or(bad, blame(f, err))
}

// finishTasks turns the times of one input's tasks into arrivals, and gives them durations if they have none.
func (r *reader) finishTasks(tasks []Task) error {
	const few = 10
	if !r.opts.SkipBadRows && r.unreadable > max(len(tasks), few) { // the rest would be mistaken for the log's whole load
		return fmt.Errorf("could read only %d of %d requests, having skipped %v: choose other columns or units, or accept that with --skip-bad-rows",
			len(tasks), len(tasks)+r.unreadable, r.commonestSkip())
	}
	measured := r.duration != none || r.end != nil
	if r.presumed && measured {
		r.checkMarks(tasks)
	}
	if r.time.grain > 0 && r.format.name != native {
		r.scatter(tasks)
	}
	for i := range tasks {
		if !measured {
			tasks[i].Duration = r.drawDuration()
		} else if r.marks == end {
			tasks[i].Arrival -= tasks[i].Duration
		}
	}
	if !measured {
		r.note("each row was taken for one task, arriving at its time")
	} else if r.marks == "" {
		return r.assumeStart(tasks)
	}
	return nil
}

// checkMarks settles what a log's stamps mark. Its lines are written as tasks end,
// so the right reading puts the ends in order. If both do, the log's habit stands.
func (r *reader) checkMarks(tasks []Task) {
	back := map[string]int{end: stepsBack(tasks, 0, r.time.grain), start: stepsBack(tasks, 1, r.time.grain)}
	other := map[string]string{start: end, end: start}
	if clearlyFewer*back[other[r.marks]] < back[r.marks] {
		r.marks = other[r.marks]
	}
	r.note("%q was taken for each task's %s; if it is the %s, pass --marks %[3]s", r.time.name, r.marks, other[r.marks])
}

// clearlyFewer is the factor by which one reading's steps back must be fewer than another's.
const clearlyFewer = 4

// stepsBack counts the tasks that end before the one above, if each ends so many of its durations after its time.
func stepsBack(tasks []Task, durations, grain time.Duration) (n int) {
	slack := max(grain-1, 10*time.Millisecond) // writers race a little
	for i := 1; i < len(tasks); i++ {
		if tasks[i].Arrival+durations*tasks[i].Duration < tasks[i-1].Arrival+durations*tasks[i-1].Duration-slack {
			n++
		}
	}
	return n
}

// scatter moves tasks at random within the step to which their times were cut, if any share a time.
// Left on one instant, they would be a burst that never happened.
func (r *reader) scatter(tasks []Task) {
	slices.SortFunc(tasks, byArrivalAndDuration) // so that the order of the rows makes no difference
	if len(slices.CompactFunc(slices.Clone(tasks), func(a, b Task) bool { return a.Arrival == b.Arrival })) == len(tasks) {
		return
	}
	for i := range tasks {
		tasks[i].Arrival += time.Duration(r.arrivals.Int64N(int64(r.time.grain)))
	}
	r.note("times are given only to %v, so each was moved at random within that (seed %d)", r.time.grain, r.opts.Seed)
}

// assumeStart lets a column such as "timestamp" stand for the start, unless reading it
// as the end gives a peak that differs by more than chance would explain.
func (r *reader) assumeStart(tasks []Task) error {
	asEnds := make([]Task, len(tasks))
	for i, task := range tasks {
		asEnds[i] = Task{task.Arrival - task.Duration, task.Duration}
	}
	sortTasks(tasks)
	sortTasks(asEnds)
	ifStart, ifEnd := concurrency.Peak(tasks), concurrency.Peak(asEnds)
	if low, high := float64(min(ifStart, ifEnd)), float64(max(ifStart, ifEnd)); high-low > max(low/10, 2*math.Sqrt(low)) {
		return fmt.Errorf("cannot tell whether %q marks a task's start or its end, and it matters (a peak of %d at once, or of %d): "+
			"pass --marks start or --marks end", r.time.name, ifStart, ifEnd)
	}
	r.note("%q was taken for each task's start; if it is the end, which gives much the same peak, pass --marks end", r.time.name)
	return nil
}
