package rows

import (
	"encoding/json"
	"io"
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
		if i := strings.IndexByte(r.text, '{'); i >= 0 {
			r.text = strings.TrimSuffix(r.text[i:], ",")
		}
		r.Flaw = objectFlaw(r.text)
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

// jsonInput makes an Input whose fields are all those in the sample, named like "data.time".
func jsonInput(scan scanner, sampled []Row) *Input {
	in := &Input{Syntax: JSON, Sample: sampled}
	var paths []string
	seen := map[string]bool{}
	var walk func(object gjson.Result, name, path string, depth int)
	walk = func(object gjson.Result, name, path string, depth int) {
		for key, value := range object.ForEach {
			name, path := name+key.Str, path+gjson.Escape(key.Str)
			switch {
			case value.IsObject() && depth < fieldDepth:
				walk(value, name+".", path+".", depth+1)
			case value.Type != gjson.JSON && !seen[path] && len(paths) < maxFields:
				seen[path] = true
				in.Fields, paths = append(in.Fields, name), append(paths, path)
			}
		}
	}
	for i := range sampled {
		walk(gjson.Parse(sampled[i].text), "", "", 1)
	}
	for i := range sampled {
		sampled[i].paths = paths
	}
	in.scan = func(r io.Reader, visit func(*Row) error) error {
		return scan(r, func(row *Row) error {
			row.paths = paths
			return visit(row)
		})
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
