package rows

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

const (
	maxLine    = 1 << 20 // bytes in a line of a table or log
	bufferSize = 64 << 10
)

var errLongLine = errors.New("the line is longer than the limit of 1 MiB")

// lines reads and numbers lines that end in LF, CRLF or CR.
type lines struct {
	*bufio.Scanner
	number int // of the line last read
}

func newLines(r io.Reader) *lines {
	s := bufio.NewScanner(r)
	s.Buffer(make([]byte, bufferSize), maxLine+len("\r\n"))
	s.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexAny(data, "\r\n"); i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
			return i + 1, data[:i], nil
		}
		return bufio.ScanLines(data, atEOF)
	})
	return &lines{Scanner: s}
}

// next stops at a read error, since the half line before it would be reported as a bad row.
func (l *lines) next() bool {
	l.number++
	return l.Scan() && l.Err() == nil
}

// err returns the reason that next returned false, or nil at the end of the input.
func (l *lines) err() error {
	if errors.Is(l.Err(), bufio.ErrTooLong) {
		return &LineError{l.number, errLongLine}
	}
	return l.Err()
}

// byLine returns a scanner that makes a row of each line that is not blank.
func byLine(fields int, parse func(*Row)) scanner {
	return func(r io.Reader, visit func(*Row) error) error {
		in, cells := newLines(r), make([]string, fields)
		var row Row
		for in.next() {
			clear(cells)
			if row = (Row{Line: in.number, text: strings.TrimSpace(in.Text()), cells: cells}); row.text == "" {
				continue
			}
			parse(&row)
			if err := visit(&row); err != nil {
				return err
			}
		}
		return in.err()
	}
}
