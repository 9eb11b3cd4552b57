package trace

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

// eachFirstRow visits the consecutive rows that the sample begins with. A task's arrival is its row's own time.
func (p *plan) eachFirstRow(unit time.Duration) iter.Seq2[*rows.Row, Task] {
	return func(yield func(*rows.Row, Task) bool) {
		probe := *p.time // a copy, since reading changes a clock
		for i := range min(len(p.in.Sample), rows.SampleRun) {
			row := &p.in.Sample[i]
			d, _ := p.mark.Duration(p.duration.of(row), unit)
			if at, bad := probe.read(row); bad == nil && !yield(row, Task{at, d}) {
				return
			}
		}
	}
}

// includesWait reports whether the durations are nearer the time from arrival to end than that from the start of work.
func (p *plan) includesWait(beginField, endField *field) bool {
	begin, beginErr := p.newClock(beginField)
	finish, err := p.newClock(endField)
	if beginErr != nil || err != nil {
		return false
	}
	var given, whole, work float64
	for row, task := range p.eachFirstRow(p.unit) {
		from, badBegin := begin.read(row)
		if to, bad := finish.read(row); badBegin == nil && bad == nil {
			given, whole, work = given+task.Duration.Seconds(), whole+(to-task.Arrival).Seconds(), work+(to-from).Seconds()
		}
	}
	return whole > 1.1*work && given > (whole+work)/2
}

// isMicroseconds reports whether the whole number that ends each line of an access log acts like Apache's %D.
// %T, milliseconds, sizes and counters are all written alike.
func (p *plan) isMicroseconds() bool {
	const fewestToJudge, largestRequest = 100, 8192 // in bytes, by the usual limit on a header
	var tasks []Task
	for _, task := range p.eachFirstRow(time.Microsecond) {
		tasks = append(tasks, task)
	}
	// Lines are written as requests end, so the right unit puts the ends in order.
	back := stepsBack(tasks, 1, time.Second)
	areMilliseconds := back >= 10 && clearlyFewer*stepsBack(tasks, 1000, time.Second) < back
	// No request takes under 50 microseconds, and few services take a second over most. A counter leaves its first values behind.
	samples := p.duration.samples
	values, early, late := inUnit(samples, p.mark, 1), inUnit(samples[:len(samples)/4], p.mark, 1), inUnit(samples[len(samples)/2:], p.mark, 1)
	n := len(values)
	return n > 0 && values[0] >= 50 && values[n/2] >= 1000 && !areMilliseconds &&
		(n < fewestToJudge || values[n-1] >= largestRequest && len(early)*len(late) > 0 && late[len(late)/2] <= slices.Max(early))
}

// checkRival refuses a second usual name for the duration, unless the two agree. Service time outranks any other.
func (p *plan) checkRival() error {
	d, rival := p.duration, p.in.usual(durationNames, p.duration, p.time.field)
	if p.format.time != "" || p.opts.DurationColumn != "" || d.stem == "servicetime" || !rival.is(durationNames) || len(rival.samples) <= len(d.samples)/100 {
		return nil
	}
	differ := 0
	for row, task := range p.eachFirstRow(p.unit) {
		if other, err := p.mark.Duration(rival.of(row), cmp.Or(rival.unit, p.unit, 1)); err == nil && (other-task.Duration).Abs() > task.Duration/10 {
			differ++
		}
	}
	if slices.ContainsFunc(p.in.Sample, func(row rows.Row) bool { return cell.Missing(d.of(&row)) && !cell.Missing(rival.of(&row)) }) {
		return fmt.Errorf("some rows have %q and others %q: choose with --duration-column, or pass --duration-column '%[1]s|%[2]s' if all are tasks", d.name, rival.name)
	} else if 10*differ > min(len(rival.samples), rows.SampleRun) {
		return fmt.Errorf("%q and %q may each be the duration, and they differ: choose with --duration-column", d.name, rival.name)
	}
	return nil
}

// details matches what varies among lines of one kind: a method and its path, or a number.
var details = regexp.MustCompile(`(?:[A-Z]+ )?(/)\S*|\d\S*`)

// checkKinds refuses a log in which one kind of timed line runs inside the others, as queries do inside requests.
func (p *plan) checkKinds() error {
	const mostKinds = 10 // more are each request's own text
	if !p.format.log || p.format.time != "" || p.opts.Match != nil || p.opts.PerRequest {
		return nil
	}
	for _, name := range []string{"msg|message", "event", "component", "logger"} {
		f, kinds := p.in.find(name), map[string][]Task{}
		for row, task := range p.eachFirstRow(p.unit) {
			if p.marks == end {
				task.Arrival -= task.Duration
			}
			if kind := details.ReplaceAllString(f.of(row), "$1"); task.Duration > 0 && p.opts.keeps(row.Text) {
				kinds[kind] = append(kinds[kind], task)
			}
		}
		names := slices.Sorted(maps.Keys(kinds))
		for _, inner := range names {
			holds := func(outer string) bool {
				return inner != outer && len(names) <= mostKinds && runsInside(kinds[inner], kinds[outer], max(p.time.grain, time.Millisecond))
			}
			if outer := slices.IndexFunc(names, holds); outer >= 0 {
				return fmt.Errorf("the lines whose %s is %.40q run inside those of %.40q, and may be parts of them: "+
					"choose the tasks with --match, or pass --per-request if each line is one", f.name, inner, names[outer])
			}
		}
	}
	return nil
}

// runsInside reports whether nearly all the work of the inner tasks is done within single outer ones.
// It takes many, since a few quick failures fall inside other requests by chance.
func runsInside(inner, outer []Task, slack time.Duration) bool {
	var all, inside float64
	for _, part := range inner {
		if all += part.Duration.Seconds(); slices.ContainsFunc(outer, func(whole Task) bool {
			return part.Duration <= whole.Duration && whole.Arrival-slack <= part.Arrival && part.Arrival+part.Duration <= whole.Arrival+whole.Duration+slack
		}) {
			inside += part.Duration.Seconds()
		}
	}
	return inside >= 0.9*all && 3*len(inner) >= len(outer)
}
