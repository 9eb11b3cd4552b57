package trace

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
)

// chooseDuration finds the field that holds a duration, and returns the one that holds an end time.
func (p *plan) chooseDuration(timeField int) (endField int, err error) {
	in, f := p.in, p.format
	switch {
	case p.opts.EndColumn != "":
		return in.named("--end-column", p.opts.EndColumn)
	case p.opts.DurationColumn != "":
		if p.duration, err = in.named("--duration-column", p.opts.DurationColumn); p.duration == in.find(f.duration) {
			p.unit = f.unit
		}
		return none, err
	case f.time != "":
		p.duration, p.fallback, p.unit = in.find(f.duration), in.find(f.fallback), f.unit
		return in.find(f.end), nil
	}
	p.duration = in.usual(durationNames, timeField)
	if other := in.usual(durationNames, timeField, p.duration); other != none && p.duration != none {
		if climbs(in.samples(p.duration)) {
			return none, fmt.Errorf("%q keeps rising, as the time since a test began does: name it or %q with --duration-column", in.Fields[p.duration], in.Fields[other])
		}
		p.note("%q was taken for the duration; if that is %q, pass --duration-column", in.Fields[p.duration], in.Fields[other])
	}
	if p.marks == end && (!p.presumed || p.duration != none) {
		return none, nil
	}
	return in.usual(endNames, append(in.notTimes(), timeField)...), nil
}

// chooseDurationSource takes them from the duration field if its unit is known, and otherwise from the end time.
func (p *plan) chooseDurationSource(endField int) (err error) {
	in, beginField := p.in, p.time.field
	if started := in.usual(workNames, endField); started != none && in.isArrival(beginField) {
		beginField = started // the time between the two was spent in a queue
	}
	if p.duration != none {
		if err := p.checkDurations(); err != nil {
			return err
		}
		if err = p.chooseUnit(); endField == none || err == nil && !p.includesWait(beginField, endField) {
			return cmp.Or(err, p.checkKinds())
		}
	} else if slices.Contains(arrivalNames, in.labels[beginField].stem) {
		p.note("nothing says when work began, so any time in a queue after %q counts as work", in.Fields[beginField])
	}
	p.duration, p.marks, p.presumed = none, start, false
	if p.begin, err = p.newClock(beginField); err != nil {
		return err
	}
	p.end, err = p.newClock(endField)
	return err
}

// checkDurations looks for signs that the field's values are not each one task's duration.
func (p *plan) checkDurations() error {
	in, samples := p.in, p.in.samples(p.duration)
	if units := distinct(in.samples(in.find("unit"))); len(units) > 1 && cell.Unit(units[0]) != 0 {
		return fmt.Errorf("the durations are in the units %.20q: put each unit in the same field or group as its number", units)
	}
	if len(samples) > 2 && len(inUnit(samples, p.mark, 1)) == 0 {
		return fmt.Errorf("%q holds no durations, such as 12ms or 0:01:30, but values such as %.40q: respell them%s", in.Fields[p.duration], samples[0],
			in.ifAnother(p.time.field, func(field int) bool { return field != p.duration && in.holdsValues(field) }, ", or name another field with --duration-column"))
	}
	return nil
}

func (p *plan) chooseUnit() error {
	samples := p.in.samples(p.duration)
	p.unit = cmp.Or(p.opts.DurationUnit, p.in.labels[p.duration].unit, p.unit)
	if p.unit == 0 && p.format.name == apache && p.opts.DurationColumn == "" {
		if p.unit = p.apacheUnit(samples); p.unit == 0 {
			return fmt.Errorf("the number that ends each line, such as %.40q, may be a size, a counter or a duration: "+
				"pass --duration-unit with s, ms or us if it is the duration, or else --service", samples[0])
		}
		p.note("the number that ends each line was taken for the duration, in %s; if it is not, pass --duration-unit or --service", cell.UnitName(p.unit))
	}
	return needUnit(p.in.Fields[p.duration], samples, p.unit, p.mark, "--duration-unit")
}

func (p *plan) needService() error {
	const advice = "give a distribution, such as --service lognormal:200ms"
	switch {
	case p.opts.hasService():
		return nil
	case p.volumes != nil:
		return fmt.Errorf("%q gives tasks per interval, but not how long they take: %s", p.in.Fields[p.volumes[0].field], advice)
	}
	return fmt.Errorf("%s. To do without, %s", p.in.lacks("duration", "--duration-column or --end-column", p.time.field), advice)
}
