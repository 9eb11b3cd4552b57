// Package rows turns a stream into rows of named fields, whatever its syntax: a delimited table,
// JSON, an access log or a file of spans. What the fields mean is for its caller to say.
package rows

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Syntax is a way of writing rows.
type Syntax string

// The syntaxes.
const (
	Table      Syntax = "table"
	JSON       Syntax = "json"
	Combined   Syntax = "combined"
	Envoy      Syntax = "envoy"
	HAProxy    Syntax = "haproxy"
	ALB        Syntax = "alb"
	OTLP       Syntax = "otlp"
	Jaeger     Syntax = "jaeger"
	Prometheus Syntax = "prometheus"
)

// NotRequest is the reason to skip a log's other lines.
const NotRequest = "not a request"

const filtered = "left out by --match or --exclude"

// ErrEmpty is returned for input that holds nothing but white space.
var ErrEmpty = errors.New("the file is empty")

// A Row is one line of a table or log, or one item of a document.
type Row struct {
	Line int
	// Skip, if set, says why the row is not data.
	Skip string
	// Flaw, if set, says why the row cannot be read.
	Flaw string
	// Note, if set, is something that the user should know about rows of this kind.
	Note string

	text  string // what filters match
	cells []string
	paths []string // for JSON, where to find each field in text
}

// Cell returns the row's value for a field, by its index in [Input.Fields], or "" if it has none.
func (r *Row) Cell(field int) string {
	if field < len(r.cells) {
		return r.cells[field]
	}
	if field < len(r.paths) {
		return jsonCell(gjson.Get(r.text, r.paths[field]))
	}
	return ""
}

// A LineError is a fault that stops the reading at a line.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

func (e *LineError) Unwrap() error { return e.Err }

// Hints is what the caller knows about the input.
type Hints struct {
	// IsTime reports whether a column of that name holds times, which is what marks a table's header.
	IsTime func(name string) bool
	// Headerless says that a table has no header, and that its columns are called 1, 2 and so on.
	Headerless bool
	// Keep, if set, chooses rows by their text.
	Keep func(text string) bool
}

// A scanner calls visit for each row, and stops at its first error. It may reuse the row.
type scanner func(r io.Reader, visit func(*Row) error) error

// An Input is a stream whose syntax is known.
type Input struct {
	Syntax Syntax
	Fields []string
	// Delimiter separates the cells of a Table.
	Delimiter byte
	// Sample holds readable rows from the first mebibyte: [SampleRun] in a row, then a few of the rest.
	// It is empty for spans and Prometheus, which leave nothing to work out.
	Sample []Row

	scan   scanner
	stream io.Reader
	keep   func(string) bool
}

// Open works out the syntax of r, which may be compressed, from how it begins.
func Open(r io.Reader, hints Hints) (*Input, error) {
	r, err := decode(r)
	if err != nil {
		return nil, err
	}
	var buffer strings.Builder
	if _, err := io.Copy(&buffer, io.LimitReader(r, maxLine+1)); err != nil {
		return nil, err
	}
	in, err := detect(buffer.String(), hints)
	if err != nil {
		return nil, err
	}
	in.stream, in.keep = io.MultiReader(strings.NewReader(buffer.String()), r), hints.Keep
	return in, nil
}

func detect(head string, hints Hints) (*Input, error) {
	if len(head) <= maxLine && strings.TrimSpace(head) == "" {
		return nil, ErrEmpty
	}
	if in := detectDocument(head, hints); in != nil {
		if in.Syntax == JSON && len(in.Sample) == 0 && len(head) <= maxLine { // a syntax error says more than "no fields"
			return in, in.scan(strings.NewReader(head), func(*Row) error { return nil })
		}
		return in, nil
	}
	if len(head) > maxLine {
		if head = head[:strings.LastIndexAny(head, "\r\n")+1]; head == "" {
			return nil, &LineError{1, errLongLine}
		}
	}
	table := detectTable(head, hints)
	// A log's start-up line, such as "started", can be mistaken for the header of a single column.
	if table != nil && len(table.Fields) > 1 && len(table.Sample) > 0 && len(table.Sample[0].cells) > 1 {
		return table, nil
	}
	best := detectJSONLines(head)
	for _, layout := range logLayouts {
		if in := layout.detect(head); len(in.Sample) > len(best.Sample) {
			best = in
		}
	}
	if len(best.Sample) > 0 {
		return best, nil
	}
	if table != nil {
		return table, nil
	}
	first, _, _ := strings.Cut(strings.TrimSpace(head), "\n")
	if flaw := objectFlaw(first); strings.HasPrefix(first, "{") && flaw != "" {
		return nil, fmt.Errorf("the first row %s", flaw)
	}
	return nil, fmt.Errorf("found no known log format and no header with a time column in text that begins %.60q: "+
		"name the column, or number it if there is no header, with --time-column", strings.TrimSpace(first))
}

// Each calls visit for every row, once. The row is valid only during the call.
func (in *Input) Each(visit func(*Row) error) error {
	if in.keep == nil {
		return in.scan(in.stream, visit)
	}
	return in.scan(in.stream, func(r *Row) error {
		if r.Skip == "" && r.Flaw == "" && !in.keep(r.text) {
			r.Skip = filtered
		}
		return visit(r)
	})
}

// SampleRun is how many consecutive rows a sample begins with.
const SampleRun = 512

func sample(scan scanner, head string) []Row {
	const stride = 61 // a prime, so that rows which repeat in a pattern are all sampled
	var kept []Row
	n := 0
	// The head may end in mid-row, and any real fault will be met again by Each.
	_ = scan(strings.NewReader(head), func(r *Row) error {
		if r.Skip != "" || r.Flaw != "" {
			return nil
		}
		if n++; n <= SampleRun || n%stride == 0 {
			kept = append(kept, *r)
			kept[len(kept)-1].cells = slices.Clone(r.cells)
		}
		return nil
	})
	return kept
}
