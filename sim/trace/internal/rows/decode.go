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

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

// decode returns the text in r, decompressed and without a byte-order mark.
func decode(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, bufferSize)
	magic, err := buffered.Peek(len(zstdMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	r = buffered
	switch {
	case bytes.HasPrefix(magic, gzipMagic):
		if r, err = gzip.NewReader(r); err != nil {
			return nil, damaged("gzip", err)
		}
		r = decompressor{r, "gzip"}
	case bytes.HasPrefix(magic, zstdMagic):
		// At a concurrency of one the decoder starts no goroutine, and so needs no Close.
		if r, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<28)); err != nil {
			return nil, damaged("zstd", err)
		}
		r = decompressor{r, "zstd"}
	}
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), nil
}

// A decompressor names its format in its errors, where "unexpected EOF" would tell the user nothing.
type decompressor struct {
	r      io.Reader
	format string
}

func (d decompressor) Read(p []byte) (int, error) {
	n, err := d.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(d.format, err)
	}
	return n, err
}

func damaged(format string, err error) error {
	return fmt.Errorf("the %s data is truncated or damaged: %w", format, err)
}
