// Package rows turns a stream into rows of named fields, whatever its syntax: a delimited table,
// JSON, a text log or a file of spans. What the fields mean is for its caller to say.
package rows

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// The syntaxes in which any program may write. The others have the name of their program, such as "envoy".
const (
	Table  = "table"
	JSON   = "json"
	Logfmt = "logfmt"
)

// Reasons to skip a row.
const (
	NotRequest = "not a request"
	Connection = "a TCP connection"
	filtered   = "left out by --match or --exclude"
)

// ErrEmpty is returned for input that holds nothing but white space.
var ErrEmpty = errors.New("the file is empty")

// A Row is one line of a table or log, or one item of a document.
type Row struct {
	Line int
	Text string // what filters match
	Skip string // if set, why the row is not data
	Flaw string // if set, why the row cannot be read
	Note string // if set, what the user should know about rows of this kind
	Err  error  // if set, why the reading must stop
	// Unended is set if the input stops before the end of the row's line.
	Unended bool

	cells  []string
	lookUp func(text string, field int) string // stands in for cells where values have keys
}

// Cell returns the row's value for a field, by its index in [Input.Fields], or "" if it has none.
func (r *Row) Cell(field int) string {
	if uint(field) < uint(len(r.cells)) {
		return r.cells[field]
	}
	if field >= 0 && r.lookUp != nil {
		return r.lookUp(r.Text, field)
	}
	return ""
}

// A LineError is a fault that stops the reading at a line.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

// Hints is what the caller knows about the input.
type Hints struct {
	// IsTime and IsDuration tell by its name what a field holds. A time is what marks a table's header.
	IsTime, IsDuration func(name string) bool
	// Headerless says that a table has no header, and that its columns are called 1, 2 and so on.
	Headerless bool
	// Pattern, if set, describes the lines of a text log.
	Pattern *regexp.Regexp
	// Keep chooses rows by their text.
	Keep func(text string) bool
	// Memory is the most bytes that may be taken for documents and spans, which are not read row by row.
	Memory int64
}

// A scanner calls visit for each row, and stops at its first error. It may reuse the row.
type scanner func(r io.Reader, visit func(*Row) error) error

// An Input is a stream whose syntax is known.
type Input struct {
	Syntax string
	Fields []string
	// TextLog is set if the rows are lines of text, for which a pattern could be written.
	TextLog bool
	// Delimiter separates the cells of a Table.
	Delimiter rune
	// Sample holds readable rows from the first mebibyte: [SampleRun] in a row, then a few of the rest.
	// It is empty for spans and Prometheus, which leave nothing to work out.
	Sample []Row

	*stream
	scan   scanner
	whole  io.Reader // the head, and the rest of the stream
	keep   func(string) bool
	lookUp func(text string, field int) string // for every row
}

// Open works out the syntax of r, which may be compressed, from how it begins.
func Open(r io.Reader, hints Hints) (*Input, error) {
	s, err := decode(r)
	if err != nil {
		return nil, err
	}
	head, err := io.ReadAll(io.LimitReader(s, maxLine+1))
	if err != nil {
		return nil, err
	}
	in, err := detect(string(head), hints)
	if err != nil {
		return nil, cmp.Or(s.Truncated, err)
	}
	in.whole, in.stream, in.keep = io.MultiReader(bytes.NewReader(head), s), s, hints.Keep
	return in, nil
}

// Each calls visit for every row, once. The row is valid only during the call.
func (in *Input) Each(visit func(*Row) error) error {
	return in.scan(in.whole, func(r *Row) error {
		if r.lookUp = in.lookUp; r.Skip == "" && r.Flaw == "" && !in.keep(r.Text) {
			r.Skip = filtered
		}
		if err := visit(r); err != nil {
			return &LineError{r.Line, err}
		}
		return nil
	})
}

// SampleRun is how many consecutive rows a sample begins with.
const SampleRun = 512

func sample(scan scanner, head string) (kept []Row) {
	const stride = 61 // a prime, so that rows which repeat in a pattern are all sampled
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
