package rows

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
)

const aborted = "aborted, with no time on a server"

func envoy(row *Row) {
	if tcp := row.cells[1]; tcp != "" {
		row.Skip = Connection
	}
}

func haproxy(row *Row) {
	const queued, connect, early, total, work = 1, 2, 3, 4, 5
	if row.cells[queued] == "-1" || row.cells[connect] == "-1" {
		row.Skip = aborted
	} else if row.cells[early] != "" {
		row.Note = "HAProxy logged early (logasap), so durations leave out the sending of the response"
	}
	whole, _ := strconv.Atoi(row.cells[total]) // one that is out of range is refused as the longest
	inQueue, _ := strconv.Atoi(row.cells[queued])
	row.cells[work] = strconv.Itoa(max(whole-inQueue, 0))
}

func elb(row *Row) {
	const logged, kind, target, timers, status, sum, created = 0, 1, 2, 3, 6, 7, 8
	c := row.cells
	if end := strings.LastIndex(row.Text, `Z "`) + 1; end > 0 && c[kind] != "" { // the pattern would take four times as long to reach it
		c[created] = row.Text[strings.LastIndexByte(row.Text[:end], ' ')+1 : end]
	}
	total, err := time.ParseDuration(strings.Join(c[timers:status], "s") + "s") // which adds them, unless some are -1
	switch {
	case c[status] == "-" && c[kind] == "":
		row.Skip = Connection
	case err == nil && total >= 0:
	case c[created] != "" && (c[status] == "504" || c[target] != "-" && (c[status] == "460" || c[timers] != "-1")): // it held a target until someone gave up
		from, _ := time.Parse(time.RFC3339, c[created])
		to, _ := time.Parse(time.RFC3339, c[logged])
		total = to.Sub(from)
	case c[status] == "504":
		total, row.Note = time.Minute, "requests that timed out have no timers, and were given the balancer's default time-out of 60 s"
	default:
		row.Skip = aborted
	}
	c[sum] = total.String()
}

// w3c reads the extended log format of IIS and CloudFront, in which the last #Fields line names the columns.
func w3c(string) parser {
	var fields []string
	return func(row *Row) bool {
		if names, found := strings.CutPrefix(row.Text, "#Fields:"); found {
			fields = strings.Fields(names)
		}
		values := strings.Fields(row.Text)
		for i, name := range w3cFields {
			if at := slices.Index(fields, name); at >= 0 && len(values) >= len(fields) {
				row.cells[i] = values[at]
			}
		}
		return fields != nil && len(values) >= len(fields) && row.Text[0] != '#'
	}
}

var w3cFields = []string{"date", "time", "time-taken"}

// slowLog reads MySQL's and MariaDB's. An entry has one Query_time, so another is a part of its statement.
func slowLog(syntax, stamp string) layout {
	l := known(syntax, "# ", `# Time: `+stamp+`|# Query_time: (?P<duration_s>[\d.]+) +Lock_time`)
	return layout{syntax: l.syntax, fields: l.fields, parser: func(head string) parser {
		parse, inHeader := l.parser(head), true
		return func(row *Row) bool {
			inHeader = inHeader || strings.Contains(row.Text, "# Time: ") || strings.Contains(row.Text, "# User@Host: ")
			isTask := inHeader && parse(row)
			inHeader = inHeader && !isTask
			return isTask
		}
	}}
}

// ErrSteps is for a log whose lines may be tasks, or may be parts of them.
var ErrSteps = errors.New("log_duration alone does not tell a statement from its parse and bind steps: " +
	"log with log_min_duration_statement = 0, or pass --per-request if each line is one task")

// postgres reads the text, CSV and JSON logs alike, and makes one task of the lines for one statement.
func postgres(stamp string) layout {
	const between = `"? *[,;| ] *"?` // cells, however a spreadsheet has saved them
	l := known("postgres", "", `(?P<end>`+stamp+`(?: [A-Z]{3,5}\b)?)(?:.*?(?:[\[,;| ]"?|"pid": ?"?)(?P<pid>\d+)\b)?.*?`+
		`(?:(?:LOG|ERROR)(?::  (?:\w{5}: )?|`+between+`\w{1,5}`+between+`)|"message": ?")`+
		`(?:duration: (?P<duration>[\d.]+ ms)(?:  (?P<step>[a-z]+))?|(?:(?P<step>canceling) statement due to (?:\w+ timeout|user request)|(?P<step>statement:|execute ))(?P<duration>))`)
	const pid, duration, step = 1, 2, 3
	return layout{syntax: l.syntax, fields: l.fields, parser: func(head string) parser {
		// auto_explain repeats a statement's time, so its plans count only where they are all there is.
		// log_statement names a statement as it begins, and log_duration then times it, and up to two steps before.
		plans, timed := strings.Count(head, " ms  plan:"), strings.Count(head, "duration: ")
		allAreNamed := 10*(timed-plans) <= 11*(strings.Count(head, "statement: ")+3*strings.Count(head, "execute "))
		hasStatements := plans == 0 || timedStatement.MatchString(head)
		parse, earlierSteps, begun, longest := l.parser(head), map[string]time.Duration{}, map[string]bool{}, time.Duration(0)
		return func(row *Row) bool {
			if line := row.Text; !strings.Contains(line, "duration: ") && !strings.Contains(line, "statement") && !strings.Contains(line, "execute ") || !parse(row) {
				return false
			}
			session := row.cells[pid]
			d, _ := cell.Point.Duration(row.cells[duration], 0)
			switch name := row.cells[step]; {
			case name == "canceling":
				d, row.Note = longest, "PostgreSQL logs no duration for a statement that timed out or was cancelled, so each was given the longest before it"
			case row.cells[duration] == "":
				begun[strings.Clone(session)] = true
				return false
			case name == "plan" && hasStatements:
				return false
			case name == "parse" || name == "bind" || name == "" && !begun[session] && allAreNamed:
				earlierSteps[strings.Clone(session)] += d
				row.Skip = "a step of a statement, whose time was added to it"
				return true
			case name == "" && !begun[session]:
				row.Err = ErrSteps
			}
			row.cells[duration], longest = (d + earlierSteps[session]).String(), max(longest, d)
			delete(earlierSteps, session)
			delete(begun, session)
			return true
		}
	}}
}

// timedStatement passes over a statement's later lines, which begin with a tab.
var timedStatement = regexp.MustCompile(`(?:^|[\r\n])[^\t][^\r\n]*duration: [\d.]+ ms(?:[^ ]|$|  [^p]|  parse)`)
