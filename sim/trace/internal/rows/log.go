package rows

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// stamp matches the usual spellings of the time in a log's line.
const stamp = `(?:\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| UTC| ?[-+]\d\d(?::?\d\d)?\b)?|\b\d{10}\.\d+)`

// layouts lists the text logs that are known. None minds what syslog or a container runtime has put before a line.
var layouts = []layout{
	// Each version of Istio puts other fields after the flags, but the first three numbers in a row are always the two sizes and the duration.
	known("envoy", `] "`, `\[(?P<START_TIME>\d{4}-[^\]]{14,})\] "(?:(?P<tcp>- - -)|[^"]*)" \d+ \D\S* (?:(?P<RESPONSE_CODE_DETAILS>"[^"]*"|\S+) )*?\d+ \d+ (?P<DURATION>\d+) `).then(envoy),
	known("haproxy", "] ", `\[(?P<request_date>\d\d/[^\]]+)\] \S+ \S+ -?\d+/(?P<Tw>-?\d+)/(?P<Tc>-?\d+)/-?\d+/(?P<logasap>\+?)(?P<Ta>\d+) (?P<Ta_less_Tw>)`).then(haproxy),
	// An application balancer's line is a classic one's, with "app/" before its name and more fields at the end.
	known("elb", "Z ", `(?P<time>\d{4}-[\dT:.-]+Z) (?P<app>app/)?\S+ \S+:\d+ (?P<target>\S+) (?P<request_processing_time>[-\d.]+) `+
		`(?P<target_processing_time>[-\d.]+) (?P<response_processing_time>[-\d.]+) (?P<status>\S+) (?P<the_three_timers>)(?P<request_creation_time>)`).then(elb),
	{"combined", combinedFields, func(string) parser { return parseCombined }, nil}, // by hand, since servers add fields in any order
	{"w3c", w3cFields, w3c, nil},
	postgres(`\d{4}-\S+ [\d:]{8}\.\d+(?: [-+]\d+)?`), // %m, wherever it stands: another date may be the session's start
	postgres(stamp),
	slowLog("mysql", `(?P<end>\d{4}-\S+)`),
	slowLog("mariadb", `(?P<time>\d{6} +\S+)`),
	known("sidekiq", "elapsed=", `(?P<end>`+stamp+`).* jid=.* elapsed=(?P<duration_s>[\d.]+).*: (?:done|fail)`),
	known("sidekiq", " JID-", `(?P<end>`+stamp+`).* JID-.*: (?:done|fail): (?P<duration_s>[\d.]+) sec`),
	known("celery", "] ", `\[(?P<end>`+stamp+`): \w+/[^\]]*\] (?:Task \S+\] (?:succeeded in (?P<duration>[\d.e-]+s)|(?:raised|retry)(?P<duration>))`+
		`|(?:Hard|Soft) time limit \((?P<duration>[\d.]+s)\))`),
	known("gin", "[GIN] ", `\[GIN\] (?P<end>\S+ - \S+) \| *\d+ *\| *(?P<duration>\S+) *\|`),
	known("caddy", "http.log.access", `(?P<ts>`+stamp+`)\s+\w+\s+http\.log\.access.*?"duration": "?(?P<duration>[^",]+)[",]`),
}

// A layout is one kind of text log.
type layout struct {
	syntax string
	fields []string
	// parser makes one for each reading of a log that begins with head, since some remember earlier lines.
	parser func(head string) parser
	// complete, if set, works out what the parser cannot.
	complete func(*Row)
}

// A parser fills a row's cells in the order of its layout's fields, and reports whether the line is of its kind.
type parser func(row *Row) bool

func known(syntax, clue, pattern string) layout {
	return patternLayout(syntax, clue, regexp.MustCompile(pattern), func(name string) bool { return strings.HasPrefix(name, "duration") })
}

func (l layout) then(complete func(*Row)) layout {
	return layout{l.syntax, l.fields, l.parser, complete}
}

