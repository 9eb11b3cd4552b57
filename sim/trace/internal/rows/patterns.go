package rows

import (
	"regexp"
	"slices"
	"strings"
)

// stamp matches the usual spellings of the time in a log's line.
const stamp = `(?:\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| UTC| ?[-+]\d\d(?::?\d\d)?\b)?|\b\d{10}\.\d+)`

// layouts lists the text logs that are known. None minds what syslog or a container runtime has put before a line.
// The access logs, which are the largest, are parsed by hand: that is several times as fast as a pattern.
var layouts = []layout{
	byHand("envoy", parseEnvoy, "START_TIME", "DURATION", "RESPONSE_CODE_DETAILS"),
	byHand("haproxy", parseHAProxy, "request_date", "Ta", "Ta less Tw"),
	byHand("elb", parseELB, "time", "request_processing_time", "target_processing_time", "response_processing_time",
		"the three timers", "request_creation_time", "type"),
	byHand("combined", parseCombined, combinedFields...),
	{"w3c", w3cFields, w3cParser},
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
}

// A parser fills a row's cells in the order of its layout's fields, and reports whether the line is of its kind.
type parser func(line string, row *Row) bool

func byHand(syntax string, parse parser, fields ...string) layout {
	spaced := func(line string, row *Row) bool { return parse(strings.ReplaceAll(line, "\t", " "), row) }
	return layout{syntax, fields, func(string) parser { return spaced }}
}

func known(syntax, clue, pattern string) layout {
	return patternLayout(syntax, regexp.MustCompile(pattern), func(name string) bool { return strings.HasPrefix(name, "duration") }, clue)
}

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

// patternLayout reads the lines that match a pattern, whose named groups are the fields. A match that leaves
// out the duration is no task, and the next lines keep its groups. Only lines that hold the clue are tried.
func patternLayout(syntax string, pattern *regexp.Regexp, isDuration func(name string) bool, clue string) layout {
	names := pattern.SubexpNames()
	var fields []string
	for _, name := range names {
		if name != "" && !slices.Contains(fields, name) { // alternatives may share a name
			fields = append(fields, name)
		}
	}
	duration := slices.IndexFunc(fields, isDuration)
	return layout{syntax, fields, func(string) parser {
		earlier := make([]string, len(fields))
		return func(line string, row *Row) bool {
			if !strings.Contains(line, clue) {
				return false
			}
			if strings.Contains(line, "\x1b") {
				line = colour.ReplaceAllString(line, "")
			}
			found, isTask := pattern.FindStringSubmatchIndex(line), duration < 0
			copy(row.cells, earlier)
			for group := range len(found) / 2 {
				if field := slices.Index(fields, names[group]); field >= 0 && found[2*group] >= 0 {
					row.cells[field], isTask = strings.TrimSpace(line[found[2*group]:found[2*group+1]]), isTask || field == duration
				}
			}
			if !isTask {
				copy(earlier, row.cells)
			}
			return isTask && found != nil
		}
	}}
}
