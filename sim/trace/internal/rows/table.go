package rows

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/sim/trace/internal/cell"
)

// A table is CSV with any delimiter.
type table struct {
	delimiter rune
	header    []string
	skipLines int // the header, and whatever stands above it
	isTime    func(name string) bool
	// sumsAnywhere is set if a row of totals may have its label in any column. Among counts, a total may be all there is.
	sumsAnywhere bool
}

func (t table) scan(r io.Reader, visit func(*Row) error) error {
	in := newRecords(r, t.delimiter)
	var row Row
	for in.next() {
		if row = (Row{Line: in.number, Text: in.Text(), Unended: !in.ended, cells: row.cells}); in.number <= t.skipLines {
			continue
		}
		if t.isComment(row.Text) {
			row.Skip = "a comment"
		} else if err := in.read(&row); err != nil {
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
		return strings.HasPrefix(text, " ") || len(t.header) > 1 && !strings.ContainsRune(text, t.delimiter)
	}
	return strings.IndexAny(line[:min(1, len(line))], "`+-|(") == 0 && frame.MatchString(line)
}

// frame matches the lines that Markdown, psql and mysql draw around a table.
var frame = regexp.MustCompile("^(```.*|[-+|: ]*--[-+|: ]*|\\(\\d+ rows?\\))$")

// classify marks a row that is not data, or that cannot be read.
func (t table) classify(row *Row) {
	switch {
	case len(row.cells) > len(t.header) && !blank(row.cells[len(t.header):]):
		// Unquoted decimal commas look like this, and would otherwise be read as other numbers.
		row.Flaw = "has more cells than the header"
	case slices.Equal(row.cells, t.header):
		row.Skip = "a repeated header"
	case slices.Contains(t.header, row.cells[0]) && slices.Equal(slices.Sorted(slices.Values(row.cells)), slices.Sorted(slices.Values(t.header))):
		row.Err = errors.New("the columns change their order here: give each part as a file of its own")
	case strings.Contains(row.Text, "\n") && slices.ContainsFunc(strings.Split(row.Text, "\n"), t.isUnquotedRow):
		row.Err = errors.New("a stray quote makes one cell of the rows that follow: remove it")
	case isTotal(row.cells[0]) || t.sumsAnywhere && slices.ContainsFunc(row.cells, isTotal):
		row.Skip = "a row of totals"
	}
}

func (t table) isUnquotedRow(line string) bool {
	return !strings.Contains(line, `"`) && strings.ContainsRune(line, t.delimiter) && holdsTime(split(line, t.delimiter), t.header, t.isTime, isValue)
}

// isTotal recognises the label of a spreadsheet's sums, which could pass for one long task.
func isTotal(label string) bool {
	return label > "A" && (strings.EqualFold(label, "total") || strings.EqualFold(label, "totals") || strings.EqualFold(label, "grand total"))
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
		line := in.Text()
		delimiter, cells := widestSplit(line)
		under := split(line, cmp.Or(t.delimiter, ','))
		switch {
		case blank(cells) || frame.MatchString(line):
		case hints.Headerless:
			if i := strings.IndexAny(line, "\t;"); i >= 0 { // commas may then be decimal marks
				delimiter = rune(line[i])
			}
			for i := range split(line, delimiter) {
				names = append(names, strconv.Itoa(i+1))
			}
			return table{delimiter: delimiter, header: make([]string, len(names))}.input(names, head, hints)
		case names == nil && row.IsRecorded(line): // rotation can take a recording's header away
			names = strings.Split(strings.TrimSpace(row.Header), ",")
			return table{delimiter: ',', header: names}.input(names, head, hints)
		case holdsTime(under, t.header, hints.IsTime, mayBeTime):
			return t.input(names, head, hints)
		case names != nil && in.number == t.skipLines+1 && addUnits(names, under):
			t.skipLines++
		case slices.ContainsFunc(cells, hints.IsTime) && !strings.Contains(line, `":`):
			t, names = table{delimiter: delimiter, header: cells, skipLines: in.number}, slices.Clone(cells)
		}
	}
	return t.input(names, head, hints)
}

