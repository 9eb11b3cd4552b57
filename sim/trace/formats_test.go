package trace_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/concurrency"
	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/sim/trace"
)

// Every fixture holds the same three requests, and its name begins with its format.
// The first request is the longest, so taking an end for a start changes their order.
func TestEveryFormatGivesTheSameRequests(t *testing.T) {
	exact := tasks(0, 2500, 1500, 250, 4250, 125)
	inWholeSeconds := map[string][]trace.Task{
		"apache.log":         tasks(0, 2500, 1000, 250, 4000, 125),
		"traefik.log":        tasks(0, 2500, 1000, 250, 4000, 125),
		"nginx.log":          tasks(0, 2500, 1250, 250, 4375, 125),
		"ingress-nginx.log":  tasks(0, 2500, 1250, 250, 4375, 125),
		"gin.log":            tasks(0, 2500, 1250, 250, 4375, 125),
		"w3c.iis.log":        tasks(0, 2500, 1250, 250, 4375, 125),
		"w3c.cloudfront.log": tasks(0, 2500, 1250, 250, 4375, 125),
		"mariadb.log":        tasks(0, 2500, 1000, 250, 4000, 125),
		"k6.csv":             tasks(0, 2500, 1250, 250, 4375, 125),
	}
	skipped := map[string]int{
		"nginx.log": 2, "ingress-nginx.log": 1, "envoy.log": 1, "istio.log": 1, "haproxy.log": 2, "alb.log": 1,
		"caddy.jsonl": 3, "json-log.jsonl": 1, "k6.csv": 3, "k6.jsonl": 4, "otlp.jsonl": 2, "jaeger.json": 1,
		"postgres.log": 7, "postgres.csv": 4, "postgres.jsonl": 2, "mysql.log": 13, "mariadb.log": 10,
		"sidekiq.log": 2, "sidekiq.5.log": 1, "sidekiq.jsonl": 1, "celery.log": 2, "gin.log": 1, "w3c.iis.log": 3, "w3c.cloudfront.log": 2,
		"elb.log": 2, "caddy.console.log": 1, "heroku.log": 1, "logfmt.log": 1, "mongodb.jsonl": 1, "zipkin.json": 3,
	}
	paths, err := filepath.Glob("testdata/formats/*")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		name := filepath.Base(path)
		t.Run(name, func(t *testing.T) {
			got, err := trace.Load(t.Context(), trace.Options{}, path)
			require.NoError(t, err)
			format, _, _ := strings.Cut(name, ".")
			assert.Equal(t, format, got.Source.Format)
			assert.Equal(t, skipped[name], skippedRows(got))
			if want, ok := inWholeSeconds[name]; ok {
				assert.Equal(t, want, got.Tasks)
				return
			}
			assert.Equal(t, exact, got.Tasks)
			if !got.Start.IsZero() {
				assert.Equal(t, "2026-03-14T10:00:00.1Z", got.Start.Format(time.RFC3339Nano))
			}
		})
	}
}

func TestRecordingOfTheFirstReleaseStillOpens(t *testing.T) {
	got, err := trace.Load(t.Context(), trace.Options{}, "../../record/testdata/v1.csv")
	require.NoError(t, err)
	const succeeded = 12500 * time.Microsecond
	assert.Equal(t, []trace.Task{{0, 2 * time.Second}, {500 * ms, succeeded}, {time.Second + 1, 100 * ms}, {2 * time.Second, succeeded}}, got.Tasks)
	assert.Equal(t, []row.Task{
		{Duration: 2 * time.Second, Concurrency: 2, Outcome: row.Error},
		{Arrival: 500 * ms, Duration: succeeded, Wait: 3 * time.Microsecond, Concurrency: 1},
		{Arrival: time.Second + 1, Duration: 100 * ms, Wait: 1500 * ms, Concurrency: 8, Outcome: row.Overload},
		{Arrival: 2 * time.Second, Duration: succeeded, Wait: 250 * ms, Outcome: row.Rejected},
	}, got.Source.Recorded)
	assert.Contains(t, got.Notes[0], "rejected tasks")
}

