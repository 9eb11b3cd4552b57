package rows

import (
	"io"
	"slices"
	"strings"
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
		if row = (Row{Line: in.number, text: in.Text()}); in.number <= t.skipLines || row.text == "" {
			continue
		}
		if t.isComment(row.text) {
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
	case isTotal(row.cells[0]):
		row.Skip = "a row of totals"
	}
}

// isTotal recognises the label of a spreadsheet's sums, which could pass for one long task.
func isTotal(label string) bool {
	return label != "" && !isDigit(label[0]) &&
		(strings.EqualFold(label, "total") || strings.EqualFold(label, "totals") || strings.EqualFold(label, "grand total"))
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}
