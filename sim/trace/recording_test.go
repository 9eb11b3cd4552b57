package trace_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/recorder"
	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/record"
	"github.com/tidepool/tidepool/sim/trace"
)

// addSecond records a second of tasks, and waits until they are written.
func addSecond(rec *record.Recorder, n int) {
	for i := range n {
		(*recorder.Recorder)(rec).Add(time.Now(), row.Task{Arrival: time.Duration(i) * time.Second / time.Duration(n), Duration: ms, Concurrency: 1})
	}
	time.Sleep(time.Second)
	synctest.Wait()
}

// eachRecording runs a test in virtual time, on a plain and on a gzipped recording.
func eachRecording(t *testing.T, test func(t *testing.T, rec *record.Recorder, path string), opts ...record.Option) {
	t.Helper()
	for _, name := range []string{"live.csv", "live.csv.gz"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), name)
				rec, err := record.Create(path, opts...)
				require.NoError(t, err)
				defer func() { _ = rec.Close() }()
				test(t, rec, path)
			})
		})
	}
}

func load(t *testing.T, paths ...string) *trace.Trace {
	t.Helper()
	got, err := trace.Load(t.Context(), trace.Options{}, paths...)
	require.NoError(t, err)
	return got
}

func TestRecordingCutAnywhereKeepsEveryWholeRow(t *testing.T) {
	eachRecording(t, func(t *testing.T, rec *record.Recorder, path string) {
		t.Helper()
		addSecond(rec, 3)
		first, err := os.ReadFile(path)
		require.NoError(t, err)
		addSecond(rec, 2)
		whole, err := os.ReadFile(path)
		require.NoError(t, err)
		kept := 3
		for cut := len(first) + 1; cut < len(whole); cut++ {
			got, err := read(string(whole[:cut]), trace.Options{})
			require.NoError(t, err)
			require.GreaterOrEqual(t, len(got.Tasks), kept)
			if kept = len(got.Tasks); !bytes.Contains(whole[cut-2:cut+1], []byte("1\n")) {
				require.Contains(t, got.Notes[0], "cut short")
			}
			require.Equal(t, ms, got.Tasks[kept-1].Duration)
		}
		assert.Equal(t, 5, kept)
	})
}

func TestRecordingSurvivesRotation(t *testing.T) {
	for name, rotate := range map[string]func(path string) error{
		"truncated": func(path string) error { return os.Truncate(path, 0) },
		"renamed":   func(path string) error { return os.Rename(path, path+".1") },
	} {
		t.Run(name, func(t *testing.T) {
			eachRecording(t, func(t *testing.T, rec *record.Recorder, path string) {
				t.Helper()
				addSecond(rec, 7)
				require.NoError(t, rotate(path))
				addSecond(rec, 5)
				got := load(t, path)
				assert.Len(t, got.Source.Recorded, 5)
				assert.Contains(t, got.Notes[0], "7 earlier rows")
			})
		})
	}
}

func TestRecordingThatTheFirstReleaseWroteAfterATruncationOpens(t *testing.T) {
	got, err := read(strings.Repeat("\x00", 2<<20)+"1773482400,2,0,ok,1\n1773482403,1,0,ok,1\n", trace.Options{})
	require.NoError(t, err)
	assert.Equal(t, tasks(0, 2000, 3000, 1000), got.Tasks)
	assert.Len(t, got.Source.Recorded, 2)
}

func TestBoundedRecordingKeepsTheNewestRows(t *testing.T) {
	const bound, seconds, each = 16 << 10, 10, 500
	eachRecording(t, func(t *testing.T, rec *record.Recorder, path string) {
		t.Helper()
		for range seconds {
			addSecond(rec, each)
		}
		size := 0
		for _, name := range []string{path, path + ".old"} {
			data, err := os.ReadFile(name)
			require.NoError(t, err)
			size += len(data)
		}
		assert.True(t, bound*4/10 < size && size <= bound, size)
		got := load(t, path+".old", path)
		assert.Contains(t, got.Notes[0], ": "+strconv.Itoa(seconds*each-len(got.Tasks))+" earlier rows")
		assert.Equal(t, time.Duration(len(got.Tasks)-1)*time.Second/each, got.Tasks[len(got.Tasks)-1].Arrival, "none is missing between them")
	}, record.WithMaxSize(bound))
}

func TestRecordingGoesOnAfterWritesHaveFailed(t *testing.T) {
	eachRecording(t, func(t *testing.T, rec *record.Recorder, path string) {
		t.Helper()
		addSecond(rec, 7)
		dir := filepath.Dir(path)
		require.NoError(t, os.Rename(dir, dir+"-away"))
		addSecond(rec, 100)
		require.NoError(t, os.Rename(dir+"-away", dir))
		addSecond(rec, 5)
		require.Error(t, rec.Close())
		got := load(t, path)
		assert.EqualValues(t, 100, rec.Dropped())
		assert.Equal(t, 100, got.Source.Dropped)
		assert.Len(t, got.Tasks, 112)
	})
}

func TestDroppedRowsAreReplayedWhenTheyCame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalled, w := io.Pipe()
		rec := record.New(w)
		synctest.Wait()
		addSecond(rec, 1<<16) // all that it can hold
		addSecond(rec, 20_000)
		go func() { w.CloseWithError(rec.Close()) }()
		text, err := io.ReadAll(stalled)
		require.NoError(t, err)
		got, err := read(string(text), trace.Options{})
		require.NoError(t, err)
		assert.Equal(t, 20_000, got.Source.Dropped)
		assert.Equal(t, 20_000, count(got.Tasks, time.Second, 2*time.Second))
		assert.Contains(t, got.Notes[0], "dropped 20000 of 85536 rows")
	})
}

func TestControlBytesInAFileNameAreEscaped(t *testing.T) {
	_, err := trace.Load(t.Context(), trace.Options{}, "a\x1b[2J\n.csv")
	assert.ErrorContains(t, err, `a\x1b[2J\n.csv`)
}
