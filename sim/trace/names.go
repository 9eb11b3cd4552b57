package trace

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

// The usual names of columns, as keys, the likeliest first.
var (
	arrivalNames = withEndings("arrival", "arrived", "submit", "submitted", "enqueue", "enqueued", "queued", "received")
	startNames   = withEndings("start", "started", "begin", "requeststart")
	// workNames mark the start of work, but only in a table that has the arrival too.
	workNames = slices.Concat(startNames, compounds(strings.Fields("run attempted locked dequeued picked processed"), "at", "on"))
	// createdNames mark the arrival if they are dates, and a start follows. Otherwise they may be a wait, or when the row was written.
	createdNames = withEndings("created", "creation", "queue", "scheduled", "requested")
	endNames     = withEndings("end", "ended", "finish", "finished", "stop", "completed", "completion")
	// stampNames do not say whether they mark the start or the end.
	stampNames = strings.Fields(`timestamp ts datetime time timeiso8601 timelocal eventtime createdat created unixtime
		epoch date t offset when period interval bucket second minute hour day logtime`)
	timeNames     = slices.Concat(arrivalNames, startNames, endNames, stampNames, createdNames)
	durationNames = slices.Concat(
		strings.Fields(`servicetime duration dur elapsed elapsedtime latency responsetime requesttime
			processingtime executiontime exectime runtime timetaken took totaltime`),
		// Only words for the whole task: a queue_duration or a db_latency is a part of it.
		compounds(strings.Fields("request req httprequest response job task processing execution total"), "duration", "latency"),
		[]string{"service"})
)

func withEndings(stems ...string) []string {
	return compounds(stems, "", "time", "timestamp", "at", "ts", "date", "datetime", "dttm", "offset")
}

func compounds(stems []string, endings ...string) (names []string) {
	for _, stem := range stems {
		for _, ending := range endings {
			names = append(names, stem+ending)
		}
	}
	return names
}

var (
	camelCase = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	// fillers say nothing about what a column holds.
	fillers = []string{"in", "utc", "unix", "epoch"}
)

// nameWords splits a name such as "responseTime (ms)" into lower-case words.
func nameWords(name string) []string {
	return strings.FieldsFunc(strings.ToLower(camelCase.ReplaceAllString(name, "$1 $2")), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// A label is a field's name, taken apart.
type label struct {
	key  string // the name, without case, spaces or punctuation
	stem string // the key, without a unit
	last string // the stem of what follows the last dot
	unit time.Duration
}

func parseLabel(name string) label {
	words := slices.Compact(nameWords(name)) // a row of units makes "duration_ms (ms)"
	l := label{key: strings.Join(words, "")}
	if n := len(words); n > 1 && cell.Unit(words[n-1]) != 0 {
		l.unit, words = cell.Unit(words[n-1]), words[:n-1]
	} else if stem, ok := strings.CutSuffix(l.key, "ms"); ok && (slices.Contains(durationNames, stem) || slices.Contains(timeNames, stem)) {
		l.unit, words = time.Millisecond, []string{stem}
	}
	if kept := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return slices.Contains(fillers, w) }); len(kept) > 0 {
		words = kept
	}
	l.stem = strings.Join(words, "")
	return l
}

// isTimeColumn reports whether a table's column of that name is one to take times from.
func (o *Options) isTimeColumn(name string) bool {
	if len(name) > 100 {
		return name == o.TimeColumn
	}
	if o.TimeColumn != "" {
		return name == o.TimeColumn || name != "" && parseLabel(name).key == parseLabel(o.TimeColumn).key
	}
	return slices.Contains(timeNames, parseLabel(name).stem)
}

func (o *Options) isDurationColumn(name string) bool {
	last := name[strings.LastIndexByte(name, '.')+1:]
	return name == o.DurationColumn && name != "" || len(last) <= 100 && slices.Contains(durationNames, parseLabel(last).stem)
}

// none is the index of a field that the input does not have.
const none = -1

// An input is a stream of rows, whose fields can be looked up by name.
type input struct {
	*rows.Input
	labels []label
}

func newInput(in *rows.Input) input {
	labels := make([]label, len(in.Fields))
	for i, name := range in.Fields {
		labels[i] = parseLabel(name)
		labels[i].last = parseLabel(name[strings.LastIndexByte(name, '.')+1:]).stem
	}
	return input{in, labels}
}

// find returns the first field of "a|b|c" that the input has, whatever its case and punctuation.
func (in input) find(names string) int {
	for name := range strings.SplitSeq(names, "|") {
		if i := in.findOne(name); i != none {
			return i
		}
	}
	return none
}

func (in input) findOne(name string) int {
	if i := slices.Index(in.Fields, name); i != none && name != "" {
		return i
	}
	key := parseLabel(name).key
	return slices.IndexFunc(in.labels, func(l label) bool { return key != "" && l.key == key })
}

