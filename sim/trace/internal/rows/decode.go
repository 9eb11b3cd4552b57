package rows

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A stream is the text of an input, decompressed and without a byte-order mark.
type stream struct {
	text        io.Reader
	compression string
	truncated   error
}

func decode(r io.Reader) (s *stream, err error) {
	buffered := bufio.NewReaderSize(r, bufferSize)
	// A file that was truncated under its writer begins with a hole. A read error is met again below.
	magic, _ := buffered.Peek(4)
	for ; len(magic) > 0 && magic[0] == 0; magic, _ = buffered.Peek(4) {
		held, _ := buffered.Peek(buffered.Buffered())
		_, _ = buffered.Discard(len(held) - len(bytes.TrimLeft(held, "\x00")))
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
	s.text = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	return s, s.explain(err)
}

// Read ends cleanly where compressed data is cut short, since the rows before that may be of use.
func (s *stream) Read(p []byte) (int, error) {
	n, err := s.text.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrHeader) {
		s.truncated, err = s.explain(err), io.EOF
	}
	return n, s.explain(err)
}

// explain names the compression, since "unexpected EOF" would tell the user nothing.
func (s *stream) explain(err error) error {
	if err == nil || err == io.EOF || s.compression == "" { //nolint:errorlint // a reader never wraps io.EOF
		return err
	}
	return fmt.Errorf("the %s data is truncated or damaged: %w", s.compression, err)
}
