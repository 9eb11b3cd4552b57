package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

// A plan says how to turn one input's rows into tasks. It joins a format's description,
// the user's options and what a sample of the rows shows, and refuses to guess the rest.
type plan struct {
	*loader
	in     input
	format format
	mark   cell.Mark

	time *clock
	// marks is start, end, or empty if nothing says which. It is presumed if it is only a log's habit.
	marks    string
	presumed bool

	// A row's duration is in a field or its fallback, or runs from begin to end, or is not given.
	duration, fallback *field
	unit               time.Duration
	begin, end         *clock

	// volumes is set if rows are intervals, not tasks.
	volumes []*volume
	// recorded holds the fields of a recording's wait, outcome and concurrency.
	recorded []*field
}

func newPlan(l *loader, in input) (p *plan, err error) {
	opts := l.opts
	for _, name := range slices.Concat([]string{opts.TimeColumn, opts.EndColumn, opts.DurationColumn}, opts.CountColumns, opts.RateColumns) {
		if name != "" && in.find(name) == none {
			return nil, fmt.Errorf("there is no column %q: the fields are %s", name, in.list())
		}
	}
	p = &plan{loader: l, in: in, format: identify(in, opts), duration: none, fallback: none}
	timeField := p.chooseTime()
	endField := p.chooseDuration(timeField)
	if timeField == none {
		return nil, errors.New(in.lacks("time", "--time-column", none))
	} else if endField == timeField || p.duration == timeField {
		return nil, fmt.Errorf("%q cannot give both the time and the duration: name the time with --time-column", timeField.name)
	}
	markKnown := p.chooseMark(timeField, endField)
	if p.time, err = p.newClock(timeField); err != nil {
		return nil, err
	}
	if err := p.chooseVolumes(endField != none || p.duration != none); err != nil {
		return nil, err
	}
	var amounts []string
	for _, v := range p.volumes {
		amounts, p.duration, endField = append(amounts, v.samples...), none, none
	}
	for _, text := range slices.Concat(amounts, timeField.samples, endField.samples, p.duration.samples) {
		// To assume a point might put a field in use out by a factor of a thousand.
		if !markKnown && cell.IsAmbiguous(text) && (strings.Contains(text, ",") || in.Delimiter == ';') {
			return nil, fmt.Errorf("cannot tell whether the mark in %q is for decimals or thousands: pass --decimal point or --decimal comma", text)
		}
	}
	if fields := []*field{in.find("wait"), in.find("outcome"), in.find("concurrency")}; p.format.name == native && p.marks == start && p.duration != none && !slices.Contains(fields, none) {
		p.recorded = fields
	}
	return p, p.chooseSource(endField)
}

// chooseTime prefers an end to a stamp that may be either, unless the two are needed together to give a duration.
func (p *plan) chooseTime() *field {
	in, described, duration := p.in, p.in.find(p.format.time), p.in.find(p.opts.DurationColumn)
	others := slices.Concat(endNames, stampNames)
	if duration == none && in.usual(durationNames) == none {
		others = slices.Concat(stampNames, endNames)
	}
	f := in.find(cmp.Or(p.opts.TimeColumn, p.format.time))
	if f == none {
		f = in.usual(slices.Concat(arrivalNames, startNames, others), duration, in.find(p.opts.EndColumn))
	}
	switch p.marks = p.format.marks; {
	case f == described:
	case f.is(startNames) || f.is(arrivalNames):
		p.marks = start
	case f.is(endNames):
		p.marks = end
	case described != none: // the format's marks describe another field
		p.marks = ""
	default:
		p.presumed = p.marks != "" && p.opts.Marks == ""
	}
	p.marks = cmp.Or(p.opts.Marks, p.marks)
	return f
}

// chooseDuration finds the field that holds a duration, and returns the one that holds an end time.
func (p *plan) chooseDuration(timeField *field) (endField *field) {
	in, f := p.in, p.format
	switch {
	case p.opts.EndColumn != "":
		return in.find(p.opts.EndColumn)
	case p.opts.DurationColumn != "":
		_, second, _ := strings.Cut(p.opts.DurationColumn, "|")
		if p.duration, p.fallback = in.find(p.opts.DurationColumn), in.find(second); p.duration == in.find(f.duration) {
			p.unit = f.unit
		}
		return none
	case f.time != "":
		p.duration, p.fallback, p.unit = in.find(f.duration), in.find(f.fallback), f.unit
		return in.find(f.end)
	}
	if p.duration = in.usual(durationNames, timeField); p.marks == end && (!p.presumed || p.duration != none) {
		return none
	}
	return in.usual(endNames, timeField)
}

