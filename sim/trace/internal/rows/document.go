package rows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

// maxDocument is the most bytes in one JSON document. A file may hold any number of them.
const maxDocument = 512 << 20

// detectDocument recognises JSON whose rows are not its lines. The head may stop in mid-document, which gjson allows.
func detectDocument(head string, hints Hints) (*Input, error) {
	text := strings.TrimLeft(head, "[ \t\r\n")
	if !strings.HasPrefix(text, "{") {
		return nil, nil
	}
	first, isArray := gjson.Parse(text), strings.Contains(head[:len(head)-len(text)], "[")
	list := ""
	if !isArray && len(first.Raw) >= len(strings.TrimSpace(text)) { // it is the only value
		list = wrappedList(first, hints)
	}
	switch {
	case otlpResources(first).IsArray() || firstOf(first, "resourceMetrics", "resourceLogs").Exists():
		return spanInput("otlp", otlpSpans, hints, "startTimeUnixNano", "endTimeUnixNano"), nil
	case first.Get("data.0.spans").IsArray() || first.Get("spans.0.spanID").Exists():
		return spanInput("jaeger", jaegerSpans, hints, "startTime", "duration"), nil
	case first.Get("traceId").Exists() && first.Get("id").Exists() && (first.Get("localEndpoint").Exists() || first.Get("timestamp").Float() > 1e14 && first.Get("timestamp").Float() < 1e17):
		return spanInput("zipkin", zipkinSpans, hints, "timestamp", "duration"), nil
	case first.Get("errorType").Exists() && first.Get("status").Str == "error":
		return &Input{}, fmt.Errorf("the file holds an error from Prometheus: %q", first.Get("error").Str)
	case first.Get("data.result").IsArray():
		return &Input{Syntax: "prometheus", Fields: []string{"time", "value", "labels", "le"}, scan: byDocument(hints, prometheusRows)}, nil
	case isArray:
		list = "@this"
	case list == "" && strings.IndexAny(strings.TrimLeft(text[1:], " "), "\r\n") != 0:
		return nil, nil
	}
	scan := byDocument(hints, func(d *document, doc gjson.Result, visit func(*Row) error) (err error) {
		if wrapped := doc.Get(list); !isArray && wrapped.IsArray() {
			doc = wrapped
		}
		for items := doc.Array(); len(items) > 0 && err == nil; items = items[1:] {
			err = visit(&Row{Line: d.lineAt(items[0].Index), Text: items[0].Raw, Flaw: objectFlaw(items[0].Raw)})
		}
		return err
	})
	if list != "" && len(head) > maxLine { // sample the items, of which only the last is cut short
		var items strings.Builder
		for _, item := range gjson.Get(head, list).ForEach {
			items.WriteString(item.Raw)
		}
		return jsonInput(scan, sample(scan, items.String())), nil
	}
	sampled := sample(scan, head)
	if len(sampled) == 0 && len(head) <= maxLine { // a syntax error says more than "no fields"
		return jsonInput(scan, nil), scan(strings.NewReader(head), func(*Row) error { return nil })
	}
	return jsonInput(scan, sampled), nil
}

// wrappedList returns the path of the rows in an answer such as {"total": 2, "jobs": [...]}, or "" if object is itself a row.
func wrappedList(object gjson.Result, hints Hints) (path string) {
	for key, value := range object.ForEach {
		if hints.IsTime(key.Str) || hints.IsDuration(key.Str) {
			return ""
		} else if path == "" && value.IsArray() && value.Get("0").IsObject() {
			path = gjson.Escape(key.Str)
		}
	}
	return path
}

// A document is one top-level JSON value, with the white space before it.
type document struct {
	text         string
	offset, line int // a position in text, and its line in the file
}

// lineAt returns the line of an offset in the text. It must be asked in order.
func (d *document) lineAt(offset int) int {
	if offset = min(offset, len(d.text)); offset > d.offset {
		d.line += strings.Count(d.text[d.offset:offset], "\n")
		d.offset = offset
	}
	return d.line
}

// byDocument returns a scanner that checks each top-level value, and gives it to rowsOf, or each of its items if it is an array.
func byDocument(hints Hints, rowsOf func(*document, gjson.Result, func(*Row) error) error) scanner {
	most := min(maxDocument, hints.Memory/8) // it is held three times, in buffers that grow by doubling
	return func(r io.Reader, visit func(*Row) error) error {
		var unvisited bytes.Buffer
		limited := &io.LimitedReader{R: r}
		decoder := json.NewDecoder(io.TeeReader(limited, &unvisited))
		for line := 1; ; {
			limited.N = most
			begin, err := decoder.InputOffset(), decoder.Decode(&struct{}{})
			if limited.N == 0 {
				return fmt.Errorf("the JSON document is larger than the limit of %d MiB: split it, or write one object a line", most>>20)
			} else if errors.Is(err, io.EOF) {
				return nil
			} else if _, isArray := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !isArray {
				return explainJSON(err, unvisited.Bytes(), line)
			}
			d := document{text: string(unvisited.Next(int(decoder.InputOffset() - begin))), line: line}
			for _, item := range gjson.Parse(d.text).Array() { // any other value is an array of one
				if err := rowsOf(&d, item, visit); err != nil {
					return err
				}
			}
			line = d.lineAt(len(d.text))
		}
	}
}

// explainJSON finds the line of a fault in text, which begins on the given line.
func explainJSON(err error, text []byte, line int) error {
	if _, isSyntax := errors.AsType[*json.SyntaxError](err); !isSyntax && err != io.ErrUnexpectedEOF { //nolint:errorlint // a wrapped one comes from a decompressor
		return err
	}
	// A decoder's offsets leave out white space between values, so ask again about this value alone.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &struct{}{})); ok {
		err, text = syntax, text[:syntax.Offset]
	}
	return &LineError{line + bytes.Count(bytes.TrimRight(text, "\r\n"), []byte("\n")), fmt.Errorf("bad JSON: %w", err)}
}

// prometheusRows reads the answer to a range query: a row for each point, whose text is its series' labels.
func prometheusRows(d *document, answer gjson.Result, visit func(*Row) error) error {
	var row Row
	if warnings := answer.Get("warnings"); warnings.Get("0").Exists() {
		row.Note = fmt.Sprintf("Prometheus warned that its answer may be incomplete: %q", warnings.Array())
	}
	for _, series := range answer.Get("data.result").ForEach {
		labels, points := series.Get("metric"), series.Get("values")
		if !points.IsArray() {
			return &LineError{d.lineAt(series.Index), errors.New(`the series has no "values": save the answer of query_range, not of query`)}
		}
		if row.Text, row.Skip = labels.Raw, ""; labels.Get("quantile").Exists() || strings.HasSuffix(labels.Get("__name__").Str, "_sum") {
			row.Skip = "a quantile or a sum, which counts no tasks"
		}
		for _, point := range points.ForEach {
			row := row
			row.Line, row.cells = d.lineAt(point.Index), []string{jsonCell(point.Get("0")), jsonCell(point.Get("1")), labels.Raw, labels.Get("le").Str}
			if err := visit(&row); err != nil {
				return err
			}
		}
	}
	return nil
}
