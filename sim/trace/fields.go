package trace

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

// The usual names of columns, as keys, the likeliest first.
var (
	arrivalNames = withEndings("arrival", "arrived", "submit", "submitted", "enqueue", "enqueued", "queued", "received", asked)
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

// asked is the stem given to a field of createdNames that has been found to be the arrival.
const asked = "asked"

// A field is a column of the input.
type field struct {
	index int
	name  string
	key   string // the name, without case, spaces or punctuation
	// stem is the key without a unit, and last is that of what follows the last dot. Both are empty if the values belie them.
	stem, last string
	unit       time.Duration
	samples    []string // without the missing ones
}

// none is a field that the input does not have.
var none = &field{index: -1}

var (
	camelCase = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	nameWord  = regexp.MustCompile(`[\pL\d\x{FFFD}]+`)
	// fillers say nothing about what a column holds.
	fillers = []string{"in", "utc", "unix", "epoch"}
)

// parseName takes apart a name such as "responseTime (ms)".
func parseName(name string) *field {
	words := slices.Compact(nameWord.FindAllString(strings.ToLower(camelCase.ReplaceAllString(name, "$1 $2")), 20)) // a row of units makes "duration_ms (ms)"
	f := &field{name: name, key: strings.Join(words, "")}
	if n := len(words); n > 1 && cell.Unit(words[n-1]) != 0 {
		f.unit, words = cell.Unit(words[n-1]), words[:n-1]
	} else if stem, ok := strings.CutSuffix(f.key, "ms"); ok && (slices.Contains(durationNames, stem) || slices.Contains(timeNames, stem)) {
		f.unit, words = time.Millisecond, []string{stem}
	}
	all := strings.Join(words, "")
	f.stem = cmp.Or(strings.Join(slices.DeleteFunc(words, func(w string) bool { return slices.Contains(fillers, w) }), ""), all)
	return f
}

func lastStem(name string) string { return parseName(name[strings.LastIndexByte(name, '.')+1:]).stem }

// isTimeColumn reports whether a table's column of that name is one to take times from.
func (o *Options) isTimeColumn(name string) bool {
	if o.TimeColumn != "" {
		return name == o.TimeColumn || name != "" && parseName(name).key == parseName(o.TimeColumn).key
	}
	return len(name) <= 100 && slices.Contains(timeNames, parseName(name).stem)
}

func (o *Options) isDurationColumn(name string) bool {
	return name != "" && name == o.DurationColumn || slices.Contains(durationNames, lastStem(name))
}

// of returns a row's value.
func (f *field) of(row *rows.Row) string { return row.Cell(f.index) }

func (f *field) is(names []string) bool { return slices.Contains(names, f.stem) }

func (f *field) holdsDates() bool {
	return len(f.samples) > 0 && (cell.IsDate(f.samples[0]) || cell.IsClock(f.samples[0]) || epochUnit(f.samples, cell.Point) != 0)
}

// holdsValues tells a column of times from one of words, such as a "service" or a "completed" of true and false.
func (f *field) holdsValues() bool {
	return len(f.samples) == 0 || slices.ContainsFunc(f.samples, func(text string) bool {
		return strings.ContainsAny(text[:1], "0123456789+-.") || strings.HasPrefix(text, "PT") || strings.EqualFold(text, "NaN") || cell.IsDate(text)
	})
}

// An input is a stream of rows, whose fields can be looked up by name.
type input struct {
	*rows.Input
	fields []*field
}

func newInput(stream *rows.Input) input {
	in := input{Input: stream}
	for i, name := range in.Fields {
		f := parseName(name)
		f.index, f.last = i, lastStem(name)
		for j := range in.Sample {
			if text := f.of(&in.Sample[j]); !cell.Missing(text) {
				f.samples = append(f.samples, text)
			}
		}
		if name != "" {
			in.fields = append(in.fields, f)
		}
	}
	// Beside a calendar time, plain numbers such as the bytes "received" or the "start" of a page only sound like times.
	dated := slices.ContainsFunc(in.fields, func(f *field) bool { return slices.Contains(timeNames, f.last) && f.holdsDates() })
	for _, f := range in.fields {
		doubtful := f.unit == 0 && slices.Contains(timeNames, f.last) && (in.Syntax != rows.Table || strings.HasSuffix(f.last, "ed") || f.is(stampNames))
		if !f.holdsValues() || dated && doubtful && !f.holdsDates() {
			f.stem, f.last = "", ""
		}
	}
	if created, started := in.usual(createdNames), in.usual(workNames); created.holdsDates() && started != none {
		lead := 0
		for i := range in.Sample { // times that are spelled alike mostly sort as text
			lead += strings.Compare(started.of(&in.Sample[i]), created.of(&in.Sample[i]))
		}
		if lead >= 0 {
			created.stem = asked
		}
	}
	return in
}

// find returns the first field of "a|b|c" that the input has, whatever its case and punctuation.
func (in input) find(names string) *field {
	for name := range strings.SplitSeq(names, "|") {
		key := parseName(name).key
		if exact := in.first(func(f *field) bool { return f.name == names || f.name == name }); exact != none {
			return exact
		} else if alike := in.first(func(f *field) bool { return f.key == key && key != "" }); alike != none {
			return alike
		}
	}
	return none
}

// first returns the first field that matches.
func (in input) first(match func(*field) bool) *field {
	if i := slices.IndexFunc(in.fields, match); i >= 0 {
		return in.fields[i]
	}
	return none
}

// usual returns the field with the likeliest of the names, with or without a unit, that is not already taken.
// Failing that, a nested JSON field goes by its last part, unless two do: db.duration may be a part of http.duration.
func (in input) usual(names []string, taken ...*field) *field {
	for _, nested := range []bool{false, true} {
		for _, name := range names {
			found := slices.DeleteFunc(slices.Clone(in.fields), func(f *field) bool {
				return f.stem != name && (!nested || f.last != name) || slices.Contains(taken, f)
			})
			if len(found) == 1 || len(found) > 1 && !nested {
				return found[0]
			}
		}
	}
	return none
}

// lacks says that no field has a role, and names only the flags that could help.
func (in input) lacks(role, flags string, taken *field) string {
	advice := in.ifAnother((*field).holdsValues, ", or name it with "+flags, taken)
	if in.TextLog {
		advice += ", or " + rows.AdvisePattern(in.Sample)
	}
	return fmt.Sprintf("found no %s among the fields %s%s", role, in.list(), strings.Replace(advice, ", or", ":", 1))
}

// ifAnother returns the advice if some field besides those taken could be used.
func (in input) ifAnother(usable func(*field) bool, advice string, taken ...*field) string {
	if in.first(func(f *field) bool { return !slices.Contains(taken, f) && usable(f) }) == none {
		return ""
	}
	return advice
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
