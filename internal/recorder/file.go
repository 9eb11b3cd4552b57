package recorder

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidepool/tidepool/internal/row"
)

const leastMaxSize = 4 << 10

// Create returns a Recorder that keeps at most maxSize bytes, in the file and one whose name ends in ".old".
func Create(path string, maxSize int64) (*Recorder, error) {
	if maxSize < leastMaxSize {
		return nil, fmt.Errorf("the maximum size is %d bytes, and must be at least %d", maxSize, leastMaxSize)
	}
	f := &file{path: path, maxSize: maxSize, pack: plain}
	if strings.HasSuffix(path, ".gz") {
		f.pack = gzipMembers()
	}
	if err := f.open(os.O_TRUNC); err != nil {
		return nil, err
	}
	if f.path = resolve(path); f.path == "" || !f.info.Mode().IsRegular() {
		return start(newStream(&pipe{out: f.out, pack: f.pack}), batchSize, f.out.Close), nil
	}
	// A row is under 100 bytes, so one write is at most a tenth of a file.
	return start(f, int(min(f.maxSize/2000, batchSize)), func() error { return f.out.Close() }), nil
}

// resolve returns a name that holds after a change of directory and is no link, which rotation
// would rename in the file's place. It returns "" if there is none, as for a pipe.
func resolve(path string) string {
	target, err := filepath.EvalSymlinks(path)
	if err == nil {
		target, _ = filepath.Abs(target)
	}
	return target
}

// A file is an output that only ever keeps whole writes, and follows its name through rotation.
type file struct {
	path    string
	maxSize int64
	pack    func([]byte) []byte

	out  *os.File
	info os.FileInfo // of out, or nil once it is closed
	size int64       // of out, after the last whole write
	rows int         // written so far, to any file
	// begun is set while out is known to hold the header.
	begun bool
}

func (f *file) open(flag int) error {
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|flag, 0o666) //nolint:gosec // as os.Create
	if err != nil {
		return err
	}
	info, err := out.Stat()
	if err != nil {
		return errors.Join(err, out.Close())
	}
	f.out, f.info, f.size, f.begun = out, info, info.Size(), false
	return nil
}

// close ends a file that gives way to another. Every write to it has been checked.
func (f *file) close() {
	_ = f.out.Close()
	f.info = nil
}

func (f *file) unfinished() int { return 0 }

func (f *file) write(lines []byte) (int, error) {
	if err := f.writeWhole(lines); err != nil {
		return 0, err
	}
	n := bytes.Count(lines, newline)
	if !isComment(lines) {
		f.rows += n
	}
	return n, nil
}

func (f *file) writeWhole(lines []byte) error {
	if err := f.follow(); err != nil {
		return err
	}
	data := f.withHeader(lines)
	if f.size+int64(len(data)) > f.maxSize/2 {
		f.close() // Windows renames no open file
		if err := errors.Join(os.Rename(f.path, f.path+".old"), f.open(0)); err != nil {
			return err
		}
		data = f.withHeader(lines)
	}
	n, err := f.out.Write(data)
	if err != nil {
		return errors.Join(err, os.Truncate(f.path, f.size))
	}
	f.size, f.begun = f.size+int64(n), true
	return nil
}

// follow notices that another program has renamed, removed or truncated the file.
func (f *file) follow() error {
	info, err := os.Stat(f.path)
	if err != nil || f.info == nil || !os.SameFile(info, f.info) {
		f.close()
		return f.open(0)
	}
	f.size, f.begun = info.Size(), f.begun && info.Size() >= f.size
	return nil
}

func (f *file) withHeader(lines []byte) []byte {
	switch {
	case f.begun:
		return f.pack(lines)
	case f.rows == 0:
		return f.pack(append([]byte(row.Header), lines...))
	}
	return f.pack(fmt.Appendf(nil, "%s%s%d\n%s", row.Header, row.Continued, f.rows, lines))
}

func plain(text []byte) []byte { return text }

// gzipMembers returns a function that makes a complete gzip member of each write, and gzip readers join members into
// one stream. Merely flushing one long member would leave a killed process's file without its trailer.
func gzipMembers() func([]byte) []byte {
	var member bytes.Buffer
	zip, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only on an unknown level
	return func(text []byte) []byte {
		member.Reset()
		zip.Reset(&member)
		_, _ = zip.Write(text) // a buffer never fails
		_ = zip.Close()
		return member.Bytes()
	}
}
