package rows

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"regexp"
	"strings"
)

var errOpenQuote = errors.New("a quote is never closed")

// records gives a csv.Reader one line at a time. Left to read the stream itself, it would
// not give a row's text for filters to match, nor bound the length of a quoted cell.
type records struct {
	parser *csv.Reader
	lines  *lines
	unread bytes.Buffer    // of the current line
	later  strings.Builder // the row's lines after its first

	// People leave text or spaces after a closing quote, and package csv would read on into the next cells.
	textAfterQuote, spaceAfterQuote *regexp.Regexp
}

func newRecords(in *lines, delimiter byte) *records {
	d := regexp.QuoteMeta(string(delimiter))
	r := &records{
		lines:           in,
		textAfterQuote:  regexp.MustCompile(`(^|` + d + `) *"([^"` + d + `][^"]*)"([^"` + d + `]*)`),
		spaceAfterQuote: regexp.MustCompile(`" +(` + d + `|$)`),
	}
	r.parser = csv.NewReader(r)
	r.parser.Comma, r.parser.FieldsPerRecord = rune(delimiter), -1
	r.parser.LazyQuotes, r.parser.ReuseRecord = true, true
	r.parser.TrimLeadingSpace = delimiter != '\t' // it would trim empty cells away too
	return r
}

// read splits the row's text, which is not empty, into cells. It takes more lines while a quote is open.
func (r *records) read(row *Row) (err error) {
	r.later.Reset()
	r.push(row.text)
	if row.cells, err = r.parser.Read(); errors.Is(err, errOpenQuote) {
		err = &LineError{row.Line, err}
	}
	row.text += r.later.String()
	for i, text := range row.cells {
		row.cells[i] = strings.TrimSpace(text)
	}
	return err
}

func (r *records) push(line string) {
	if strings.Contains(line, `"`) {
		line = r.spaceAfterQuote.ReplaceAllString(line, `"$1`)
		line = r.textAfterQuote.ReplaceAllString(line, `$1"$2$3"`)
	}
	r.unread.WriteString(line)
	r.unread.WriteByte('\n')
}

// Read is for the parser, which asks for more than a line only while a quote is open.
func (r *records) Read(p []byte) (int, error) {
	if r.unread.Len() == 0 {
		if r.later.Len() > maxLine || !r.lines.next() {
			return 0, cmp.Or(r.lines.err(), errOpenQuote)
		}
		r.later.WriteString("\n" + r.lines.Text())
		r.push(r.lines.Text())
	}
	return r.unread.Read(p)
}

// split returns the cells of one line that is not empty. It stops at a quote that is left open.
func split(line string, delimiter byte) []string {
	row := Row{text: line}
	if newRecords(newLines(strings.NewReader("")), delimiter).read(&row) != nil {
		return row.cells[:len(row.cells)-1]
	}
	return row.cells
}
