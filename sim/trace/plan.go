package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

// A plan says how to turn one input's rows into tasks. It joins a format's description,
// the user's options and what a sample of the rows shows, and refuses to guess the rest.
type plan struct {
	in     input
	format format
	mark   cell.Mark
	// markAssumed is set if nothing in a table shows its decimal mark.
	markAssumed bool
	// tested holds the field of each of the format's conditions.
	tested []int

	time *clock
	// marks is start, end, or empty if nothing says which.
	marks string

	// A row's duration is the sum of durations less queued, or runs from begin to end, or is not given.
	durations        []int
	queued, fallback int
	unit             time.Duration
	begin, end       *clock

	// volumes is set if rows are intervals, not tasks.
	volumes []volume
	// recorded holds the fields of a recording's wait, outcome and concurrency.
	recorded []int
	notes    []string
}

func newPlan(in input, opts *Options) (*plan, error) {
	p := &plan{in: in, format: identify(in, opts), queued: none, fallback: none}
	for _, c := range p.format.only {
		p.tested = append(p.tested, in.find(c.field))
	}
	timeField, err := p.chooseTime(opts)
	if err != nil {
		return nil, err
	}
	endField, err := p.chooseDuration(opts, timeField)
	if err != nil {
		return nil, err
	}
	if endField == timeField || slices.Contains(p.durations, timeField) {
		return nil, fmt.Errorf("%q cannot give both the time and the duration: name the time with --time-column", in.Fields[timeField])
	}
	p.chooseMark(opts, timeField, endField)
	if err := p.chooseClock(opts, timeField); err != nil {
		return nil, err
	}
	if err := p.chooseVolumes(opts, endField != none || p.durations != nil); err != nil {
		return nil, err
	}
	if p.volumes != nil {
		p.durations, endField = nil, none
	}
	if err := p.checkMark(timeField, endField); err != nil {
		return nil, err
	}
	if p.durations != nil || endField != none {
		return p, p.chooseDurationSource(opts, endField)
	}
	return p, p.needService(opts)
}

func (p *plan) chooseTime(opts *Options) (field int, err error) {
	in := p.in
	described := in.find(p.format.time)
	field, p.marks = described, p.format.marks
	if opts.TimeColumn != "" {
		if field, err = in.named("--time-column", opts.TimeColumn); err != nil {
			return none, err
		}
	} else if field == none {
		field = in.usualTime(opts)
	}
	if field == none {
		return none, fmt.Errorf("found no time among the fields %s: name it with --time-column", in.list())
	}
	switch stem := in.labels[field].stem; {
	case field == described:
	case slices.Contains(arrivalNames, stem) || slices.Contains(startNames, stem):
		p.marks = start
	case slices.Contains(endNames, stem):
		p.marks = end
	case described != none: // the format's marks describe another field
		p.marks = ""
	}
	p.marks = cmp.Or(opts.Marks, p.marks)
	return field, nil
}

// chooseClock works out how the time field gives its times.
func (p *plan) chooseClock(opts *Options, field int) (err error) {
	p.time, err = newClock(p.in, field, p.format.timeUnit, p.mark, opts)
	if errors.Is(err, errUnknownUnit) && looksLikeSeconds(p.in.samples(field), p.mark) {
		p.notes = append(p.notes, fmt.Sprintf("%q names no unit, and was taken for seconds; if it is not, pass --time-unit", p.in.Fields[field]))
		p.format.timeUnit = time.Second // for any end time too
		p.time, err = newClock(p.in, field, p.format.timeUnit, p.mark, opts)
	}
	return err
}

// chooseDuration finds the fields that hold a duration, and returns the one that holds an end time.
func (p *plan) chooseDuration(opts *Options, timeField int) (endField int, err error) {
	in, f := p.in, p.format
	switch {
	case opts.EndColumn != "":
		return in.named("--end-column", opts.EndColumn)
	case opts.DurationColumn != "":
		field, err := in.named("--duration-column", opts.DurationColumn)
		p.durations = []int{field}
		if slices.ContainsFunc(f.duration, func(name string) bool { return in.find(name) == field }) {
			p.unit = f.unit
		}
		return none, err
	case f.duration != nil:
		for _, name := range f.duration {
			p.durations = append(p.durations, in.find(name))
		}
		p.queued, p.fallback, p.unit = in.find(f.queued), in.find(f.fallback), f.unit
		return none, nil
	case f.time != "":
		return in.find(f.end), nil
	}
	if field := in.usual(durationNames, timeField); field != none {
		p.durations = []int{field}
	}
	if p.marks == end {
		return none, nil
	}
	return in.usual(endNames, timeField), nil
}