func (t table) input(names []string, head string, hints Hints) *Input {
	if names == nil {
		return &Input{}
	}
	t.isTime = hints.IsTime
	sampled := sample(t.scan, head)
	totals := slices.DeleteFunc(slices.Clone(sampled), func(r Row) bool { return !slices.ContainsFunc(r.cells, isTotal) })
	t.sumsAnywhere = len(totals) <= 1 && slices.ContainsFunc(names, hints.IsDuration) // more are tasks of that name
	return &Input{Syntax: Table, Fields: names, Delimiter: t.delimiter, Sample: sampled, scan: t.scan}
}

// widestSplit splits a line by the delimiter that gives the most cells. A comma
// loses a tie, as it may be a decimal mark or part of a name.
func widestSplit(line string) (delimiter rune, cells []string) {
	delimiter, cells = ',', []string{strings.TrimSpace(line)}
	for _, d := range "\t;|," {
		if c := split(line, d); len(c) > len(cells) || len(cells) == 1 && d == ',' {
			delimiter, cells = d, c
		}
	}
	return delimiter, cells
}

func holdsTime(cells, header []string, isTimeName, isTime func(string) bool) bool {
	for i, text := range cells[:min(len(cells), len(header))] {
		if isTimeName(header[i]) && isTime(text) {
			return true
		}
	}
	return false
}

func mayBeTime(text string) bool {
	return strings.IndexAny(text, "0123456789") == 0 || cell.IsDate(text)
}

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

var errOpenQuote = errors.New("a quote is never closed")

// records gives a csv.Reader one line at a time. Left to read the stream itself, it would
// not give a row's text for filters to match, nor bound the length of a quoted cell.
type records struct {
	*lines
	parser    *csv.Reader
	delimiter string
	unread    strings.Reader  // of the current line
	later     strings.Builder // the row's lines after its first
}

// quotedCell matches the delimiter before a quoted cell, its text, any closing quote, and any text after that.
var quotedCell = map[rune]*regexp.Regexp{',': quotedBy(","), ';': quotedBy(";"), '|': quotedBy("|"), '\t': quotedBy("\t")}

func quotedBy(delimiter string) *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(`(^|[,]) *"((?:[^"]|"")*)(?:(")(?:([^",]+)[^,]*)?|$)`, ",", delimiter))
}

func newRecords(text io.Reader, delimiter rune) *records {
	r := &records{lines: newLines(text), delimiter: string(delimiter)}
	r.parser = csv.NewReader(r)
	r.parser.Comma, r.parser.FieldsPerRecord, r.parser.LazyQuotes, r.parser.ReuseRecord = delimiter, -1, true, true
	return r
}

// read splits the row's text into cells. It takes more lines while a quote is open.
func (r *records) read(row *Row) (err error) {
	if strings.Contains(row.Text, `"`) {
		r.later.Reset()
		r.unread.Reset(r.tidy(row.Text))
		if row.cells, err = r.parser.Read(); errors.Is(err, errOpenQuote) {
			row.cells, err = row.cells[:len(row.cells)-1], &LineError{row.Line, err}
		}
		row.Text += r.later.String()
	} else { // this is twice as fast as the parser
		row.cells = slices.AppendSeq(row.cells[:0], strings.SplitSeq(row.Text, r.delimiter))
	}
	for i, text := range row.cells {
		row.cells[i] = strings.TrimSpace(text)
	}
	return err
}

// tidy moves text or spaces that follow a closing quote inside it, up to any further
// quote. Package csv would take them as a sign that the cell goes on, into the next rows.
func (r *records) tidy(line string) string {
	return quotedCell[r.parser.Comma].ReplaceAllString(line, `$1"$2$4$3`) + "\n"
}

// Read is for the parser, which asks for more than a line only while a quote is open.
func (r *records) Read(p []byte) (int, error) {
	if r.unread.Len() == 0 {
		if r.later.Len() > maxLine || !r.next() {
			return 0, cmp.Or(r.err(), errOpenQuote)
		}
		r.later.WriteString("\n" + r.Text())
		r.unread.Reset(r.tidy(`"` + r.Text())[1:]) // the line begins inside a quoted cell
	}
	return r.unread.Read(p)
}

// split returns the cells of one line, up to any quote that is left open.
func split(line string, delimiter rune) []string {
	row := Row{Text: line}
	_ = newRecords(strings.NewReader(""), delimiter).read(&row)
	return row.cells
}