func TestMatchChoosesSpansBeforeNestingDoes(t *testing.T) {
	for pattern, want := range map[string][]trace.Task{
		"service=db":          tasks(0, 50),
		"kind=client":         tasks(0, 100),
		"service=db|/report$": tasks(0, 2500), // the query is inside the report, by way of a span left out
	} {
		got, err := trace.Load(t.Context(), trace.Options{Match: regexp.MustCompile(pattern)}, "testdata/formats/otlp.jsonl")
		require.NoError(t, err)
		assert.Equal(t, want, got.Tasks, pattern)
	}
}

func accessLine(second int, extra string) string {
	return fmt.Sprintf(`192.0.2.7 - - [14/Mar/2026:10:00:%02d +0000] "GET / HTTP/1.1" 200 5 "-" "Probe" %s`+"\n", second, extra)
}

func TestWholeSecondsAreSpreadWithinTheirSecond(t *testing.T) {
	log := strings.Repeat(accessLine(1, "0.010"), 200) + strings.Repeat(accessLine(5, "0.010"), 200)
	got, err := read(log, trace.Options{})
	require.NoError(t, err)
	assert.Equal(t, 200, count(got.Tasks, 0, time.Second))
	assert.Equal(t, 200, count(got.Tasks, 3900*ms, 5*time.Second))
	assert.Less(t, concurrency.Peak(got.Tasks), 15)
	assert.Contains(t, got.Notes[0], "moved at random")
}

func TestSpreadingIgnoresTheOrderOfRows(t *testing.T) {
	var lines []string
	for i := range 300 {
		lines = append(lines, accessLine(i/100, fmt.Sprintf("0.%03d", i*7%1000)))
	}
	forward, err := read(strings.Join(lines, ""), trace.Options{})
	require.NoError(t, err)
	slices.Reverse(lines)
	backward, err := read(strings.Join(lines, ""), trace.Options{})
	require.NoError(t, err)
	assert.Equal(t, forward.Tasks, backward.Tasks)
}

func TestExactTimesAreNeverSpread(t *testing.T) {
	for _, text := range []string{
		"arrival,duration\n1773482400,1\n1773482400,1\n",
		"start_s,duration_s\n5,1\n5,1\n",
		"start,duration_s\n2026-03-14T10:00:00.000Z,1\n2026-03-14T10:00:00.000Z,1\n",
	} {
		got, err := read(text, trace.Options{})
		require.NoError(t, err)
		assert.Equal(t, tasks(0, 1000, 0, 1000), got.Tasks, text)
	}
}

func TestLogWithoutDurationsTakesAService(t *testing.T) {
	for _, extra := range []string{"", "4096", "310 4096"} {
		got, err := read(accessLine(1, extra)+accessLine(3, extra), oneSecond)
		require.NoError(t, err)
		assert.Equal(t, "combined", got.Source.Format)
		assert.Equal(t, tasks(0, 1000, 2000, 1000), got.Tasks)
		assert.Contains(t, got.Notes, "durations were drawn from constant:1s (seed 0)")
	}
}

func TestLogMayEndInHalfALine(t *testing.T) {
	whole := accessLine(3, "0.250")
	for cut := 1; cut < len(whole)-1; cut++ {
		got, err := read(accessLine(1, "0.125")+whole[:cut], trace.Options{})
		require.NoError(t, err)
		assert.Equal(t, tasks(0, 125), got.Tasks)
		assert.Equal(t, 1, skippedRows(got))
	}
}

func TestJSONLineCutByARestartGivesNoMixedTask(t *testing.T) {
	line := func(ts, duration string) string {
		return `{"ts":` + ts + `,"request":{"method":"GET"},"duration":` + duration + `,"size":5}`
	}
	cut, glued := line("1773482402.25", "2.25"), line("1773482409.5", "0.5")
	for n := 1; n < len(cut); n++ {
		got, err := read(line("1773482401.5", "1.5")+"\n"+cut[:n]+glued, trace.Options{})
		require.NoError(t, err)
		assert.Equal(t, tasks(0, 1500), got.Tasks, cut[:n])
	}
}

func TestHAProxyTimeoutIsWorkAndEarlyLoggingIsNoted(t *testing.T) {
	got, err := read("[14/Mar/2026:10:00:00.100] f b/s 0/5/1/-1/30005 504 0\n[14/Mar/2026:10:00:01.100] f b/s 0/0/1/9/+10 200 +0\n", trace.Options{})
	require.NoError(t, err)
	assert.Equal(t, tasks(0, 30000, 1000, 10), got.Tasks)
	assert.Contains(t, got.Notes[0], "logasap")
}
