package trace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim/trace"
)

// drawTasks draws a trace of distinct arrivals, all of whose times are whole units.
func drawTasks(t *rapid.T, unit time.Duration) []trace.Task {
	list := make([]trace.Task, rapid.IntRange(1, 20).Draw(t, "tasks"))
	times := rapid.Int64Range(1, int64(30*24*time.Hour/unit))
	for i := range list {
		if i > 0 {
			list[i].Arrival = list[i-1].Arrival + time.Duration(times.Draw(t, "gap"))*unit
		}
		list[i].Duration = time.Duration(times.Draw(t, "duration")-1) * unit
	}
	return list
}

func TestNativeFormRoundTripsToTheNanosecond(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := &trace.Trace{Tasks: drawTasks(t, 1)}
		if rapid.Bool().Draw(t, "recording") {
			for _, task := range want.Tasks {
				want.Source.Recorded = append(want.Source.Recorded, row.Task{
					Arrival: task.Arrival, Duration: task.Duration,
					Wait:        time.Duration(rapid.Int64Range(0, 1e15).Draw(t, "wait")),
					Concurrency: rapid.Int32Min(1).Draw(t, "concurrency"),
					Outcome:     rapid.SampledFrom([]row.Outcome{row.OK, row.Error, row.Overload}).Draw(t, "outcome"),
				})
			}
		}
		var text strings.Builder
		require.NoError(t, want.Write(&text))
		got, err := read(text.String(), trace.Options{})
		require.NoError(t, err)
		require.Equal(t, want.Tasks, got.Tasks)
		require.Equal(t, want.Source.Recorded, got.Source.Recorded)
	})
}

func TestAnySpellingOfATableRoundTrips(t *testing.T) {
	origin := time.Date(2026, 3, 14, 10, 0, 0, 1e6, time.FixedZone("", -5*3600))
	times := []func(time.Time) string{
		func(at time.Time) string { return at.Format(time.RFC3339Nano) },
		func(at time.Time) string { return at.UTC().Format("Jan 2, 2006 3:04:05.000 PM") },
		func(at time.Time) string { return at.Format("02.01.2006 15:04:05,000 -0700") },
		func(at time.Time) string { return fmt.Sprint(at.UnixMilli()) },
		func(at time.Time) string { return fmt.Sprint(at.UnixNano()) },
	}
	rapid.Check(t, func(t *rapid.T) {
		want := drawTasks(t, ms)
		spell := rapid.SampledFrom(times).Draw(t, "spelling")
		delimiter := rapid.SampledFrom([]string{",", ";", "\t", "|"}).Draw(t, "delimiter")
		lineEnd := rapid.SampledFrom([]string{"\n", "\r\n", "\r", "\n\n"}).Draw(t, "line end")
		marks := rapid.SampledFrom([]string{"start", "End Time"}).Draw(t, "marks")
		text := marks + delimiter + "note" + delimiter + "duration_ms"
		for _, task := range rapid.Permutation(want).Draw(t, "order") {
			at := origin.Add(task.Arrival)
			if marks != "start" {
				at = at.Add(task.Duration)
			}
			note := strings.ReplaceAll(rapid.String().Draw(t, "note"), `"`, `""`)
			text += fmt.Sprintf(`%s"%s"%s"%s"%[3]s%[5]d`, lineEnd, spell(at), delimiter, note, task.Duration/ms)
		}
		got, err := read(text, trace.Options{})
		require.NoError(t, err)
		require.Equal(t, want, got.Tasks)
		require.True(t, origin.Equal(got.Start))
	})
}

// FuzzLoad covers every syntax through the one reader: whatever is accepted must be a valid trace.
func FuzzLoad(f *testing.F) {
	paths, err := filepath.Glob("testdata/formats/*")
	require.NoError(f, err)
	for _, path := range append(paths, "../../record/testdata/v1.csv") {
		data, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(string(data), false)
	}
	f.Add("Time,api\n1/31/2026 10:00,1.2K req/s\n1/31/2026 10:01,\n", true)
	f.Add(`{"data":{"result":[{"metric":{},"values":[[60,"1.5"],[120,"NaN"]]}]}}`, true)
	f.Fuzz(func(t *testing.T, text string, lenient bool) {
		opts := trace.Options{}
		if lenient { // the scale keeps most counts small enough to draw quickly
			opts = trace.Options{Service: oneSecond.Service, SkipBadRows: true, DateOrder: "dmy", To: "1m", Scale: 0.01}
		}
		got, err := read(text, opts)
		if err != nil {
			return
		}
		require.Zero(t, got.Tasks[0].Arrival)
		require.True(t, got.Source.Recorded == nil || got.Source.Scale != 0 || len(got.Source.Recorded) == len(got.Tasks))
		require.True(t, slices.IsSortedFunc(got.Tasks, func(a, b trace.Task) int { return int(a.Arrival - b.Arrival) }))
		require.LessOrEqual(t, got.Tasks[len(got.Tasks)-1].Arrival, source.MaxSpan)
		require.False(t, slices.ContainsFunc(got.Tasks, func(task trace.Task) bool { return task.Duration < 0 || task.Duration > 365*24*time.Hour }))
	})
}

func FuzzParseService(f *testing.F) {
	f.Add("lognormal:200ms:0.5")
	f.Add("pareto:1s")
	f.Fuzz(func(t *testing.T, text string) {
		if service, err := trace.ParseService(text); err == nil {
			list, err := trace.Generate(workload.Steady(10, time.Second), service, 1)
			require.NoError(t, err)
			require.GreaterOrEqual(t, list[0].Duration, time.Duration(0))
		}
	})
}

func TestScalingUpKeepsEveryTaskAndTheSpan(t *testing.T) {
	gaps := rapid.SampledFrom([]time.Duration{0, 1, ms, time.Second, 24 * time.Hour})
	rapid.Check(t, func(t *rapid.T) {
		original := []trace.Task{{}}
		for i, gap := range rapid.SliceOfN(gaps, 0, 200).Draw(t, "gaps") {
			original = append(original, trace.Task{Arrival: original[i].Arrival + gap, Duration: time.Duration(i)})
		}
		scaled, err := trace.Scale(original, 3, 1)
		require.NoError(t, err)
		require.Len(t, scaled, 3*len(original))
		require.Subset(t, scaled, original)
		require.Zero(t, scaled[0].Arrival)
		require.Equal(t, original[len(original)-1].Arrival, scaled[len(scaled)-1].Arrival)
	})
}
