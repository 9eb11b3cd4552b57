package rows

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLine    = 1 << 20 // bytes in a line of a table or log
	bufferSize = 64 << 10
	damaged    = "the %s data is truncated or damaged: %w"
)

var errLongLine = errors.New("the line is longer than the limit of 1 MiB")

// A stream is the text of an input, decompressed and without a byte-order mark.
type stream struct {
	text        io.Reader
	compression string
	// Truncated is set if the text ended because compressed data was cut short.
	Truncated error
}

func decode(r io.Reader) (s *stream, err error) {
	buffered := bufio.NewReaderSize(r, bufferSize)
	// A file that was truncated under its writer begins with a hole. A read error is met again below.
	magic, _ := buffered.Peek(4)
	for ; len(magic) > 0 && magic[0] == 0; magic, _ = buffered.Peek(4) {
		_, _ = buffered.Discard(1)
	}
	s, r = &stream{}, buffered
	switch {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		s.compression = "gzip"
		r, err = gzip.NewReader(r)
	case bytes.HasPrefix(magic, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		// At a concurrency of one the decoder starts no goroutine, and so needs no Close.
		s.compression = "zstd"
		r, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<28))
	}
	if s.text = transform.NewReader(r, unicode.BOMOverride(transform.Nop)); err != nil {
		return nil, fmt.Errorf(damaged, s.compression, err)
	}
	return s, nil
}

// Read ends cleanly where compressed data is cut short, since the rows before that may be of use.
func (s *stream) Read(p []byte) (int, error) {
	n, err := s.text.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && s.compression != "" {
		err = fmt.Errorf(damaged, s.compression, err)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrHeader) {
		s.Truncated, err = err, io.EOF
	}
	return n, err
}

// lines reads and numbers lines that end in LF, CRLF or CR.
type lines struct {
	*bufio.Scanner
	// Of the line last read:
	number int
	ended  bool
}

func newLines(r io.Reader) *lines {
	l := &lines{Scanner: bufio.NewScanner(r)}
	l.Buffer(make([]byte, bufferSize), maxLine+len("\r\n"))
	l.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n, line, err := bufio.ScanLines(data, atEOF)
		if i := bytes.IndexByte(data[:cmp.Or(n, len(data))], '\r'); i >= 0 && i+1 < len(data) && data[i+1] != '\n' {
			n, line = i+1, data[:i]
		}
		l.ended = n > len(line)
		return n, line, err
	})
	return l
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
			text := in.Text()
			if strings.HasPrefix(text, `{"log":`) && strings.Contains(text, `"stream":`) { // Docker wraps each line
				text = gjson.Get(text, "log").Str
			}
			if row = (Row{Line: in.number, Text: strings.TrimRight(text, " \t\r\n"), cells: cells}); row.Text == "" {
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
