package recorder

import (
	"bytes"
	"io"

	"github.com/tidepool/tidepool/internal/row"
)

// An output is where a recording goes. It writes the header before all else.
type output interface {
	// write takes some rows or one comment, and returns how many of those lines it has written or begun.
	write(lines []byte) (int, error)
	// unfinished returns how many rows it has begun and not ended.
	unfinished() int
}

var newline = []byte("\n")

func isComment(lines []byte) bool { return bytes.HasPrefix(lines, []byte("#")) }

// A stream is an output that cannot take a write back. So when one fails in mid-line, the next begins by ending that line.
type stream struct {
	w       io.Writer
	owed    []byte
	owesRow bool
}

func newStream(w io.Writer) *stream { return &stream{w: w, owed: []byte(row.Header)} }

func (s *stream) write(lines []byte) (int, error) {
	if len(s.owed) > 0 {
		n, err := s.w.Write(s.owed)
		if s.owed = s.owed[n:]; err != nil {
			return 0, err
		}
	}
	if len(lines) == 0 {
		return 0, nil
	}
	n, err := s.w.Write(lines)
	if n > 0 && lines[n-1] != '\n' {
		s.owed, s.owesRow = bytes.Clone(lines[n:n+bytes.IndexByte(lines[n:], '\n')+1]), !isComment(lines)
	}
	return bytes.Count(lines[:n+len(s.owed)], newline), err
}

func (s *stream) unfinished() int {
	if len(s.owed) > 0 && s.owesRow {
		return 1
	}
	return 0
}

// A pipe packs each write for a file that is not a regular one. Half of a packed write cannot be ended, so an error is final.
type pipe struct {
	out  io.Writer
	pack func([]byte) []byte
	err  error
}

func (p *pipe) Write(text []byte) (int, error) {
	if p.err == nil {
		_, p.err = p.out.Write(p.pack(text))
	}
	if p.err != nil {
		return 0, p.err
	}
	return len(text), nil
}
