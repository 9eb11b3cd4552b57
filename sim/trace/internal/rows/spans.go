package rows

import (
	"cmp"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

// A span is a timed operation in a distributed trace.
type span struct {
	source              gjson.Result
	trace, id, parent   string
	service, name, kind string
}

func otlpResources(doc gjson.Result) gjson.Result {
	return firstOf(doc, "resourceSpans", "result.resourceSpans", "batches")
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

func otlpSpans(doc gjson.Result, add func(span)) {
	for _, resource := range otlpResources(doc).ForEach {
		service := resource.Get(`resource.attributes.#(key=="service.name").value.stringValue`).Str
		for _, scope := range firstOf(resource, "scopeSpans", "instrumentationLibrarySpans").ForEach {
			for _, s := range scope.Get("spans").ForEach {
				kind := s.Get("kind").String()
				add(span{
					source: s, trace: s.Get("traceId").Str, id: s.Get("spanId").Str, parent: s.Get("parentSpanId").Str,
					service: service, name: s.Get("name").Str,
					kind: cmp.Or(otlpKinds[kind], strings.ToLower(strings.TrimPrefix(kind, "SPAN_KIND_"))),
				})
			}
		}
	}
}

func jaegerSpans(doc gjson.Result, add func(span)) {
	traces := doc.Get("data").Array()
	if len(traces) == 0 {
		traces = []gjson.Result{doc}
	}
	for _, trace := range traces {
		processes := trace.Get("processes").Map()
		for _, s := range trace.Get("spans").ForEach {
			add(span{
				source: s, trace: s.Get("traceID").Str, id: s.Get("spanID").Str,
				parent:  firstOf(s, `references.#(refType=="CHILD_OF").spanID`, "parentSpanID").Str,
				service: cmp.Or(processes[s.Get("processID").Str].Get("serviceName").Str, s.Get("process.serviceName").Str),
				name:    s.Get("operationName").Str, kind: s.Get(`tags.#(key=="span.kind").value`).Str,
			})
		}
	}
}

// spanInput reads the outermost of the spans that keep chooses, since the work of the others is part of theirs.
// A child usually ends, and is written, before its parent, so no row is known until all are read.
func spanInput(syntax Syntax, spans func(gjson.Result, func(span)), keep func(string) bool, fields ...string) *Input {
	scan := func(r io.Reader, visit func(*Row) error) error {
		tree := spanTree{byID: map[string]*spanNode{}}
		err := eachDocument(r, func(d *document, doc gjson.Result) error {
			spans(doc, func(s span) {
				row := Row{Line: d.lineOf(s.source), text: "service=" + s.service + " kind=" + s.kind + " name=" + s.name}
				for _, field := range fields {
					row.cells = append(row.cells, strings.Clone(jsonCell(s.source.Get(field))))
				}
				if keep != nil && !keep(row.text) {
					row.Skip = filtered
				}
				tree.add(s, row)
			})
			return nil
		})
		if err != nil {
			return err
		}
		return tree.eachOutermost(visit)
	}
	return &Input{Syntax: syntax, Fields: fields, scan: scan}
}

// A spanTree knows which spans lie inside which.
type spanTree struct {
	nodes []*spanNode
	byID  map[string]*spanNode
}

type spanNode struct {
	row    Row
	parent string
	// covers is whether this span or one around it is chosen. It is valid once settled.
	covers, settled bool
}

func (t *spanTree) add(s span, row Row) {
	node := &spanNode{row: row, covers: row.Skip == "", settled: row.Skip == ""}
	if s.parent != "" && s.parent != s.id {
		node.parent = s.trace + "/" + s.parent
	}
	if id := s.trace + "/" + s.id; t.byID[id] != nil {
		node.row.Skip = "a repeated span"
	} else if s.id != "" {
		t.byID[id] = node
	}
	t.nodes = append(t.nodes, node)
}

func (t *spanTree) eachOutermost(visit func(*Row) error) error {
	for _, node := range t.nodes {
		if node.row.Skip == "" && t.covered(node.parent) {
			node.row.Skip = "a span inside another"
		}
		if err := visit(&node.row); err != nil {
			return err
		}
	}
	return nil
}

// covered reports whether a span, or one around it, is chosen. It settles each span
// on the way, so that neither a long chain nor a loop of parents is walked twice.
func (t *spanTree) covered(id string) bool {
	var walked []*spanNode
	node := t.byID[id]
	for ; node != nil && !node.settled; node = t.byID[node.parent] {
		node.settled = true
		walked = append(walked, node)
	}
	covers := node != nil && node.covers
	for _, w := range walked {
		w.covers = covers
	}
	return covers
}
