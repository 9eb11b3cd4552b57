package trace

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
)

// A volume is a field that says how many tasks came in an interval.
type volume struct {
	field int
	per   time.Duration // the period of a rate, or 0 for a count
	// cumulative is set once the values have shown that they are a running total.
	cumulative bool
}

var (
	countName = regexp.MustCompile(`^((num|n|total|http)?(requests|reqs|hits|calls|jobs|tasks|events|arrivals|messages|queries|invocations)(count|sum|total)?|(request|req|hit|call|job|task|event)?count|n)$|^(sum)?increase.`)
	rateName  = regexp.MustCompile(`^((request|requests|req|arrival)?rate|throughput)$|^(sum)?i?rate.*\d[smh]`)
	// detailName matches the numbers that describe one request.
	detailName = regexp.MustCompile(`(status|code|id|bytes|size|length|port|tokens)$`)
)

// chooseVolumes decides whether the rows are intervals, and if so which fields count their tasks.
func (p *plan) chooseVolumes(measured bool) error {
	opts := p.opts
	switch {
	case opts.hasVolumes():
		return p.nameVolumes()
	case p.format.rate != "":
		p.volumes = []volume{{field: p.in.find(p.format.rate), per: time.Second}}
		return nil
	case p.format.time != "" || p.format.log && measured || opts.PerRequest || opts.DurationColumn != "" || opts.EndColumn != "":
		return nil
	}
	known, unknown := p.volumeCandidates()
	even := p.evenlySpaced()
	value := p.in.find("value")
	switch {
	case measured && len(known) == 0 || !even && (measured || p.format.log):
		return nil
	case len(known) == 1:
		p.volumes = known
		return nil
	case len(known) == 0 && slices.Equal(unknown, []int{value}) && even && !slices.ContainsFunc(p.in.samples(value), p.hasFraction):
		p.volumes = []volume{{field: value}}
		p.note("%q holds whole numbers, so it was taken for a count; if it is a rate, pass --rate-column %[1]s", p.in.Fields[value])
		return nil
	case len(known) == 0 && (len(unknown) == 0 || p.format.log || !even && !slices.Contains(unknown, value)):
		return nil
	}
	return fmt.Errorf("the rows look like intervals, but it is not clear which of %s count tasks: pass --count-column or --rate-column "+
		"for each that counts arrivals, not tasks under way, or --per-request if each row is one task", p.in.list())
}

func (p *plan) nameVolumes() error {
	for i, name := range slices.Concat(p.opts.CountColumns, p.opts.RateColumns) {
		flag, per := "--count-column", time.Duration(0)
		if i >= len(p.opts.CountColumns) {
			flag, per = "--rate-column", cmp.Or(cell.Per(name), time.Second)
		}
		field, err := p.in.named(flag, name)
		if err != nil {
			return err
		}
		p.volumes = append(p.volumes, volume{field: field, per: per})
	}
	return nil
}

// volumeCandidates sorts the numeric fields into those whose name or unit says that they count tasks, and the rest.
func (p *plan) volumeCandidates() (known []volume, unknown []int) {
	for _, field := range p.in.numericFields() {
		key := p.in.labels[field].key
		var per time.Duration
		if samples := p.in.samples(field); len(samples) > 0 {
			_, per, _ = p.mark.Amount(samples[0])
		}
		switch per = cmp.Or(per, cell.Per(p.in.Fields[field])); {
		case field == p.time.field || field == p.duration:
		case per != 0:
			known = append(known, volume{field: field, per: per})
		case rateName.MatchString(key):
			known = append(known, volume{field: field, per: time.Second})
		case countName.MatchString(key):
			known = append(known, volume{field: field})
		case !detailName.MatchString(key) && p.in.labels[field].unit == 0:
			unknown = append(unknown, field)
		}
	}
	return known, unknown
}

// numericFields returns the named fields that may hold numbers, by their first values and with either decimal mark.
func (in input) numericFields() (fields []int) {
	for field, name := range in.Fields {
		samples := slices.DeleteFunc(in.samples(field), func(text string) bool { return strings.EqualFold(text, "NaN") })
		if len(samples) == 0 && name != "" || slices.ContainsFunc(samples[:min(len(samples), 5)], func(text string) bool {
			_, _, pointErr := cell.Point.Amount(text)
			_, _, commaErr := cell.Comma.Amount(text)
			return pointErr == nil || commaErr == nil
		}) {
			fields = append(fields, field)
		}
	}
	return fields
}

func (p *plan) hasFraction(text string) bool {
	n, _, _ := p.mark.Amount(text)
	return n != math.Trunc(n)
}

// evenlySpaced reports whether the first rows are one per interval.
func (p *plan) evenlySpaced() bool {
	var times []time.Duration
	for _, task := range p.firstRows(p.time) {
		times = append(times, task.Arrival)
	}
	n := len(times)
	times = distinct(times)
	return n-len(times) <= n/5 && findStep(times) >= time.Second
}

// findStep returns the usual distance between sorted, distinct times, or 0 if they have none.
// Missing intervals are normal, and so is a scraper that runs a little early or late.
func findStep(times []time.Duration) time.Duration {
	gaps := sortedGaps(times)
	if len(gaps) == 0 {
		return 0
	}
	if median := gaps[(len(gaps)-1)/2]; median-gaps[len(gaps)/10] <= median/10 {
		return median
	}
	// Sparse counts leave out most intervals, but stay on a grid of minutes or hours.
	if gaps[0] >= time.Minute && !slices.ContainsFunc(gaps, func(gap time.Duration) bool { return gap%gaps[0] != 0 }) ||
		gaps[0] == gaps[len(gaps)/4] && gaps[0] >= time.Second {
		return gaps[0]
	}
	return 0
}

// sortedGaps returns the distances between sorted times, the shortest first.
func sortedGaps(times []time.Duration) []time.Duration {
	gaps := make([]time.Duration, max(len(times)-1, 0))
	for i := range gaps {
		gaps[i] = times[i+1] - times[i]
	}
	slices.Sort(gaps)
	return gaps
}
