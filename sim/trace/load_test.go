package trace_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/progress"
	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim/trace"
)

func TestCompressedInputIsReadWholeOrRefused(t *testing.T) {
	want, err := trace.Generate(workload.Steady(1000, time.Minute), trace.Exponential(time.Second), 1)
	require.NoError(t, err)
	var text, gzipped bytes.Buffer
	require.NoError(t, (&trace.Trace{Tasks: want}).Write(&text))
	require.Greater(t, text.Len(), 1<<20, "the text should outlast the sample")
	zip := gzip.NewWriter(&gzipped)
	_, err = zip.Write(text.Bytes())
	require.NoError(t, err)
	require.NoError(t, zip.Close())

	for format, data := range map[string]string{"gzip": gzipped.String(), "zstd": string(zstd.EncodeTo(nil, text.Bytes()))} {
		got, err := read(data, trace.Options{})
		require.NoError(t, err)
		require.Equal(t, want, got.Tasks)
		for _, kept := range []int{5, len(data) / 10, len(data) - 1000, len(data) - 1} {
			_, err = read(data[:kept], trace.Options{SkipBadRows: true})
			assert.ErrorContains(t, err, format+" data is truncated")
		}
	}
}

func writeFiles(t *testing.T, texts ...string) (paths []string) {
	t.Helper()
	for i, text := range texts {
		paths = append(paths, filepath.Join(t.TempDir(), fmt.Sprint(i)))
		require.NoError(t, os.WriteFile(paths[i], []byte(text), 0o600))
	}
	return paths
}

func TestFilesMergeByTheCalendar(t *testing.T) {
	const recording = "arrival,duration,wait,outcome,concurrency\n1773482402,2,0,ok,1\n"
	paths := writeFiles(t, "start,duration_s\n2026-03-14 11:00:03,3\n", recording, "", accessLine(1, "1.000"))
	_, err := trace.Load(t.Context(), trace.Options{}, paths...)
	require.ErrorContains(t, err, "--timezone")

	got, err := trace.Load(t.Context(), trace.Options{Timezone: time.FixedZone("CET", 3600)}, paths...)
	require.NoError(t, err)
	assert.Equal(t, tasks(0, 1000, 2000, 2000, 3000, 3000), got.Tasks)
	assert.Equal(t, "csv+native+nginx", got.Source.Format)
	assert.Nil(t, got.Source.Recorded)

	_, err = trace.Load(t.Context(), trace.Options{}, writeFiles(t, recording, "arrival,duration\n0,1\n")...)
	assert.ErrorContains(t, err, "whose times are offsets")
}

func TestOptionsChooseWhatIsKept(t *testing.T) {
	for name, c := range map[string]struct {
		opts trace.Options
		want []trace.Task
	}{
		"from":    {trace.Options{From: "1.5s"}, tasks(0, 250, 2750, 125)},
		"to":      {trace.Options{To: "1.5s"}, tasks(0, 2500)},
		"dates":   {trace.Options{From: "2026-03-14 10:00:01", To: "2026-03-14T11:00:02+01:00"}, tasks(0, 250)},
		"match":   {trace.Options{Match: regexp.MustCompile("/items")}, tasks(0, 250, 2750, 125)},
		"exclude": {trace.Options{Match: regexp.MustCompile("/items"), Exclude: regexp.MustCompile("/7")}, tasks(0, 250)},
	} {
		got, err := trace.Load(t.Context(), c.opts, "testdata/formats/envoy.log")
		require.NoError(t, err)
		assert.Equal(t, c.want, got.Tasks, name)
	}
}

func TestSenselessOptionsAreRefused(t *testing.T) {
	for want, opts := range map[string]trace.Options{
		"--marks":             {Marks: "middle"},
		"--scale is NaN":      {Scale: math.NaN()},
		"--from is":           {From: "noon"},
		"--to 1s leaves":      {From: "2s", To: "1s"},
		"must be too":         {From: "2026-03-14"},
		"no tasks are left":   {From: "1h"},
		"--scale: the trace":  {Scale: 1e9},
		`no column "took"`:    {DurationColumn: "took"},
		"left out by --match": {Match: regexp.MustCompile("nothing")},
	} {
		_, err := read("arrival,duration\n0,1\n", opts)
		assert.ErrorContains(t, err, want)
	}
}

func TestLoadReportsProgressAndStopsWhenCancelled(t *testing.T) {
	text := "arrival,duration\n" + strings.Repeat("0,1\n", 1<<19)
	ctx, cancel := context.WithCancel(t.Context())
	var done, total int64
	_, err := trace.Load(progress.With(ctx, func(d, n int64) { done, total = d, n; cancel() }), trace.Options{}, writeFiles(t, text)...)
	require.ErrorIs(t, err, context.Canceled)
	assert.EqualValues(t, len(text), total)
	assert.True(t, 0 < done && done < total)
}

func TestATraceThatMemoryCannotHoldIsRefused(t *testing.T) {
	const span = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"startTimeUnixNano":0,"endTimeUnixNano":1}]}]}]}` + "\n"
	for text, opts := range map[string]trace.Options{
		"arrival,duration\n" + strings.Repeat("0,1\n", 3000):                  {},
		"arrival,duration\n0,1\n":                                             {Scale: 3000},
		"time_s,count\n0,3000\n60,1":                                          oneSecond,
		"[" + strings.Repeat(`{"arrival":0,"duration":1},`, 500) + span + "]": {SkipBadRows: true},
		strings.Repeat(span, 200):                                             {},
	} {
		path := writeFiles(t, text)[0]
		_, err := trace.Load(source.WithMemory(t.Context(), 100_000), opts, path)
		require.ErrorContains(t, err, "limit", text[:20])
		_, err = trace.Load(source.WithMemory(t.Context(), 1_000_000), opts, path)
		require.NoError(t, err, text[:20])
	}
}
