package rows

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// maxNesting is the deepest that JSON may nest, which is the limit of encoding/json.
	maxNesting = 10_000
	// Fields are looked for this deep in a row, and no more than this many are told apart.
	fieldDepth, maxFields = 3, 1000
)

// detectJSONLines reads head as one object a line, each after any prefix that a log collector added.
func detectJSONLines(head string) *Input {
	scan := byLine(0, func(r *Row) {
		if i := strings.IndexByte(r.Text, '{'); i >= 0 {
			r.Text = strings.TrimSuffix(r.Text[i:], ",")
		}
		r.Flaw = objectFlaw(r.Text)
	})
	return jsonInput(scan, sample(scan, head))
}

// objectFlaw checks the whole text, which takes a third of the time to read it. Merely looking fields up
// would join the time of a line that was cut short to the duration of the next.
func objectFlaw(text string) string {
	// gjson is several times as fast, but has no limit on nesting, which only a long text can pass.
	switch {
	case len(text) > maxNesting && !json.Valid([]byte(text)):
		return "is not a JSON object, or nests deeper than the limit of 10,000"
	case !strings.HasPrefix(text, "{") || !gjson.Valid(text):
		return "is not a JSON object"
	}
	return ""
}

// jsonInput makes an Input whose fields are named like "data.time".
func jsonInput(scan scanner, sampled []Row) *Input {
	keys := func(text string) []string { return jsonPaths(gjson.Parse(text), "", fieldDepth) }
	return keyedInput(JSON, scan, sampled, keys, func(text, path string) string { return jsonCell(gjson.Get(text, path)) })
}

func jsonPaths(object gjson.Result, prefix string, depth int) (paths []string) {
	for key, value := range object.ForEach {
		if path := prefix + gjson.Escape(key.Str); value.IsObject() && depth > 1 {
			paths = append(paths, jsonPaths(value, path+".", depth-1)...)
		} else if value.Type != gjson.JSON {
			paths = append(paths, path)
		}
	}
	return paths
}

// keyedInput makes an Input whose fields are all the keys in the sample. A value is looked up only when it is asked for.
func keyedInput(syntax string, scan scanner, sampled []Row, keysOf func(text string) []string, get func(text, key string) string) *Input {
	in := &Input{Syntax: syntax, TextLog: syntax == Logfmt, Sample: sampled, scan: scan}
	var keys []string
	in.lookUp = func(text string, field int) string { return get(text, keys[field]) }
	for i := range sampled {
		sampled[i].lookUp = in.lookUp
		for _, key := range keysOf(sampled[i].Text) {
			if len(keys) < maxFields && !slices.Contains(keys, key) {
				in.Fields, keys = append(in.Fields, strings.ReplaceAll(key, `\`, "")), append(keys, key)
			}
		}
	}
	return in
}

// jsonCell returns a number as it was written, since a float64 cannot hold an epoch time to the nanosecond.
func jsonCell(value gjson.Result) string {
	if value.Type == gjson.String {
		return strings.TrimSpace(value.Str)
	}
	return value.Raw
}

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
	return keyedInput(Logfmt, scan, sample(scan, head), logfmtKeys, logfmtValue)
}

func logfmtKeys(text string) (keys []string) {
	if logfmtValue(text, LogTime) != "" {
		keys = append(keys, LogTime)
	}
	for key, _, rest := nextPair(text); key != ""; key, _, rest = nextPair(rest) {
		keys = append(keys, key)
	}
	return keys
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
	for line := newWords(text); line != ""; {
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
