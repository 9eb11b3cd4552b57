package recorder_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/recorder"
	"github.com/tidepool/tidepool/internal/row"
)

// The fixture is the format's contract: sim/trace tests that it reads, and it must never be edited.
func TestRecordingMatchesTheFixture(t *testing.T) {
	want, err := os.ReadFile("../../record/testdata/v1.csv")
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		now := time.Now()
		rec := recorder.New(&out)
		rec.Add(now.Add(time.Second/2), row.Task{Wait: 3 * time.Microsecond, Duration: 12500 * time.Microsecond, Concurrency: 1})
		rec.Add(now, row.Task{Duration: 2 * time.Second, Outcome: row.Error, Concurrency: 2})
		rec.Add(now.Add(time.Second+1), row.Task{Wait: 1500 * time.Millisecond, Duration: time.Second / 10, Outcome: row.Overload, Concurrency: 8})
		rec.Add(now.Add(2*time.Second), row.Task{Wait: time.Second / 4, Outcome: row.Rejected})
		require.NoError(t, rec.Close())
		assert.Equal(t, string(want), out.String())
	})
}

func TestStalledWriterBlocksNoTaskAndEveryDropIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const goroutines, each = 8, 10_000
		pr, pw := io.Pipe()
		rec := recorder.New(pw)
		synctest.Wait() // it stalls on the header
		var wg sync.WaitGroup
		for range goroutines {
			wg.Go(func() {
				for range each {
					rec.Add(time.Now(), row.Task{})
				}
			})
		}
		wg.Wait()
		go func() { pw.CloseWithError(rec.Close()) }()
		text, err := io.ReadAll(pr)
		require.NoError(t, err)
		assert.Positive(t, rec.Dropped())
		assert.EqualValues(t, goroutines*each-rec.Dropped(), bytes.Count(text, []byte(",ok,")))
		assert.Contains(t, string(text), fmt.Sprintf("# dropped %d rows", rec.Dropped()))
	})
}

func TestUnclosedGzipFileIsCompleteAfterASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "live.csv.gz")
		rec, err := recorder.Create(path, 1<<30)
		require.NoError(t, err)
		for range 3 {
			rec.Add(time.Now(), row.Task{})
			time.Sleep(time.Second)
			synctest.Wait()
		}
		file, err := os.ReadFile(path)
		require.NoError(t, err)
		zip, err := gzip.NewReader(bytes.NewReader(file))
		require.NoError(t, err)
		text, err := io.ReadAll(zip)
		require.NoError(t, err)
		assert.Equal(t, 3, strings.Count(string(text), ",ok,"))
		require.NoError(t, rec.Close())
	})
}

func TestFailedWritesAreReportedAndCounted(t *testing.T) {
	pr, pw := io.Pipe()
	require.NoError(t, pr.Close())
	rec := recorder.New(pw)
	rec.Add(time.Now(), row.Task{})
	require.ErrorIs(t, rec.Close(), io.ErrClosedPipe)
	rec.Add(time.Now(), row.Task{})
	require.ErrorIs(t, rec.Close(), io.ErrClosedPipe)
	assert.EqualValues(t, 2, rec.Dropped())
}

// A disk takes only so many more bytes.
type disk struct {
	text strings.Builder
	room atomic.Int64
}

func (d *disk) Write(p []byte) (int, error) {
	n := min(len(p), int(d.room.Load()))
	d.room.Add(-int64(n))
	if d.text.Write(p[:n]); n < len(p) {
		return n, io.ErrShortWrite
	}
	return n, nil
}

func TestEveryTaskIsWrittenWholeOrCountedWhereverAWriteFails(t *testing.T) {
	line := regexp.MustCompile(`(?m)^94668480\d,0,0,ok,0\n`)
	for room := range int64(130) {
		for _, later := range []int64{0, 1000} {
			synctest.Test(t, func(t *testing.T) {
				var out disk
				out.room.Store(room)
				rec := recorder.New(&out)
				for range 2 {
					for range 5 {
						rec.Add(time.Now(), row.Task{})
					}
					time.Sleep(time.Second)
					synctest.Wait()
					out.room.Store(later)
				}
				require.ErrorIs(t, rec.Close(), io.ErrShortWrite)
				written := len(line.FindAllString(out.text.String(), -1))
				require.EqualValues(t, 10-written, rec.Dropped(), out.text.String())
				if later > 0 {
					require.GreaterOrEqual(t, written, 5)
					require.Equal(t, written < 10, strings.Contains(out.text.String(), fmt.Sprintf("\n# dropped %d rows", 10-written)))
				}
			})
		}
	}
}

func TestNilRecorderDoesNothing(t *testing.T) {
	var rec *recorder.Recorder
	rec.Add(time.Now(), row.Task{})
	assert.Zero(t, rec.Dropped())
	assert.NoError(t, rec.Close())
}

func BenchmarkAdd(b *testing.B) {
	rec := recorder.New(io.Discard)
	now, task := time.Now(), row.Task{Duration: time.Millisecond}
	for b.Loop() {
		rec.Add(now, task)
	}
	require.NoError(b, rec.Close())
	b.ReportMetric(float64(rec.Dropped())/float64(b.N), "dropped/op")
}
