package trace

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

// fewestToJudge is the fewest values whose spread or trend means anything.
const fewestToJudge = 100

// A sampledTask has its row's own time for an arrival, and its duration if the unit is known.
type sampledTask struct {
	Task
	row *rows.Row
}

// firstRows returns the consecutive rows that the sample begins with, of those that the clock can read.
func (p *plan) firstRows(c *clock) (tasks []sampledTask) {
	probe := *c // a copy, since reading changes a clock
	if probe.dates != nil {
		probe.dates = new(*probe.dates)
	}
	for i := range min(len(p.in.Sample), rows.SampleRun) {
		row := &p.in.Sample[i]
		if at, bad := probe.read(row); bad == nil {
			d, _ := p.mark.Duration(row.Cell(p.duration), p.unit)
			tasks = append(tasks, sampledTask{Task{at, d}, row})
		}
	}
	return tasks
}

// apacheUnit returns the unit of the whole number that ends each line of an access log, or 0 if it is in doubt.
// %D, %T, milliseconds, sizes and counters are all written alike.
func (p *plan) apacheUnit(samples []string) time.Duration {
	const fewestStepsBack, largestRequest = 10, 8192 // in bytes, by the usual limit on a header
	var tasks []Task
	for _, task := range p.firstRows(p.time) {
		d, _ := p.mark.Duration(task.row.Cell(p.duration), time.Microsecond)
		tasks = append(tasks, Task{task.Arrival, d})
	}
	// Lines are written as requests end, so the right unit puts the ends in order.
	if back := stepsBack(tasks, 1, time.Second); back >= fewestStepsBack && clearlyFewer*stepsBack(tasks, 1000, time.Second) < back {
		return time.Millisecond
	}
	// No request takes under 50 microseconds, and few services take a second over most.
	values := inUnit(samples, p.mark, 1)
	if n := len(values); n == 0 || values[0] < 50 || values[n/2] < 1000 || n >= fewestToJudge && values[n-1] < largestRequest || climbs(samples) {
		return 0
	}
	return time.Microsecond
}

// climbs reports whether most values of each quarter are above all those of the quarter before, as a counter's are.
func climbs(samples []string) bool {
	var highest time.Duration
	for quarter := range 4 {
		values := inUnit(samples[quarter*len(samples)/4:(quarter+1)*len(samples)/4], cell.Point, time.Microsecond)
		if len(values) < fewestToJudge/4 || values[len(values)/2] <= highest {
			return false
		}
		highest = values[len(values)-1]
	}
	return true
}

// includesWait reports whether the durations are nearer the time from arrival to end than that from the start of work.
func (p *plan) includesWait(beginField, endField int) bool {
	var times, given [3]float64
	for i, field := range []int{p.time.field, beginField, endField} {
		c, err := p.newClock(field)
		if err != nil || len(p.in.samples(field)) != len(p.in.samples(p.duration)) {
			return false
		}
		for _, task := range p.firstRows(c) {
			times[i], given[i] = times[i]+task.Arrival.Seconds(), given[i]+task.Duration.Seconds()
		}
	}
	whole, work := times[2]-times[0], times[2]-times[1]
	return whole > 1.1*work && given[0] > (whole+work)/2
}

// details matches what varies among lines of one kind: a method and its path, or a number.
var details = regexp.MustCompile(`(?:[A-Z]+ )?(/)\S*|\d\S*`)

// checkKinds refuses a log in which one kind of timed line runs inside the others, as queries do inside requests.
func (p *plan) checkKinds() error {
	const mostKinds = 10 // more are each request's own text
	if !p.format.log || p.format.time != "" || p.opts.Match != nil || p.opts.PerRequest {
		return nil
	}
	keep, tasks := p.opts.filter(), p.firstRows(p.time)
	slack := time.Second // unless the times have decimals
	if slices.ContainsFunc(tasks, func(task sampledTask) bool { return task.Arrival%time.Second != 0 }) {
		slack = time.Millisecond
	}
	for _, name := range []string{"msg|message", "event", "component", "logger"} {
		field, kinds := p.in.find(name), map[string][]Task{}
		for _, task := range tasks {
			if p.marks == end {
				task.Arrival -= task.Duration
			}
			if kind := details.ReplaceAllString(task.row.Cell(field), "$1"); task.Duration > 0 && (keep == nil || keep(task.row.Text)) {
				kinds[kind] = append(kinds[kind], task.Task)
			}
		}
		names := slices.Sorted(maps.Keys(kinds))
		for _, inner := range names {
			for _, outer := range names {
				if inner != outer && len(names) <= mostKinds && runsInside(kinds[inner], kinds[outer], slack) {
					return fmt.Errorf("the lines whose %s is %.40q run inside those of %.40q, and may be parts of them: "+
						"choose the tasks with --match, or pass --per-request if each line is one", p.in.Fields[field], inner, outer)
				}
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