// named returns the field that a flag names.
func (in input) named(flag, name string) (int, error) {
	if i := in.findOne(name); i != none {
		return i, nil
	}
	return none, fmt.Errorf("%s names %q, but the fields are %s", flag, name, in.list())
}

// usual returns the field with the likeliest of the names, with or without a unit, that is not already taken.
// Failing that, a nested JSON field goes by its last part, unless two do: db.duration may be a part of http.duration.
func (in input) usual(names []string, taken ...int) int {
	for _, nested := range []bool{false, true} {
		for _, name := range names {
			var found []int
			for i, l := range in.labels {
				if (l.stem == name || nested && l.last == name) && !slices.Contains(taken, i) && in.holdsValues(i) {
					found = append(found, i)
				}
			}
			if len(found) == 1 || len(found) > 1 && !nested {
				return found[0]
			}
		}
	}
	return none
}

// usualTime returns the likeliest time field. An end is better than a stamp that
// may be either, unless the two are needed together to give a duration.
func (in input) usualTime(opts *Options) int {
	duration := in.findOne(opts.DurationColumn)
	taken := append(in.notTimes(), duration, in.findOne(opts.EndColumn))
	names := slices.Concat(endNames, stampNames)
	if duration == none && in.usual(durationNames) == none {
		names = slices.Concat(stampNames, endNames)
	}
	for field, l := range in.labels {
		if slices.Contains(createdNames, l.stem) && in.isArrival(field) && !slices.Contains(taken, field) {
			return in.usual(slices.Concat(arrivalNames, []string{l.stem}), taken...)
		}
	}
	return in.usual(slices.Concat(arrivalNames, startNames, names), taken...)
}

// isArrival reports whether a field says when tasks were asked for.
func (in input) isArrival(field int) bool {
	if !slices.Contains(createdNames, in.labels[field].stem) {
		return slices.Contains(arrivalNames, in.labels[field].stem)
	}
	started, lead := in.usual(workNames), 0
	for i := range in.Sample { // times that are spelled alike mostly sort as text
		lead += strings.Compare(in.Sample[i].Cell(started), in.Sample[i].Cell(field))
	}
	return started != none && lead >= 0 && in.holdsDates(field)
}

func (in input) holdsDates(field int) bool {
	samples := in.samples(field)
	return len(samples) > 0 && (cell.IsDate(samples[0]) || cell.IsClock(samples[0]) || epochUnit(samples, cell.Point) != 0)
}

// notTimes returns the fields of plain numbers whose names only sound like times, such as the
// bytes "received" or the "start" of a page. They are known by having a calendar time beside them.
func (in input) notTimes() (fields []int) {
	dated := false
	for field, l := range in.labels {
		switch {
		case !slices.Contains(timeNames, l.last):
		case in.holdsDates(field):
			dated = true
		case l.unit == 0 && (in.Syntax != rows.Table || strings.HasSuffix(l.last, "ed") || slices.Contains(stampNames, l.last)):
			fields = append(fields, field)
		}
	}
	if !dated {
		return nil
	}
	return fields
}

// lacks says that no field has a role, and names only the flags that could help.
func (in input) lacks(role, flags string, taken int) string {
	text := fmt.Sprintf("found no %s among the fields %s", role, in.list())
	advice := in.ifAnother(taken, in.holdsValues, ", or name it with "+flags)
	if in.TextLog {
		advice += ", or " + rows.AdvisePattern(in.Sample)
	}
	return text + strings.Replace(advice, ", or", ":", 1)
}

// ifAnother returns the advice if some field besides the one taken could be used.
func (in input) ifAnother(taken int, usable func(field int) bool, advice string) string {
	for field, name := range in.Fields {
		if field != taken && name != "" && usable(field) {
			return advice
		}
	}
	return ""
}

// holdsValues tells a column of times from one of words, such as a "service" or a "completed" of true and false.
func (in input) holdsValues(field int) bool {
	samples := in.samples(field)
	return len(samples) == 0 || slices.ContainsFunc(samples, func(text string) bool {
		return strings.ContainsAny(text[:1], "0123456789+-.") || strings.EqualFold(text, "NaN") || cell.IsDate(text)
	})
}

// samples returns the sampled values of the fields, without the missing ones.
func (in input) samples(fields ...int) (values []string) {
	for _, field := range fields {
		for i := 0; i < len(in.Sample) && field != none; i++ {
			if text := in.Sample[i].Cell(field); !cell.Missing(text) {
				values = append(values, text)
			}
		}
	}
	return values
}

// distinct returns values in order, and each once.
func distinct[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// list names the input's fields for an error message.
func (in input) list() string {
	const most = 20
	names := slices.DeleteFunc(slices.Clone(in.Fields), func(name string) bool { return name == "" })
	if len(names) > most {
		names = append(names[:most], "...")
	}
	return fmt.Sprintf("%.40q", names)
}