// detect samples head, and leaves nameless the optional fields that this log does not have.
func (l layout) detect(head string) *Input {
	scan := func(r io.Reader, visit func(*Row) error) error {
		parse := l.parser(head)
		return byLine(len(l.fields), func(row *Row) {
			switch parsed := parse(row); {
			case !parsed && l.syntax == userSyntax && anyDuration.MatchString(row.Text):
				row.Skip = "not matched by --pattern, though it holds a duration and may be a task"
			case !parsed:
				row.Skip = NotRequest
			case l.complete != nil:
				l.complete(row)
			}
		})(r, visit)
	}
	in := &Input{Syntax: l.syntax, TextLog: true, Fields: slices.Clone(l.fields), Sample: sample(scan, head), scan: scan}
	for field := range l.fields {
		if 10*in.filled(field) < len(in.Sample) { // a field on fewer lines matched by accident
			in.Fields[field] = ""
		}
	}
	return in
}

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

// plainText takes out colours. No known layout tells tabs from spaces, but the user's may.
func plainText(line, syntax string) string {
	if strings.Contains(line, "\x1b") {
		line = colour.ReplaceAllString(line, "")
	}
	if syntax == userSyntax {
		return line
	}
	return strings.ReplaceAll(line, "\t", " ")
}

// patternLayout reads the lines that match a pattern, whose named groups are the fields. A match that leaves
// out the duration is no task, and the next lines keep its groups. Only lines that hold the clue are tried.
func patternLayout(syntax, clue string, pattern *regexp.Regexp, isDuration func(name string) bool) layout {
	names := pattern.SubexpNames()
	var fields []string
	for _, name := range names {
		if name != "" && !slices.Contains(fields, name) { // alternatives may share a name
			fields = append(fields, name)
		}
	}
	duration := slices.IndexFunc(fields, isDuration)
	return layout{syntax: syntax, fields: fields, parser: func(string) parser {
		earlier := make([]string, len(fields))
		return func(row *Row) bool {
			line := plainText(row.Text, syntax)
			if !strings.Contains(line, clue) {
				return false
			}
			found, isTask := pattern.FindStringSubmatchIndex(line), duration < 0
			copy(row.cells, earlier)
			for group := range len(found) / 2 {
				switch field, from, to := slices.Index(fields, names[group]), found[2*group], found[2*group+1]; {
				case field < 0 || from < 0:
				case field == duration && syntax == userSyntax:
					row.cells[field], row.Err = wholeDuration(line, from, to)
					isTask = true
				default:
					row.cells[field], isTask = strings.TrimSpace(line[from:to]), isTask || field == duration
				}
			}
			if !isTask {
				copy(earlier, row.cells)
			}
			return isTask && found != nil
		}
	}}
}

// userSyntax is that of a log that the user has described.
const userSyntax = "pattern"

// spelledDuration matches a duration as logs write it.
var spelledDuration = regexp.MustCompile(`(?:\d+ ?(?:h|m|min) ?)*(?:\d{1,3}(?:,\d{3})+\.?\d* ?ms\b|\d+(?::\d\d\b)*(?:\.\d+)?(?: ?(?:[nuµm]?s|secs?|seconds|m|min|h)\b)?)`)

// wholeDuration returns what a group has taken from a line, with any unit that follows. It is an error to take only some of the digits.
func wholeDuration(line string, from, to int) (string, error) {
	const longest = 30
	near, taken := max(0, from-longest), strings.TrimSpace(line[from:to])
	for _, at := range spelledDuration.FindAllStringIndex(line[near:min(len(line), to+longest)], -1) {
		lo, hi := near+at[0], near+at[1]
		switch left := line[min(lo, from):from] + line[to:max(hi, to)]; {
		case hi <= from || lo >= to || left == "":
		case strings.ContainsAny(left, "0123456789"):
			return taken, fmt.Errorf("--pattern takes only %q of the duration %q: widen its group", taken, line[lo:hi])
		default:
			return line[lo:hi], nil
		}
	}
	return taken, nil
}
