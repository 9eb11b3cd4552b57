package rows

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/sim/trace/internal/cell"
)

// A table is CSV with any delimiter.
type table struct {
	delimiter byte
	header    []string
	skipLines int // the header, and whatever stands above it
}

func (t table) scan(r io.Reader, visit func(*Row) error) error {
	in := newLines(r)
	records := newRecords(in, t.delimiter)
	var row Row
	for in.next() {
		if row = (Row{Line: in.number, Text: in.text, Unended: !in.ended, cells: row.cells}); in.number <= t.skipLines || row.Text == "" {
			continue
		}
		if t.isComment(row.Text) {
			row.Skip = "a comment"
		} else if err := records.read(&row); err != nil {
			return err
		} else if blank(row.cells) {
			continue
		} else {
			t.classify(&row)
		}
		if err := visit(&row); err != nil {
			return err
		}
	}
	return in.err()
}

// isComment leaves alone a row whose first cell is a name such as #123.
func (t table) isComment(line string) bool {
	if text, found := strings.CutPrefix(line, "#"); found {
		return strings.HasPrefix(text, " ") || len(t.header) > 1 && strings.IndexByte(text, t.delimiter) < 0
	}
	return strings.HasPrefix(line, "```")
}

// classify marks a row that is not data, or that cannot be read.
func (t table) classify(row *Row) {
	switch {
	case len(row.cells) > len(t.header) && !blank(row.cells[len(t.header):]):
		// Unquoted decimal commas look like this, and would otherwise be read as other numbers.
		row.Flaw = "has more cells than the header"
	case slices.Equal(row.cells, t.header):
		row.Skip = "a repeated header"
	case IsTotal(row.cells[0]):
		row.Skip = Totals
	}
}

// IsTotal recognises the label of a spreadsheet's sums, which could pass for one long task.
func IsTotal(label string) bool {
	return label != "" && !isDigit(label[0]) &&
		(strings.EqualFold(label, "total") || strings.EqualFold(label, "totals") || strings.EqualFold(label, "grand total"))
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(text string) bool { return text != "" })
}

// maxPreamble is how many lines are searched for a table's header.
const maxPreamble = 100

// detectTable looks for a header: the last line that names a time column before a line that holds a time there.
// Taking the last passes over titles and export details, such as "Date,3 May".
func detectTable(head string, hints Hints) *Input {
	var t table
	var names []string
	for in := newLines(strings.NewReader(head)); in.next() && in.number <= maxPreamble; {
		line := in.text
		if strings.TrimSpace(line) == "" {
			continue
		}
		if hints.Headerless {
			t, names = numberColumns(line)
			break
		}
		if names == nil && row.IsRecorded(line) { // rotation can take a recording's header away
			names = strings.Split(strings.TrimSpace(row.Header), ",")
			t = table{',', names, 0}
			break
		}
		if names != nil {
			cells := split(line, t.delimiter)
			if holdsTime(cells, t.header, hints.IsTime, mayBeTime) {
				break
			}
			if in.number == t.skipLines+1 && addUnits(names, cells) {
				t.skipLines++
				continue
			}
		}
		if delimiter, cells := widestSplit(line); slices.ContainsFunc(cells, hints.IsTime) && !strings.Contains(line, `":`) {
			t, names = table{delimiter, cells, in.number}, slices.Clone(cells)
		}
	}
	if names == nil {
		return nil
	}
	return &Input{Syntax: Table, Fields: names, Delimiter: t.delimiter, Sample: sample(t.scan, head), scan: t.scan}
}

// widestSplit splits a line by the delimiter that gives the most cells. A comma
// loses a tie, as it may be a decimal mark or part of a name.
func widestSplit(line string) (delimiter byte, cells []string) {
	delimiter, cells = ',', []string{strings.TrimSpace(line)}
	for _, d := range []byte(delimiters) {
		if c := split(line, d); len(c) > len(cells) || len(cells) == 1 && d == ',' {
			delimiter, cells = d, c
		}
	}
	return delimiter, cells
}

func numberColumns(line string) (table, []string) {
	delimiter := byte(',')
	if i := strings.IndexAny(line, "\t;"); i >= 0 {
		delimiter = line[i]
	}
	names := split(line, delimiter)
	for i := range names {
		names[i] = strconv.Itoa(i + 1)
	}
	return table{delimiter: delimiter, header: make([]string, len(names))}, names
}

func holdsTime(cells, header []string, isTimeName, isTime func(string) bool) bool {
	for i, text := range cells[:min(len(cells), len(header))] {
		if isTimeName(header[i]) && isTime(text) {
			return true
		}
	}
	return false
}

func mayBeTime(text string) bool { return text != "" && isDigit(text[0]) || cell.IsDate(text) }

func isValue(text string) bool {
	_, err := cell.Point.Duration(text, 1)
	return err == nil || cell.IsDate(text)
}

// addUnits adds a row of units, such as "s,ms", to the names above it, if that is what cells is.
func addUnits(names, cells []string) bool {
	if len(cells) > len(names) || strings.ContainsAny(strings.Join(cells, ""), "0123456789") {
		return false
	}
	found := false
	for i, text := range cells {
		if unit := strings.Trim(text, "()[]"); cell.Unit(unit) != 0 {
			names[i] += " (" + unit + ")"
			found = true
		}
		found = found || text == "-" // a column with no unit
	}
	return found
}
