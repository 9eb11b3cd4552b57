package rows

import (
	"strings"
	"time"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
)

// The fields of the common and combined log formats. Servers add their own after the user agent.
// Those are known by how they are written, and also by position, as extra1 and so on.
const (
	combinedTime        = iota
	combinedMsec        // nginx's time to the millisecond
	combinedRequestTime // nginx's seconds, with three decimals
	combinedUpstream    // ingress-nginx's name in brackets
	combinedDuration    // Traefik's "12ms"
	combinedInteger     // the only whole number, as Apache writes %D and %T
	combinedExtra
)

var combinedFields = []string{
	"time", "msec", "request_time", "proxy_upstream_name", "duration", "%D or %T",
	"extra1", "extra2", "extra3", "extra4", "extra5", "extra6", "extra7", "extra8", "extra9",
}

func parseCombined(row *Row) bool {
	before, _, _ := strings.Cut(row.Text, `"`)
	date, rest := bracketedDate(before), newWords(row.Text[len(before):])
	_, status, size := rest.word(), rest.word(), rest.word()
	// Envoy's lines differ only in having flags, usually "-", in the place of the size.
	if date == "" || len(status) != 3 || !isInteger(status) || !isInteger(size) && (size != "-" || date[4] == '-') {
		return false
	}
	row.cells[combinedTime] = date
	afterAgent := rest
	_, hasReferrer := afterAgent.next()
	if _, hasAgent := afterAgent.next(); hasReferrer && hasAgent {
		rest = afterAgent
	}
	parseExtras(rest, row.cells)
	return true
}

func parseExtras(rest words, cells []string) {
	integers, rank := 0, -1
	for i := combinedExtra; rest != ""; i++ {
		value, quoted := rest.next()
		label := ""
		if j := strings.IndexByte(value, '='); j >= 0 && !quoted {
			label, value = value[:j], strings.Trim(value[j+1:], `"`)
		}
		if i < len(cells) {
			cells[i] = value
		}
		isTimer := isMillis(value)
		if after := rest; (isTimer || isInteger(value)) && (strings.HasSuffix("_"+label, "_ms") || after.word() == "ms") {
			value, isTimer = value+"ms", true
		}
		switch own := ranks[label]; {
		case isEpoch(value):
			cells[combinedMsec] = value
		case isTimer && (own > rank || own == rank && clearlyLonger(value, cells[combinedRequestTime])):
			cells[combinedRequestTime], rank = value, own
		case own == named && !isTimer: // it is missing, and no other stands for it
			cells[combinedRequestTime], rank = "", own
		case isTimer:
		case isInteger(value) && label == "":
			integers++
			cells[combinedInteger] = value
		case strings.HasPrefix(value, "["):
			cells[combinedUpstream] = value
		case strings.HasSuffix(value, "ms") && isInteger(strings.TrimSuffix(value, "ms")):
			cells[combinedDuration] = value
		}
	}
	if integers > 1 {
		cells[combinedInteger] = ""
	}
}

// A timer's label ranks it as the request's time: one of these, or else 0.
const bare, named = 1, 2

var ranks = map[string]int{"": bare, "rt": named, "request_time": named}

// clearlyLonger reports whether a timer is clearly longer than an earlier one on its line. The whole request's
// spans the upstream timers and usually comes first, but a coarser clock can put them a tick above it.
func clearlyLonger(timer, earlier string) bool {
	const tick = 4 * time.Millisecond
	a, _ := cell.Point.Duration(timer, time.Second) // one that is out of range counts as zero
	b, _ := cell.Point.Duration(earlier, time.Second)
	return a-tick > b
}

// bracketedDate returns the last date that stands in brackets.
func bracketedDate(text string) string {
	for i := strings.LastIndexByte(text, '['); i >= 0; i = strings.LastIndexByte(text[:i], '[') {
		date, _, _ := strings.Cut(text[i+1:], "]")
		if isEpoch(date) || len(date) >= len("2006-01-02T15:04:05") && (date[4] == '-' && date[13] == ':' || date[2] == '/' && date[6] == '/') {
			return date
		}
	}
	return ""
}

func isEpoch(text string) bool { return len(text) == len("1767225600.000") && isMillis(text) }

// isMillis reports whether text is a number with exactly three decimals, as nginx writes seconds.
func isMillis(text string) bool {
	point := len(text) - len(".000")
	return point > 0 && text[point] == '.' && isInteger(text[:point]) && isInteger(text[point+1:])
}

func isInteger(text string) bool { return text != "" && strings.TrimLeft(text, "0123456789") == "" }

// words reads a log line from left to right.
type words string

func newWords(line string) words { return words(strings.ReplaceAll(line, "\t", " ")) }

// next returns the next word, or the next quoted string without its quotes. It returns
// "" and false at the end, and for a string that is cut short.
func (w *words) next() (word string, quoted bool) {
	text := strings.TrimLeft(string(*w), " ")
	if !strings.HasPrefix(text, `"`) {
		word, _, _ = strings.Cut(text, " ")
		*w = words(text[len(word):])
		return word, false
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '"':
			*w = words(text[i+1:])
			return text[1:i], true
		case '\\':
			i++
		}
	}
	*w = ""
	return "", false
}

// word is next, for callers to which quotes make no difference.
func (w *words) word() string {
	word, _ := w.next()
	return word
}