// chooseDurationSource takes them from the duration field if its unit is known, and otherwise from the end time.
func (p *plan) chooseDurationSource(opts *Options, endField int) (err error) {
	in := p.in
	if p.durations != nil {
		field := p.durations[0]
		samples := in.samples(field)
		p.unit = cmp.Or(opts.DurationUnit, in.labels[field].unit, p.unit)
		if p.unit == 0 && p.format.name == apache && opts.DurationColumn == "" {
			p.unit = apacheUnit(samples)
			p.notes = append(p.notes, "the number that ends each line was taken for Apache's %D, in microseconds; if it is not, pass --duration-unit or --service")
		}
		if err = needUnit(in.Fields[field], samples, p.unit, p.mark, "--duration-unit"); err == nil || endField == none {
			p.chooseRecorded()
			return err
		}
	}
	p.durations, p.marks = nil, start
	beginField := p.time.field
	if started := in.usual(startNames); started != none && slices.Contains(arrivalNames, in.labels[beginField].stem) {
		beginField = started // the time between the two was spent in a queue
	}
	if p.begin, err = newClock(in, beginField, p.format.timeUnit, p.mark, opts); err != nil {
		return err
	}
	p.end, err = newClock(in, endField, p.format.timeUnit, p.mark, opts)
	return err
}

func (p *plan) chooseRecorded() {
	fields := []int{p.in.find("wait"), p.in.find("outcome"), p.in.find("concurrency")}
	if p.format.name == native && p.marks == start && !slices.Contains(fields, none) {
		p.recorded = fields
	}
}

func (p *plan) needService(opts *Options) error {
	const example = "such as --service lognormal:200ms"
	switch {
	case opts.hasService():
		return nil
	case p.volumes != nil:
		return fmt.Errorf("%q gives tasks per interval, but not how long they take: give a distribution, %s", p.in.Fields[p.volumes[0].field], example)
	}
	return fmt.Errorf("found no duration among the fields %s: name it with --duration-column or --end-column, or give a distribution, %s", p.in.list(), example)
}

// measured reports whether the rows give their own durations.
func (p *plan) measured() bool { return p.durations != nil || p.end != nil }

// chooseMark finds the decimal mark from the fields that may come to be read. Only a spreadsheet writes decimal commas.
func (p *plan) chooseMark(opts *Options, times ...int) {
	p.mark = decimalMarks[opts.Decimal]
	if p.mark == 0 && p.in.Syntax == rows.Table {
		fields := slices.Concat(times, p.durations)
		if p.durations == nil { // any of the numbers may be a count
			fields = append(fields, p.in.numericFields()...)
		}
		p.mark, _ = p.findMark(fields)
		p.markAssumed = p.mark == 0
	}
	p.mark = cmp.Or(p.mark, cell.Point)
}

// checkMark refuses to assume a point if that might put a field in use out by a factor of a thousand.
func (p *plan) checkMark(times ...int) error {
	if !p.markAssumed {
		return nil
	}
	fields := slices.Concat(times, p.durations)
	for _, v := range p.volumes {
		fields = append(fields, v.field)
	}
	if _, ambiguous := p.findMark(fields); strings.Contains(ambiguous, ",") || ambiguous != "" && p.in.Delimiter == ';' {
		return fmt.Errorf("cannot tell whether the mark in %q is for decimals or thousands: pass --decimal point or --decimal comma", ambiguous)
	}
	return nil
}

func (p *plan) findMark(fields []int) (mark cell.Mark, ambiguous string) {
	isDate := func(text string) bool { return strings.Contains(text, ":") }
	return cell.FindMark(slices.DeleteFunc(p.in.samples(fields...), isDate))
}

// name returns the name of the format, as users know it.
func (p *plan) name() string {
	switch {
	case p.volumes != nil && p.format.rate == "":
		return "counts"
	case p.format.name == "csv" && p.in.Delimiter == '\t':
		return "tsv"
	}
	return p.format.name
}

// columns describes the fields in use, once the rows have been read.
func (p *plan) columns() []Column {
	var columns []Column
	add := func(field int, role, unit string) {
		if field != none {
			columns = append(columns, Column{p.in.Fields[field], role, unit})
		}
	}
	add(p.time.dayField, "date", "")
	add(p.time.field, cmp.Or(p.marks, start), p.time.unitName())
	if p.end != nil {
		if p.begin.field != p.time.field {
			add(p.begin.field, "start of work", p.begin.unitName())
		}
		add(p.end.field, end, p.end.unitName())
	}
	for _, field := range p.durations {
		add(field, "duration", unitName(p.unit))
	}
	add(p.fallback, "duration where that is missing", unitName(p.unit))
	add(p.queued, "queueing to subtract", unitName(p.unit))
	for _, v := range p.volumes {
		if v.per == 0 {
			add(v.field, "count", "")
		} else {
			add(v.field, "rate", "per "+unitName(v.per))
		}
	}
	if p.recorded != nil {
		add(p.recorded[0], "wait", "s")
		add(p.recorded[1], "outcome", "")
		add(p.recorded[2], "concurrency", "")
	}
	return columns
}
