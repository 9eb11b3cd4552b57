package rows

import (
	"slices"
	"strings"
)

// A logLayout is one kind of access log. Each finds its line's date first, and so passes over
// whatever syslog or a container runtime has put before it.
type logLayout struct {
	syntax Syntax
	fields []string
	// parse fills the row's cells in the order of fields, and reports whether the line is of this kind.
	parse func(line string, row *Row) bool
}

var logLayouts = []logLayout{
	{Envoy, []string{"START_TIME", "DURATION", "RESPONSE_CODE_DETAILS"}, parseEnvoy},
	{HAProxy, []string{"request_date", "Tw", "Ta"}, parseHAProxy},
	{ALB, []string{"time", "request_processing_time", "target_processing_time", "response_processing_time", "request_creation_time"}, parseALB},
	{Combined, combinedFields, parseCombined},
}

// detect samples head, and leaves nameless the optional fields that this log does not have.
func (l logLayout) detect(head string) *Input {
	scan := byLine(len(l.fields), func(r *Row) {
		if !l.parse(strings.ReplaceAll(r.text, "\t", " "), r) {
			r.Skip = NotRequest
		}
	})
	in := &Input{Syntax: l.syntax, Fields: make([]string, len(l.fields)), Sample: sample(scan, head), scan: scan}
	for i, name := range l.fields {
		filled := 0
		for _, row := range in.Sample {
			if row.cells[i] != "" {
				filled++
			}
		}
		if filled*10 >= len(in.Sample) { // a field on fewer lines matched by accident
			in.Fields[i] = name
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
		row.Skip = "a TCP connection"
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
	row.cells[0], row.cells[1], row.cells[2] = date, queued, total
	return true
}

// parseALB reads the access log of an AWS Application Load Balancer.
func parseALB(line string, row *Row) bool {
	rest := words(line)
	for previous := ""; !slices.Contains(albTypes, previous) || !isISODate(row.cells[0]); {
		if rest == "" {
			return false
		}
		previous, row.cells[0] = row.cells[0], rest.word()
	}
	rest.skip(3) // the balancer, the client and the target
	for i := 1; i <= 3; i++ {
		if row.cells[i] = rest.word(); row.cells[i] == "-1" {
			row.Skip = aborted
		} else if row.cells[i] == "" || !isDigit(row.cells[i][0]) {
			return false
		}
	}
	rest.skip(13) // from the status to the rule's priority
	if created := rest.word(); isISODate(created) && strings.HasSuffix(created, "Z") {
		row.cells[4] = created
	}
	return true
}

var albTypes = []string{"http", "https", "h2", "grpcs", "ws", "wss"}
