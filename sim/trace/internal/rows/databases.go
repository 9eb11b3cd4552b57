package rows

import (
	"slices"
	"strings"
	"time"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
)

// slowLog reads MySQL's and MariaDB's. An entry has one Query_time, so another is a part of its statement.
func slowLog(syntax, stamp string) layout {
	l := known(syntax, "# ", `# Time: `+stamp+`|# Query_time: (?P<duration_s>[\d.]+) +Lock_time`)
	return layout{l.syntax, l.fields, func(head string) parser {
		parse, inHeader := l.parser(head), true
		return func(line string, row *Row) bool {
			inHeader = inHeader || strings.Contains(line, "# Time: ") || strings.Contains(line, "# User@Host: ")
			if !inHeader || !parse(line, row) {
				return false
			}
			inHeader = false
			return true
		}
	}}
}

// postgres reads the text, CSV and JSON logs alike, and makes one task of the lines for one statement.
func postgres(stamp string) layout {
	l := known("postgres", "", `(?P<end>`+stamp+`(?: [A-Z]{3,5}\b)?)(?:.*?(?:[\[,]|"pid": ?"?)(?P<pid>\d+))?.*?(?:(?:LOG|ERROR):  (?:\w{5}: )?|,\w{5},"?|"message": ?")`+
		`(?:duration: (?P<duration>[\d.]+ ms)(?:  (?P<step>[a-z]+))?|(?:(?P<step>canceling) statement due to (?:\w+ timeout|user request)|(?P<step>statement:|execute ))(?P<duration>))`)
	const pid, duration, step = 1, 2, 3
	return layout{l.syntax, l.fields, func(head string) parser {
		// auto_explain repeats a statement's time, so its plans count only where they are all there is.
		// log_statement names a statement as it begins, and log_duration then times it, and up to two steps before.
		plans, timed := strings.Count(head, " ms  plan:"), strings.Count(head, "duration: ")
		allAreNamed := 10*(timed-plans) <= 11*(strings.Count(head, "statement: ")+3*strings.Count(head, "execute "))
		hasStatements := plans == 0 || slices.ContainsFunc(strings.Split(strings.ReplaceAll(head, "\r", "\n"), "\n"), isTimedStatement)
		parse, earlierSteps, begun, longest := l.parser(head), map[string]time.Duration{}, map[string]bool{}, time.Duration(0)
		return func(line string, row *Row) bool {
			if !strings.Contains(line, "duration: ") && !strings.Contains(line, "statement") && !strings.Contains(line, "execute ") || !parse(line, row) {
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
				row.Doubt = "log_duration alone does not tell a statement from its parse and bind steps: log with log_min_duration_statement = 0"
			}
			row.cells[duration], longest = (d + earlierSteps[session]).String(), max(longest, d)
			delete(earlierSteps, session)
			delete(begun, session)
			return true
		}
	}}
}

// isTimedStatement passes over a statement's later lines, which begin with a tab.
func isTimedStatement(line string) bool {
	return strings.Contains(line, "duration: ") && !strings.Contains(line, " ms  plan:") && line[0] != '\t'
}
