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
	parser    *csv.Reader
	lines     *lines
	delimiter string
	unread    bytes.Buffer    // of the current line
	later     strings.Builder // the row's lines after its first
}

// quotedCell matches, for each delimiter: the one before a quoted cell, its text, any closing quote, and any text after that.
var quotedCell = func() map[string]*regexp.Regexp {
	patterns := map[string]*regexp.Regexp{}
	for _, d := range delimiters {
		patterns[string(d)] = regexp.MustCompile(strings.ReplaceAll(`(^|[,]) *"((?:[^"]|"")*)(?:(")(?:([^",]+)[^,]*)?|$)`, ",", string(d)))
	}
	return patterns
}()

const delimiters = "\t;|,"

func newRecords(in *lines, delimiter byte) *records {
	r := &records{lines: in, delimiter: string(delimiter)}
	r.parser = csv.NewReader(r)
	r.parser.Comma, r.parser.FieldsPerRecord = rune(delimiter), -1
	r.parser.LazyQuotes, r.parser.ReuseRecord = true, true
	return r
}

// read splits the row's text, which is not empty, into cells. It takes more lines while a quote is open.
func (r *records) read(row *Row) (err error) {
	if strings.Contains(row.Text, `"`) {
		r.later.Reset()
		r.unread.WriteString(r.tidy(row.Text))
		if row.cells, err = r.parser.Read(); errors.Is(err, errOpenQuote) {
			err = &LineError{row.Line, err}
		}
		row.Text += r.later.String()
	} else { // this is twice as fast as the parser
		row.cells = row.cells[:0]
		for rest, more := row.Text, true; more; {
			var text string
			text, rest, more = strings.Cut(rest, r.delimiter)
			row.cells = append(row.cells, text)
		}
	}
	for i, text := range row.cells {
		row.cells[i] = strings.TrimSpace(text)
	}
	return err
}

// tidy moves text or spaces that follow a closing quote inside it, up to any further
// quote. Package csv would take them as a sign that the cell goes on, into the next rows.
func (r *records) tidy(line string) string {
	return quotedCell[r.delimiter].ReplaceAllString(line, `$1"$2$4$3`) + "\n"
}

// Read is for the parser, which asks for more than a line only while a quote is open.
func (r *records) Read(p []byte) (int, error) {
	if r.unread.Len() == 0 {
		if r.later.Len() > maxLine || !r.lines.next() {
			return 0, cmp.Or(r.lines.err(), errOpenQuote)
		}
		r.later.WriteString("\n" + r.lines.text)
		r.unread.WriteString(r.tidy(`"` + r.lines.text)[1:]) // the line begins inside a quoted cell
	}
	return r.unread.Read(p)
}

// split returns the cells of one line that is not empty. It stops at a quote that is left open.
func split(line string, delimiter byte) []string {
	row := Row{Text: line}
	if newRecords(newLines(strings.NewReader("")), delimiter).read(&row) != nil {
		return row.cells[:len(row.cells)-1]
	}
	return row.cells
}
