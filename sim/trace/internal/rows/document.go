package rows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// maxDocument is the most bytes in one JSON document. A file may hold any number of them.
const maxDocument = 512 << 20

var errLongDocument = errors.New("the JSON document is larger than the limit of 512 MiB: split it, or write one object a line")

// detectDocument recognises JSON whose rows are not its lines. The head may stop in mid-document, which gjson allows.
func detectDocument(head string, hints Hints) *Input {
	text, isArray := strings.CutPrefix(strings.TrimSpace(head), "[")
	if text = strings.TrimSpace(text); !strings.HasPrefix(text, "{") {
		return nil
	}
	first := gjson.Parse(text)
	switch {
	case otlpResources(first).IsArray():
		return spanInput(OTLP, otlpSpans, hints.Keep, "startTimeUnixNano", "endTimeUnixNano")
	case first.Get("data.0.spans").IsArray() || first.Get("spans.0.spanID").Exists():
		return spanInput(Jaeger, jaegerSpans, hints.Keep, "startTime", "duration")
	case first.Get("data.result").IsArray():
		return &Input{Syntax: Prometheus, Fields: []string{"time", "value"}, scan: scanPrometheus}
	case isArray || strings.IndexAny(strings.TrimLeft(text[1:], " "), "\r\n") == 0:
		return jsonInput(scanObjects, sampleObjects(head, isArray))
	}
	return nil
}

func scanObjects(r io.Reader, visit func(*Row) error) error {
	return eachDocument(r, func(d *document, item gjson.Result) error {
		row := Row{Line: d.lineOf(item), text: item.Raw}
		if !item.IsObject() {
			row.Flaw = "is not a JSON object"
		}
		return visit(&row)
	})
}

func sampleObjects(head string, isArray bool) []Row {
	if isArray && len(head) > maxLine { // close the array after its last whole item
		end := 0
		for _, item := range gjson.Parse(head).ForEach {
			if itemEnd := item.Index + len(item.Raw); itemEnd < len(head) {
				end = itemEnd
			}
		}
		head = head[:end] + "]"
	}
	return sample(scanObjects, head)
}

// A document is one top-level JSON value, with the white space before it.
type document struct {
	text         string
	offset, line int // a position in text, and its line in the file
}

// lineOf returns the line on which a part of the document begins. It is quick when asked in order.
func (d *document) lineOf(part gjson.Result) int { return d.lineAt(part.Index) }

func (d *document) lineAt(offset int) int {
	if offset = min(offset, len(d.text)); offset > d.offset {
		d.line += strings.Count(d.text[d.offset:offset], "\n")
		d.offset = offset
	}
	return d.line
}

// eachDocument checks each top-level value in r and visits it, or each of its items if it is an array.
func eachDocument(r io.Reader, visit func(*document, gjson.Result) error) error {
	var unvisited boundedBuffer
	decoder := json.NewDecoder(io.TeeReader(r, &unvisited))
	for line := 1; ; {
		begin := decoder.InputOffset()
		if err := decoder.Decode(&ignored{}); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return explainJSON(err, unvisited.Bytes(), line)
		}
		d := document{text: string(unvisited.Next(int(decoder.InputOffset() - begin))), line: line}
		for _, item := range gjson.Parse(d.text).Array() { // any other value is an array of one
			if err := visit(&d, item); err != nil {
				return err
			}
		}
		line = d.lineAt(len(d.text))
	}
}

// explainJSON finds the line of a fault in text, which begins on the given line.
func explainJSON(err error, text []byte, line int) error {
	_, isSyntax := errors.AsType[*json.SyntaxError](err)
	if !isSyntax && err != io.ErrUnexpectedEOF { //nolint:errorlint // a wrapped one comes from a decompressor
		return err
	}
	// A decoder's offsets leave out white space between values, so ask again about this value alone.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &ignored{})); ok {
		err, text = syntax, text[:syntax.Offset]
	}
	return &LineError{line + bytes.Count(bytes.TrimRight(text, "\r\n"), []byte("\n")), fmt.Errorf("bad JSON: %w", err)}
}

// ignored lets a decoder check a value without building it.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

type boundedBuffer struct{ bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.Len() > maxDocument {
		return 0, errLongDocument
	}
	return b.Buffer.Write(p)
}

// counterName matches a counter by Prometheus's conventions. Functions such as rate drop
// the name from their result, and recording rules have colons in theirs.
var counterName = regexp.MustCompile(`^\w+_(total|count|sum|bucket)$`)

// scanPrometheus reads the answer to a range query: a row for each point, whose text is its series' labels.
func scanPrometheus(r io.Reader, visit func(*Row) error) error {
	return eachDocument(r, func(d *document, answer gjson.Result) error {
		for _, series := range answer.Get("data.result").ForEach {
			labels, points := series.Get("metric"), series.Get("values")
			if name := labels.Get("__name__").Str; counterName.MatchString(name) {
				return fmt.Errorf("%s is a running total: query sum(rate(%[1]s[1m])) instead", name)
			}
			if !points.IsArray() {
				return &LineError{d.lineOf(series), fmt.Errorf("the series has no %q: save the answer of query_range, not of query", "values")}
			}
			for _, point := range points.ForEach {
				row := Row{Line: d.lineOf(point), text: labels.Raw, cells: []string{jsonCell(point.Get("0")), jsonCell(point.Get("1"))}}
				if err := visit(&row); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