// chooseMark finds the decimal mark from the fields that may come to be read. Only a spreadsheet writes decimal commas.
func (p *plan) chooseMark(times ...*field) (known bool) {
	var samples []string
	for _, f := range p.in.fields { // without a duration, any of the numbers may be a count
		if f == p.duration || slices.Contains(times, f) || p.duration == none && f.holdsAmounts() {
			samples = append(samples, f.samples...)
		}
	}
	if p.mark = decimalMarks[p.opts.Decimal]; p.mark == 0 && p.in.Syntax == rows.Table {
		p.mark = cell.FindMark(slices.DeleteFunc(samples, func(text string) bool { return strings.Contains(text, ":") }))
	}
	known, p.mark = p.mark != 0 || p.in.Syntax != rows.Table, cmp.Or(p.mark, cell.Point)
	return known
}

// chooseSource settles where durations come from. An end time is used if the duration has no known unit, or includes a wait.
func (p *plan) chooseSource(endField *field) (err error) {
	const advice = "give a distribution, such as --service lognormal:200ms"
	begin := p.time.field
	if started := p.in.usual(workNames, endField); started != none && begin.is(arrivalNames) {
		begin = started
	}
	switch {
	case p.duration != none:
		if err = p.chooseUnit(); endField == none || err == nil && !p.includesWait(begin, endField) {
			return cmp.Or(err, p.checkRival(), p.checkKinds())
		}
	case endField != none && begin.is(arrivalNames):
		p.note("nothing says when work began, so any time in a queue after %q counts as work", begin.name)
	case endField != none:
	case p.opts.hasService():
		return nil
	case p.volumes != nil:
		return fmt.Errorf("%q gives tasks per interval, but not how long they take: %s", p.volumes[0].name, advice)
	default:
		return fmt.Errorf("%s. To do without, %s", p.in.lacks("duration", "--duration-column or --end-column", p.time.field), advice)
	}
	p.duration, p.marks, p.presumed = none, start, false
	if p.begin, err = p.newClock(begin); err == nil {
		p.end, err = p.newClock(endField)
	}
	return err
}

func (p *plan) chooseUnit() error {
	d := p.duration
	if units := distinct(p.in.find("unit").samples); len(units) > 1 && cell.Unit(units[0]) != 0 && len(inUnit(d.samples, p.mark, 0)) < len(d.samples) {
		return fmt.Errorf("the durations are in the units %.20q: put each unit in the same field as its number", units)
	} else if len(d.samples) > 2 && len(inUnit(d.samples, p.mark, 1)) == 0 {
		return fmt.Errorf("%q holds no durations, such as 12ms or 0:01:30, but values such as %.40q: respell them%s", d.name, d.samples[0],
			p.in.ifAnother((*field).holdsValues, ", or name another field with --duration-column", d, p.time.field))
	}
	if p.unit = cmp.Or(p.opts.DurationUnit, d.unit, p.unit); p.unit == 0 && p.format.name == apache && p.opts.DurationColumn == "" {
		if !p.isMicroseconds() {
			return fmt.Errorf("the number that ends each line, such as %.40q, may be a size, a counter or a duration: "+
				"pass --duration-unit with s, ms or us if it is the duration, or else --service", d.samples[0])
		}
		p.unit = time.Microsecond
		p.note("the number that ends each line was taken for the duration, in us; if it is not, pass --duration-unit or --service")
	}
	return needUnit(d, p.unit, p.mark, "--duration-unit")
}

// describe adds the format and the fields in use to the trace's account, once the rows have been read.
func (p *plan) describe() {
	s, name := &p.trace.Source, p.format.name
	if p.volumes != nil && p.format.rate == "" {
		name = "counts"
	} else if name == "csv" && p.in.Delimiter == '\t' {
		name = "tsv"
	}
	s.Format = strings.TrimPrefix(strings.Join(appendNew(strings.Split(s.Format, "+"), name), "+"), "+")
	add := func(f *field, role, unit string) {
		if f != none {
			s.Columns = appendNew(s.Columns, source.Column{Name: f.name, Role: role, Unit: unit})
		}
	}
	add(p.time.day, "date", "")
	add(p.time.field, cmp.Or(p.marks, start), p.time.spelling)
	if p.end != nil && p.begin.field != p.time.field {
		add(p.begin.field, "start of work", p.begin.spelling)
	}
	if p.end != nil {
		add(p.end.field, end, p.end.spelling)
	}
	add(p.duration, "duration", cell.UnitName(p.unit))
	add(p.fallback, "duration where that is missing", cell.UnitName(cmp.Or(p.fallback.unit, p.unit)))
	for _, v := range p.volumes {
		if v.per == 0 || v.role == runningTotal {
			add(v.field, cmp.Or(v.role, "count"), "")
		} else {
			add(v.field, "rate", "per "+cell.UnitName(v.per))
		}
	}
	for _, f := range p.recorded {
		add(f, f.key, map[string]string{"wait": "s"}[f.key])
	}
}
