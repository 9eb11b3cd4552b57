package rows

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
)

// detect samples head, and leaves nameless the optional fields that this log does not have.
func (l layout) detect(head string) *Input {
	scan := func(r io.Reader, visit func(*Row) error) error {
		parse := l.parser(head)
		return byLine(len(l.fields), func(row *Row) {
			if !parse(row.Text, row) {
				row.Skip = NotRequest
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

// words reads a log line from left to right.
type words string

// next returns the next word, or the next quoted string without its quotes. It returns
// "" and false at the end, and for a string that is cut short.
func (w *words) next() (word string, quoted bool) {
	text := strings.TrimLeft(string(*w), " ")
	if !strings.HasPrefix(text, `"`) {
		word, _, _ = strings.Cut(text, " ")
		*w = words(text[len(word):])
		return word, false
	}
	for end := 1; ; end++ {
		i := strings.IndexByte(text[end:], '"')
		if i < 0 {
			*w = ""
			return "", false
		}
		end += i
		if escapes := end - len(strings.TrimRight(text[:end], `\`)); escapes%2 == 0 {
			*w = words(text[end+1:])
			return text[1:end], true
		}
	}
}

// word is next, for callers to which quotes make no difference.
func (w *words) word() string {
	word, _ := w.next()
	return word
}

func (w *words) skip(n int) {
	for range n {
		w.next()
	}
}

// bracketedDate finds the last date in brackets before any quote, and returns it with what follows.
func bracketedDate(line string) (date string, rest words) {
	unquoted, _, _ := strings.Cut(line, `"`)
	for end := len(unquoted); ; {
		closing := strings.LastIndexByte(line[:end], ']')
		if end = strings.LastIndexByte(line[:max(closing, 0)], '['); end < 0 {
			return "", ""
		}
		date = line[end+1 : closing]
		if isISODate(date) || isEpoch(date) || len(date) >= len("02/Jan/2006:15:04:05") && date[2] == '/' && date[6] == '/' {
			return date, words(line[closing+1:])
		}
	}
}

func isISODate(text string) bool {
	return len(text) >= len("2006-01-02T15:04:05") && text[4] == '-' && text[7] == '-' && text[13] == ':'
}

func isEpoch(text string) bool { return len(text) == len("1767225600.000") && isMillis(text) }

// isMillis reports whether text is a number with exactly three decimals, as nginx writes seconds.
func isMillis(text string) bool {
	point := len(text) - len(".000")
	return point > 0 && text[point] == '.' && isInteger(text[:point]) && isInteger(text[point+1:])
}

func isInteger(text string) bool { return text != "" && strings.TrimLeft(text, "0123456789") == "" }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

const aborted = "aborted, with no time on a server"

// parseEnvoy reads the default formats of Envoy and Istio. Each version of Istio puts other fields
// after the flags, but the first three numbers in a row are always the two sizes and the duration.
func parseEnvoy(line string, row *Row) bool {
	date, rest := bracketedDate(line)
	request, quoted := rest.next()
	status, flags := rest.word(), rest.word()
	if !isISODate(date) || !quoted || !isInteger(status) || isInteger(flags) {
		return false
	}
	if request == "- - -" {
		row.Skip = Connection
	}
	for run := 0; rest != ""; {
		word, quoted := rest.next()
		if quoted || !isInteger(word) {
			run, row.cells[2] = 0, word
		} else if run++; run == 3 {
			row.cells[0], row.cells[1] = date, word
			return rest != "" // or else the number may have been cut short
		}
	}
	return false
}

// parseHAProxy reads the HTTP log format, whose timers are TR/Tw/Tc/Tr/Ta.
func parseHAProxy(line string, row *Row) bool {
	// Captured headers may hold brackets.
	line, _, _ = strings.Cut(line, "{")
	date, rest := bracketedDate(line)
	rest.skip(2) // the frontend and the backend
	word := rest.word()
	var timers [5]string
	for i := range timers {
		timers[i], word, _ = strings.Cut(word, "/")
	}
	queued, connect := timers[1], timers[2]
	total, early := strings.CutPrefix(timers[4], "+")
	if !isInteger(total) || word != "" || rest == "" {
		return false
	}
	if queued == "-1" || connect == "-1" {
		row.Skip = aborted
	}
	if early {
		row.Note = "HAProxy logged early (logasap), so durations leave out the sending of the response"
	}
	whole, _ := strconv.Atoi(total) // one that is out of range is refused as the longest
	inQueue, _ := strconv.Atoi(queued)
	row.cells[0], row.cells[1], row.cells[2] = date, total, strconv.Itoa(max(whole-inQueue, 0))
	return true
}

// parseELB reads the access log of an AWS load balancer. An application
// balancer's line is a classic one's, with a type before it and more fields after.
func parseELB(line string, row *Row) bool {
	const logged, timers, sum, created, kind = 0, 1, 4, 5, 6
	rest, before := words(line), ""
	for next := rest.word(); !isISODate(row.cells[logged]) || isISODate(next) || slices.Contains(albTypes, next); next = rest.word() {
		if rest == "" {
			return false
		}
		before, row.cells[logged] = row.cells[logged], next
	}
	client, target := rest.word(), rest.word()
	total, timed := time.Duration(0), true
	for i := timers; i < sum; i++ {
		row.cells[i] = rest.word()
		d, err := cell.Point.Duration(row.cells[i], time.Second)
		if !strings.Contains(client, ":") || err != nil && row.cells[i] != "-1" {
			return false
		}
		total, timed = total+d, timed && err == nil
	}
	status := rest.word()
	if slices.Contains(albTypes, before) {
		rest.skip(12) // up to the rule's priority
		if row.cells[kind], row.cells[created] = before, rest.word(); !strings.HasSuffix(row.cells[created], "Z") {
			row.cells[created] = ""
		}
	}
	switch {
	case status == "-" && row.cells[kind] == "":
		row.Skip = Connection
	case timed:
	case row.cells[created] != "" && (status == "504" || target != "-" && (status == "460" || row.cells[timers] != "-1")): // it held a target until someone gave up
		from, _ := time.Parse(time.RFC3339, row.cells[created])
		to, _ := time.Parse(time.RFC3339, row.cells[logged])
		total = to.Sub(from)
	case status == "504":
		total, row.Note = time.Minute, "requests that timed out have no timers, and were given the balancer's default time-out of 60 s"
	default:
		row.Skip = aborted
	}
	row.cells[sum] = total.String()
	return status != ""
}

var albTypes = []string{"http", "https", "h2", "grpcs", "ws", "wss"}

// w3cParser reads the extended log format of IIS and CloudFront, in which the last #Fields line names the columns.
func w3cParser(string) parser {
	var fields []string
	return func(line string, row *Row) bool {
		if names, found := strings.CutPrefix(line, "#Fields:"); found {
			fields = strings.Fields(names)
		}
		rest := words(strings.ReplaceAll(line, "\t", " "))
		for _, name := range fields {
			if rest == "" {
				return false
			}
			if value, i := rest.word(), slices.Index(w3cFields, name); i >= 0 {
				row.cells[i] = value
			}
		}
		return fields != nil && line[0] != '#'
	}
}

var w3cFields = []string{"date", "time", "time-taken"}
