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
	// quoted matches a quoted cell: the delimiter before it, its text, any closing quote, and any text after that.
	quoted *regexp.Regexp
}

func newRecords(in *lines, delimiter byte) *records {
	d := regexp.QuoteMeta(string(delimiter))
	r := &records{lines: in, quoted: regexp.MustCompile(`(^|` + d + `) *"((?:[^"]|"")*)(?:(")(?:([^"` + d + `]+)[^` + d + `]*)?|$)`)}
	r.parser = csv.NewReader(r)
	r.parser.Comma, r.parser.FieldsPerRecord = rune(delimiter), -1
	r.parser.LazyQuotes, r.parser.ReuseRecord = true, true
	return r
}

// read splits the row's text, which is not empty, into cells. It takes more lines while a quote is open.
func (r *records) read(row *Row) (err error) {
	r.later.Reset()
	r.push(r.tidy(row.text))
	if row.cells, err = r.parser.Read(); errors.Is(err, errOpenQuote) {
		err = &LineError{row.Line, err}
	}
	row.text += r.later.String()
	for i, text := range row.cells {
		row.cells[i] = strings.TrimSpace(text)
	}
	return err
}

// tidy moves text or spaces that follow a closing quote inside it, up to any further
// quote. Package csv would take them as a sign that the cell goes on, into the next rows.
func (r *records) tidy(line string) string {
	if !strings.Contains(line, `"`) {
		return line
	}
	return r.quoted.ReplaceAllString(line, `$1"$2$4$3`)
}

func (r *records) push(line string) {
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
		r.push(r.tidy(`"` + r.lines.Text())[1:]) // the line begins inside a quoted cell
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
