package rows

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

// A span is a timed operation in a distributed trace.
type span struct {
	Row
	trace, id, parent   string
	service, name, kind string
	from, to            float64 // in the format's own unit
}

// spanBytes is about the most memory that a span takes, garbage included.
const spanBytes = 1000

// A spanReader gives each span of a document to add, beside its JSON.
type spanReader func(doc gjson.Result, add func(gjson.Result, span))

func otlpResources(doc gjson.Result) gjson.Result {
	return firstOf(doc, "resourceSpans", "result.resourceSpans", "trace.resourceSpans", "batches")
}

func firstOf(object gjson.Result, paths ...string) (value gjson.Result) {
	for _, path := range paths {
		if value = object.Get(path); value.Exists() {
			break
		}
	}
	return value
}

var otlpKinds = map[string]string{"1": "internal", "2": "server", "3": "client", "4": "producer", "5": "consumer"}

func otlpSpans(doc gjson.Result, add func(gjson.Result, span)) {
	for _, resource := range otlpResources(doc).ForEach {
		service := resource.Get(`resource.attributes.#(key=="service.name").value.stringValue`).Str
		for _, scope := range firstOf(resource, "scopeSpans", "instrumentationLibrarySpans").ForEach {
			for _, s := range scope.Get("spans").ForEach {
				kind := s.Get("kind").String()
				add(s, span{
					trace: s.Get("traceId").Str, id: s.Get("spanId").Str, parent: s.Get("parentSpanId").Str,
					service: service, name: s.Get("name").Str, from: s.Get("startTimeUnixNano").Float(), to: s.Get("endTimeUnixNano").Float(),
					kind: cmp.Or(otlpKinds[kind], strings.ToLower(strings.TrimPrefix(kind, "SPAN_KIND_"))),
				})
			}
		}
	}
}

func jaegerSpans(doc gjson.Result, add func(gjson.Result, span)) {
	traces := doc.Get("data").Array()
	if len(traces) == 0 {
		traces = []gjson.Result{doc}
	}
	for _, trace := range traces {
		processes := trace.Get("processes").Map()
		for _, s := range trace.Get("spans").ForEach {
			add(s, span{
				trace: s.Get("traceID").Str, id: s.Get("spanID").Str,
				parent:  firstOf(s, `references.#(refType=="CHILD_OF").spanID`, "parentSpanID").Str,
				service: cmp.Or(processes[s.Get("processID").Str].Get("serviceName").Str, s.Get("process.serviceName").Str),
				name:    s.Get("operationName").Str, kind: s.Get(`tags.#(key=="span.kind").value`).Str,
				from: s.Get("startTime").Float(), to: s.Get("startTime").Float() + s.Get("duration").Float(),
			})
		}
	}
}

// serverHalf ends the id of the server's half of a Zipkin span that it shares with its client.
const serverHalf = "/server"

func zipkinSpans(doc gjson.Result, add func(gjson.Result, span)) {
	for _, s := range doc.Array() { // a trace, or one span
		id, parent, from := s.Get("id").Str, s.Get("parentId").Str, s.Get("timestamp").Float()
		if s.Get("shared").Bool() {
			id, parent = id+serverHalf, id
		}
		add(s, span{
			trace: s.Get("traceId").Str, id: id, parent: parent, from: from, to: from + s.Get("duration").Float(),
			service: s.Get("localEndpoint.serviceName").Str, name: s.Get("name").Str, kind: strings.ToLower(s.Get("kind").Str),
		})
	}
}

// spanInput reads the outermost of the spans that the filter chooses, since the work of the others is part of theirs.
// A child usually ends, and is written, before its parent, so no row is known until all are read.
func spanInput(syntax string, read spanReader, hints Hints, fields ...string) *Input {
	scan := func(r io.Reader, visit func(*Row) error) error {
		var spans []*span
		tree := spanTree{}
		err := byDocument(hints, func(d *document, doc gjson.Result, _ func(*Row) error) error {
			read(doc, func(source gjson.Result, s span) {
				s.Row = Row{Line: d.lineAt(source.Index), Text: "service=" + s.service + " kind=" + s.kind + " name=" + s.name}
				for _, field := range fields {
					s.cells = append(s.cells, strings.Clone(jsonCell(source.Get(field))))
				}
				// Only what is new is kept, since the rest would hold the whole document in memory.
				kept := &span{Row: s.Row, parent: s.trace + "/" + s.parent, kind: strings.Clone(s.kind), from: s.from, to: s.to}
				if id := s.trace + "/" + s.id; tree[id] != nil {
					kept.Skip = "a repeated span"
				} else if s.id != "" {
					tree[id] = kept
				}
				spans = append(spans, kept)
			})
			if int64(len(spans))*spanBytes > hints.Memory {
				return fmt.Errorf("%d spans are more than the process's limit on memory can hold: raise it, or read fewer", len(spans))
			}
			return nil
		})(r, nil)
		for i := 0; i < len(spans) && err == nil; i++ {
			if s := spans[i]; s.Skip == "" && hints.Keep(s.Text) && tree.isInside(s, hints.Keep) {
				s.Skip = "a span inside another"
			}
			err = visit(&spans[i].Row)
		}
		return err
	}
	return &Input{Syntax: syntax, Fields: fields, scan: scan}
}

// A spanTree finds spans by their trace and id.
type spanTree map[string]*span

// isInside reports whether a chosen ancestor lasts for most of a span. Work that was left to run later, such as
// a queued job, is a task of its own.
func (t spanTree) isInside(node *span, chosen func(text string) bool) bool {
	const deepest = 1000 // which also ends a loop of parents
	at, middle := node, (node.from+node.to)/2
	for range deepest {
		parent := t[at.parent+serverHalf]
		if parent == nil || parent == at {
			parent = t[at.parent]
		}
		if parent == nil || parent == node {
			break
		}
		if at.kind == "server" && parent.kind == "client" { // the two are one call, whatever the two machines' clocks say
			middle = min(middle, parent.to)
		}
		if at = parent; middle <= at.to && chosen(at.Text) {
			return true
		}
	}
	return false
}
