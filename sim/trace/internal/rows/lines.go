package rows

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxLine    = 1 << 20 // bytes in a line of a table or log
	bufferSize = 64 << 10
)

var errLongLine = errors.New("the line is longer than the limit of 1 MiB")

// lines reads and numbers lines that end in LF, CRLF or CR.
type lines struct {
	blocks *bufio.Scanner // gives many lines at once, so that they share one allocation
	unread string
	// Of the line last read:
	text   string
	number int
	ended  bool
}

func newLines(r io.Reader) *lines {
	s := bufio.NewScanner(r)
	s.Buffer(make([]byte, bufferSize), maxLine+len("\r\n"))
	s.Split(func(data []byte, atEOF bool) (end int, block []byte, err error) {
		if end = len(data); !atEOF { // an LF may yet follow a last CR
			end = bytes.LastIndexAny(bytes.TrimSuffix(data, []byte("\r")), "\r\n") + 1
		}
		if end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	return &lines{blocks: s}
}

// next stops at a read error, since the half line before it would be reported as a bad row.
func (l *lines) next() bool {
	if l.number++; l.unread == "" {
		if !l.blocks.Scan() || l.blocks.Err() != nil {
			return false
		}
		l.unread = strings.ReplaceAll(strings.ReplaceAll(l.blocks.Text(), "\r\n", "\n"), "\r", "\n")
	}
	l.text, l.unread, l.ended = strings.Cut(l.unread, "\n")
	return true
}

// err returns the reason that next returned false, or nil at the end of the input.
func (l *lines) err() error {
	if errors.Is(l.blocks.Err(), bufio.ErrTooLong) {
		return &LineError{l.number, errLongLine}
	}
	return l.blocks.Err()
}

// byLine returns a scanner that makes a row of each line that is not blank.
func byLine(fields int, parse func(*Row)) scanner {
	return func(r io.Reader, visit func(*Row) error) error {
		in, cells := newLines(r), make([]string, fields)
		var row Row
		for in.next() {
			clear(cells)
			if strings.HasPrefix(in.text, `{"log":`) && strings.Contains(in.text, `"stream":`) { // Docker wraps each line
				in.text = strings.TrimSpace(gjson.Get(in.text, "log").Str)
			}
			if row = (Row{Line: in.number, Text: strings.TrimRight(in.text, " \t"), cells: cells}); row.Text == "" {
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
