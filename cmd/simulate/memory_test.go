//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/row"
)

func TestTooLittleMemoryIsOneClearLine(t *testing.T) {
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_DATA, &usual))
	limit := min(usual.Cur, 1<<40) // far more than the tests take
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: limit, Max: usual.Max}))
	left := memoryLeft()
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_DATA, &usual))
	require.Less(t, left, int64(limit))

	require.ErrorContains(t, fitMemory(4_000_000, 150e6), "takes about 480 MB more, and the process's limit leaves 150 MB")
	require.NoError(t, fitMemory(1000, 1<<40))
}

// BenchmarkTenMillionTasks reports the peak resident memory of whole commands, each in a process of its own.
func BenchmarkTenMillionTasks(b *testing.B) {
	path := filepath.Join(b.TempDir(), "trace.csv")
	require.NoError(b, exec.Command("simulate", "generate", "--rate", "1000", "--length", "10000s", "-o", path).Run())
	recording := filepath.Join(b.TempDir(), "recording.csv")
	addRecordedColumns(b, path, recording)
	for _, c := range []struct{ name, command, input string }{
		{"run", "run", path},
		{"run from a pipe", "run", "-"},
		{"run a recording", "run", recording},
		{"inspect", "inspect", path},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				file, err := os.Open(path)
				require.NoError(b, err)
				cmd := exec.Command("simulate", c.command, c.input)
				cmd.Stdin = bufio.NewReader(file) // anything but a file is sent through a pipe
				require.NoError(b, cmd.Run())
				require.NoError(b, file.Close())
				b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6, "peak-MB")
				b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
			}
		})
	}
}

// addRecordedColumns streams, since a child's peak memory starts from its parent's.
func addRecordedColumns(b *testing.B, from, to string) {
	b.Helper()
	in, err := os.Open(from)
	require.NoError(b, err)
	out, err := os.Create(to)
	require.NoError(b, err)
	lines, w := bufio.NewScanner(in), bufio.NewWriter(out)
	lines.Scan() // the header
	fmt.Fprint(w, row.Header)
	for n := 0; lines.Scan(); n++ {
		outcome := row.OK
		if n%1000 == 0 {
			outcome = row.Rejected
		}
		fmt.Fprintf(w, "%s,0.001,%v,200\n", lines.Bytes(), row.Outcomes[outcome])
	}
	require.NoError(b, errors.Join(lines.Err(), w.Flush(), in.Close(), out.Close()))
}
