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
	duration, fallback int
	unit               time.Duration
	begin, end         *clock

	// volumes is set if rows are intervals, not tasks.
	volumes []volume
	// recorded holds the fields of a recording's wait, outcome and concurrency.
	recorded []int
}

func newPlan(l *loader, in input) (*plan, error) {
	p := &plan{loader: l, in: in, format: identify(in, l.opts), duration: none, fallback: none}
	timeField, err := p.chooseTime()
	if err != nil {
		return nil, err
	}
	endField, err := p.chooseDuration(timeField)
	if err != nil {
		return nil, err
	}
	if endField == timeField || p.duration == timeField {
		return nil, fmt.Errorf("%q cannot give both the time and the duration: name the time with --time-column", in.Fields[timeField])
	}
	markKnown := p.chooseMark(timeField, endField)
	if p.time, err = p.newClock(timeField); err != nil {
		return nil, err
	}
	if err := p.chooseVolumes(endField != none || p.duration != none); err != nil {
		return nil, err
	}
	var amounts []int
	for _, v := range p.volumes {
		amounts, p.duration, endField = append(amounts, v.field), none, none
	}
	// To assume a point might put a field in use out by a factor of a thousand.
	if _, text := p.findMark(append(amounts, timeField, endField, p.duration)); !markKnown && (strings.Contains(text, ",") || text != "" && in.Delimiter == ';') {
		return nil, fmt.Errorf("cannot tell whether the mark in %q is for decimals or thousands: pass --decimal point or --decimal comma", text)
	}
	if fields := []int{in.find("wait"), in.find("outcome"), in.find("concurrency")}; p.format.name == native && p.marks == start && p.duration != none && !slices.Contains(fields, none) {
		p.recorded = fields
	}
	if p.duration != none || endField != none {
		return p, p.chooseDurationSource(endField)
	}
	return p, p.needService()
}

func (p *plan) chooseTime() (field int, err error) {
	in := p.in
	described := in.find(p.format.time)
	field, p.marks = described, p.format.marks
	if p.opts.TimeColumn != "" {
		if field, err = in.named("--time-column", p.opts.TimeColumn); err != nil {
			return none, err
		}
	} else if field == none {
		field = in.usualTime(p.opts)
	}
	if field == none {
		return none, errors.New(in.lacks("time", "--time-column", none))
	}
	switch stem := in.labels[field].stem; {
	case field == described:
	case slices.Contains(startNames, stem) || in.isArrival(field):
		p.marks = start
	case slices.Contains(endNames, stem):
		p.marks = end
	case described != none: // the format's marks describe another field
		p.marks = ""
	default:
		p.presumed = p.marks != "" && p.opts.Marks == ""
	}
	p.marks = cmp.Or(p.opts.Marks, p.marks)
	return field, nil
}

// chooseMark finds the decimal mark from the fields that may come to be read. Only a spreadsheet writes decimal commas.
func (p *plan) chooseMark(times ...int) (known bool) {
	if p.mark = decimalMarks[p.opts.Decimal]; p.mark == 0 && p.in.Syntax == rows.Table {
		if p.duration == none { // any of the numbers may be a count
			times = append(times, p.in.numericFields()...)
		}
		p.mark, _ = p.findMark(append(times, p.duration))
	}
	known, p.mark = p.mark != 0 || p.in.Syntax != rows.Table, cmp.Or(p.mark, cell.Point)
	return known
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

// describe adds the fields in use to the trace's account, once the rows have been read.
func (p *plan) describe() {
	add := func(field int, role, unit string) {
		if field != none {
			p.trace.Source.Columns = appendNew(p.trace.Source.Columns, source.Column{Name: p.in.Fields[field], Role: role, Unit: unit})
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
	add(p.duration, "duration", cell.UnitName(p.unit))
	add(p.fallback, "duration where that is missing", cell.UnitName(p.unit))
	for _, v := range p.volumes {
		switch {
		case v.cumulative:
			add(v.field, "running total", "")
		case v.per == 0:
			add(v.field, "count", "")
		default:
			add(v.field, "rate", "per "+cell.UnitName(v.per))
		}
	}
	if p.recorded != nil {
		add(p.recorded[0], "wait", "s")
		add(p.recorded[1], "outcome", "")
		add(p.recorded[2], "concurrency", "")
	}
}
