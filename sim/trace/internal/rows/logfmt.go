package rows

import (
	"regexp"
	"strings"
)

// LogTime is the field of a logfmt line that holds a time written before the pairs, as Heroku and package log write it.
const LogTime = "log time"

var stampPattern = regexp.MustCompile(stamp)

// detectLogfmt reads head as lines of key=value pairs, and passes over the other words.
func detectLogfmt(head string) *Input {
	scan := byLine(0, func(r *Row) {
		if key, _, _ := nextPair(r.Text); key == "" {
			r.Skip = NotRequest
		}
	})
	eachKey := func(text string, add func(string)) {
		if logfmtValue(text, LogTime) != "" {
			add(LogTime)
		}
		for key, _, rest := nextPair(text); key != ""; key, _, rest = nextPair(rest) {
			add(key)
		}
	}
	return keyedInput(Logfmt, scan, sample(scan, head), eachKey, logfmtValue)
}

func logfmtValue(text, wanted string) string {
	if wanted == LogTime {
		before, _, _ := strings.Cut(text, "=")
		return stampPattern.FindString(before)
	}
	key, value, rest := nextPair(text)
	for key != "" && key != wanted {
		key, value, rest = nextPair(rest)
	}
	return strings.TrimSuffix(value, ",")
}

// nextPair returns the first pair outside quotes, or no key.
func nextPair(text string) (key, value, rest string) {
	for line := words(strings.ReplaceAll(text, "\t", " ")); line != ""; {
		from := strings.TrimLeft(string(line), " ")
		word, quoted := line.next()
		if key, value, _ = strings.Cut(word, "="); quoted || key == "" || key == word || strings.ContainsAny(key, `"?{`) {
			continue
		}
		if strings.HasPrefix(value, `"`) {
			line = words(from[len(key)+1:])
			value = line.word()
		}
		return key, value, string(line)
	}
	return "", "", ""
}
