package trace_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/sim/trace"
)

func TestOnlyWholeTasksCount(t *testing.T) {
	const jmeter = "timeStamp,elapsed,label,responseMessage,threadName\n"
	const transaction = `,"Number of samples in transaction : 2, number of failing samples : 0",`
	for name, text := range map[string]string{
		"Slurm's steps and waiting jobs": `JobID|Submit|Start|Elapsed
			7_1|2026-03-14T09:00:00|2026-03-14T09:05:00|00:00:02
			7_1.batch|2026-03-14T09:05:00|2026-03-14T09:05:00|00:00:02
			8|2026-03-14T09:00:03|2026-03-14T09:05:00|0-00:00:01
			9|2026-03-14T09:00:04|Unknown|00:00:00`,
		"JMeter's sub-results": jmeter + "1773482400000,2000,Step,OK,a\n1773482400000,900,Step-0,OK,a\n1773482400100,700,Step-0-0,OK,a\n" +
			"1773482400900,500,https://cdn.example/a.css,OK,a\n1773482403000,1000,Step-1,OK,a",
		"JMeter's transactions": jmeter + "1773482400000,4000,Buy" + transaction + "a\n1773482400000,2000,Cart,OK,a\n1773482403000,1000,Pay,OK,a",
		"transactions alone":    jmeter + "1773482400000,2000,Buy" + transaction + "a\n1773482403000,1000,Buy" + transaction + "a",
		"TCP in Envoy's JSON": `{"start_time":"2026-03-14T09:00:00Z","protocol":"HTTP/2","response_flags":"-","duration":2000}
			{"start_time":"2026-03-14T08:00:00Z","protocol":null,"response_flags":"-","duration":3600000}
			{"start_time":"2026-03-14T09:00:03Z","protocol":"HTTP/2","response_flags":"UT","duration":1000}`,
		"a job that outlives its span": `{"resourceMetrics":[]}` + "\n" + `{"trace":{"resourceSpans":[{"scopeSpans":[{"spans":[
			{"spanId":"1","startTimeUnixNano":0,"endTimeUnixNano":2000000000},
			{"spanId":"2","parentSpanId":"1","startTimeUnixNano":1900000000,"endTimeUnixNano":2050000000},
			{"spanId":"3","parentSpanId":"2","startTimeUnixNano":3000000000,"endTimeUnixNano":4000000000}]}]}]}}`,
		"created, then started": `{"total_count":2,"jobs":[
			{"created_at":"2026-03-14T09:00:00Z","started_at":"2026-03-14T09:00:05Z","completed_at":"2026-03-14T09:00:07Z"},
			{"created_at":"2026-03-14T09:00:03Z","started_at":"2026-03-14T09:00:07Z","completed_at":"2026-03-14T09:00:08Z"}]}`,
		"started, then written":                "created_at,started_at,took\n2026-03-14 09:00:09,2026-03-14 09:00:00,2s\n2026-03-14 09:00:10,2026-03-14 09:00:03,1s",
		"a wait, not a time":                   "queue_time,start,end\n1s,0s,2s\n0s,3s,4s",
		"queued, then started":                 "queueTime,startTime,finishTime\n1773482400,1773482409,1773482411\n1773482403,1773482411,1773482412",
		"a table of spans":                     "TraceId,SpanId,ParentSpanId,start,took\na,1,,0s,2s\na,2,1,1s,1s\nb,3,0000,3s,1s",
		"a job's attempt":                      "enqueued_at,attempted_at,completed_at\n0s,9s,11s\n3s,11s,12s",
		"a duration with the wait in it":       "submitted,started,finished,duration\n0s,9s,11s,11s\n3s,11s,12s,9s",
		"an exact duration beside rough times": "submitted,started,finished,duration\n0s,9s,10s,2s\n3s,11s,13s,1s",
		"a labelled row of sums":               "start,name,took\n0s,a,2s\n3s,b,1s\n0s,Grand Total,3s",
		"the start of a session": "2026-03-14 08:00:00 UTC 2026-03-14 09:00:02.000 UTC LOG:  duration: 2000.0 ms  statement: a\n" +
			"2026-03-14 08:00:00 UTC 2026-03-14 09:00:04.000 UTC LOG:  duration: 1000.0 ms  statement: b",
		"lines in Docker's file": `{"log":"start=0s took=2s\n","stream":"stdout"}` + "\n" + `{"log":"start=3s took=1s\n","stream":"stdout"}`,
		"the start of a page":    "time=1773482402 start=50 took=2s\ntime=1773482404 start=0 took=1s",
		"a query like a header": "2026-03-14 09:00:02.000 UTC LOG:  duration: 2000.0 ms  statement: SELECT id, created_at, n FROM a\n" +
			"2026-03-14 09:00:04.000 UTC LOG:  duration: 1000.0 ms  statement: SELECT id, n FROM b",
		"unnamed parse and bind steps": postgresLog("00.1 duration: 100.0 ms", "00.2 duration: 100.0 ms", "00.2 execute <unnamed>: a", "02.0 duration: 1800.0 ms",
			"03.0 statement: b", "04.0 duration: 1000.0 ms"),
		"a plan, and CR line ends": strings.ReplaceAll(postgresLog("02.0 duration: 1999.0 ms  plan:", "02.0 duration: 2000.0 ms  statement: a", "04.0 duration: 1000.0 ms  statement: b"), "\n", "\r"),
		"plans alone":              postgresLog("02.0 duration: 2000.0 ms  plan:\n\tResult  (cost=0.00..0.01 rows=1)", "04.0 duration: 1000.0 ms  plan:"),
		"a slow log in a statement": "# Time: 2026-03-14T09:00:02.0Z\n# Query_time: 2.0  Lock_time: 0\nSELECT '\n# Query_time: 99.0  Lock_time: 0\n';\n" +
			"# Time: 2026-03-14T09:00:04.0Z\n# Query_time: 1.0  Lock_time: 0",
		"two kinds of task": "end=2s msg=sent took=2s\nend=4s msg=failed took=1s",
		"bytes received":    "timestamp,received,completed,took\n1773482400,9000,1,2s\n1773482403,100,1,1s",
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(text, trace.Options{})
			require.NoError(t, err)
			assert.Equal(t, tasks(0, 2000, 3000, 1000), got.Tasks)
		})
	}
}

// postgresLog writes a session's lines, each given as its second and its message.
func postgresLog(lines ...string) (text string) {
	for _, line := range lines {
		text += "2026-03-14 09:00:" + strings.Replace(line, " ", " UTC [7] LOG:  ", 1) + "\n"
	}
	return text
}

func TestTimeOutsAreTasks(t *testing.T) {
	const alb = `h2 2026-03-14T10:01:00.000000Z app/shop 192.0.2.7:4100 192.0.2.4:80 %s - 90 0 "GET / HTTP/2.0" "Probe" - - tg "r" "d" "c" 1 2026-03-14T10:00:30.000000Z "forward"`
	for text, want := range map[string][]trace.Task{
		fmt.Sprintf(alb, "-1 -1 -1 504"):    tasks(0, 30_000),
		fmt.Sprintf(alb, "0.001 -1 -1 460"): tasks(0, 30_000),
		`2026-03-14T10:00:00.000000Z shop 192.0.2.7:4100 - -1 -1 -1 504 0 0 0 "GET / HTTP/1.1"`: tasks(0, 60_000),
		"2026-03-14 10:00:02.000 CET [7] LOG:  duration: 2000.000 ms  statement: SELECT 1\n" +
			"2026-03-14 10:00:09.000 CET [7] ERROR:  canceling statement due to statement timeout": tasks(0, 2000, 7000, 2000),
	} {
		got, err := read(text, trace.Options{})
		require.NoError(t, err, text)
		assert.Equal(t, want, got.Tasks, text)
	}
}

// perMinute writes a table with a row a minute for each of the values.
func perMinute(header string, values ...any) string {
	for i, value := range values {
		for cells := range strings.SplitSeq(fmt.Sprint(value), " ") {
			header += fmt.Sprintf("\n%d,%s", 1773482400+60*i, cells)
		}
	}
	return header
}

func prometheus(series ...string) string {
	for i, s := range series {
		labels, values, _ := strings.Cut(s, " ")
		var points []string
		for j, value := range strings.Fields(values) {
			points = append(points, fmt.Sprintf(`[%d,%q]`, 1773482400+60*j, value))
		}
		series[i] = `{"metric":{` + labels + `},"values":[` + strings.Join(points, ",") + `]}`
	}
	return `{"data":{"result":[` + strings.Join(series, ",") + `]}}`
}

func TestEachTaskInASeriesCountsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want int
	}{
		"a total beside its parts":    {perMinute("time,name,count", "a,6 b,4 Aggregated,10", "a,1 b,2 Aggregated,3"), 13},
		"a total by another name":     {perMinute("time,name,count", "a,6 b,4 Summe,10", "a,1 b,2 Summe,3", "a,5 b,0 Summe,5", "a,1 b,1 Summe,2", "a,4 b,4 Summe,8"), 28},
		"parts that happen to add up": {perMinute("time,name,count", "a,1 b,2 c,3", "a,1 b,2 c,3", "a,1 b,2 c,3", "a,1 b,2 c,3", "a,1 b,2 c,3"), 30},
		"one that is reset early":     {perMinute("time,total_requests", 100, 110, 120, 130, 140, 90, 100), 140},
		"replicas with equal shares":  {perMinute("time,name,count", "a,6 b,6 c,0", "a,1 b,1 c,0", "a,5 b,5 c,0", "a,1 b,1 c,0", "a,4 b,4 c,0"), 34},
		"a sum that loses a part":     {perMinute("time,total_requests", 9000, 9010, 9020, 9030, 9040, 6000, 6010), 50},
		"a failed scrape":             {perMinute("time,total_requests", 9000, 9010, 0, 9030, 9040), 40},
		"a total alone":               {perMinute("time,name,count", "Aggregated,10", "Aggregated,3"), 13},
		"a part called all":           {perMinute("time,queue,count", "a,6 all,1", "a,5 all,1"), 13},
		"buckets":                     {prometheus(`"le":"0.1" 1 1`, `"le":"+Inf" 2 2`), 240},
		"buckets in a table":          {perMinute("time,le,count", "0.1,6 +Inf,10", "0.1,1 +Inf,3"), 13},
		"a running total":             {perMinute("time,requests_total", 9000, 9050, 9050, 9120), 120},
		"one that begins at zero":     {perMinute("time,total_requests", 10, 20, 30), 30},
		"one that is reset":           {perMinute("time,total_requests", 900, 950, 1000, 20, 70), 170},
		"one with a missing row":      {perMinute("time,total_requests", 900, 950, "", 1100), 200},
		"one for each status":         {perMinute("time,status,total_requests", "200,900 500,70", "200,950 500,70", "200,1000 500,71", "200,1100 500,75"), 205},
		"one with a plain name":       {perMinute("time,count", 5000, 5010, 5030, 5035, 5050, 5060), 60},
		"one in a log":                {"level=INFO time=1773482400 requests_total=900\nlevel=INFO time=1773482460 requests_total=950", 50},
		"counters":                    {prometheus(`"__name__":"http.requests_count","pod":"a" 60 120 5`, `"__name__":"http.requests_count","pod":"b" 7 7 7`), 65},
		"a sum of counters":           {prometheus(" 5000 5010 5030 5035 5050 5060"), 60},
		"counts that happen to rise":  {perMinute("time,count", 10, 20, 30), 60},
		"counts called a total":       {perMinute("time,total_requests", 100, 120, 110, 130), 460},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(c.text, oneSecond)
			require.NoError(t, err)
			assert.Len(t, got.Tasks, c.want)
		})
	}
}

func TestASteadyRiseIsRefusedUntilItIsExplained(t *testing.T) {
	for _, first := range []int{0, 1000, 20_000} {
		text := perMinute("time,count", first, first+10, first+20, first+30, first+40, first+50)
		opts := oneSecond
		_, err := read(text, opts)
		require.ErrorContains(t, err, "--cumulative")
		for answer, want := range map[string]int{"yes": 50, "no": 6*first + 150} {
			opts.Cumulative = answer
			got, err := read(text, opts)
			require.NoError(t, err)
			assert.Len(t, got.Tasks, want)
		}
	}
}

func TestLoneWholeNumberIsADurationOnlyIfItActsLikeOne(t *testing.T) {
	for name, c := range map[string]struct {
		line func(i int) (second, number int)
		unit string // none if it is refused
	}{
		"microseconds": {func(i int) (int, int) { return i / 10, 1000 + i%7*9000 }, "us"},
		"milliseconds": {func(i int) (int, int) { return 30 + i/10 - i%7*3, 1000 + i%7*3000 }, ""},
		"a size":       {line: func(i int) (int, int) { return i / 10, 900 + i%7*200 }},
		"a counter":    {line: func(i int) (int, int) { return i / 10, 100_000 + i - i%7 }},
	} {
		var log strings.Builder
		for i := range 200 {
			second, number := c.line(i)
			log.WriteString(accessLine(second, fmt.Sprint(number)))
		}
		got, err := read(log.String(), trace.Options{})
		if c.unit == "" {
			require.ErrorContains(t, err, "--duration-unit", name)
			got, err = read(log.String(), oneSecond)
			require.NoError(t, err, name)
			assert.Len(t, got.Tasks, 200, name)
			continue
		}
		require.NoError(t, err, name)
		assert.Equal(t, c.unit, got.Source.Columns[1].Unit, name)
	}
}

func TestTimeSinceTheStartIsNotTakenForADuration(t *testing.T) {
	text := "start_s,elapsed_s,latency_s\n"
	for i := range 100 {
		text += fmt.Sprintf("%d,%[1]d,1\n", i)
	}
	_, err := read(text, trace.Options{})
	require.ErrorContains(t, err, `"latency_s" may each be the duration`)
}

func TestPrometheusWarningIsShown(t *testing.T) {
	got, err := read(`{"warnings":["store\u001b is down"],`+prometheus(" 1 1")[1:], oneSecond)
	require.NoError(t, err)
	assert.Contains(t, got.Notes[0], `"store\x1b is down"`)
}

func TestPatternReadsAnyLog(t *testing.T) {
	for pattern, text := range map[string]string{
		`^(?P<time>\S+ \S+) .* in (?P<duration>\S+)`:                       "2026-03-14 10:00:02,000 done in 2s\nready\n2026-03-14 10:00:04,000 done in 1000ms",
		`^(?P<time>.{15}) .* (?P<duration_ms>\d+)$`:                        "Mar  7 10:00:02 web app[7]: 2000\nMar  7 10:00:04 web app[7]: 1000",
		`(?P<start>\d+)\.\.(?P<end>\d+)`:                                   "job 1773482400..1773482402\njob 1773482403..1773482404",
		`^at (?P<start>\S+)|^  took (?P<duration>.+)`:                      "at 0s\n  took 2 s\nat 3s\n  took 1 s",
		`(?P<duration>\S+) to (?P<end>\S+)|(?P<end>\S+) (?P<duration>\S+)`: "2s to 2s\n4s 1s",
	} {
		got, err := read(text, trace.Options{Pattern: regexp.MustCompile(pattern)})
		require.NoError(t, err, pattern)
		assert.Equal(t, tasks(0, 2000, 3000, 1000), got.Tasks, pattern)
	}
}

func TestOrderOfLinesShowsWhatTheirStampsMark(t *testing.T) {
	for text, want := range map[string][]trace.Task{
		"time=6s took=1s\ntime=9s took=9s": tasks(0, 9000, 5000, 1000),
		"time=5s took=1s\ntime=0s took=9s": tasks(0, 9000, 5000, 1000),
		"# Time: 260314  9:00:06\n# Query_time: 9.0  Lock_time: 0\n# Time: 260314  9:00:08\n# Query_time: 1.0  Lock_time: 0": tasks(0, 9000, 10_000, 1000),
	} {
		got, err := read(text, trace.Options{})
		require.NoError(t, err, text)
		assert.Equal(t, want, got.Tasks, text)
		assert.Contains(t, got.Notes[0], "--marks")
	}
}

func TestAdviceNamesOnlyFlagsThatCanHelp(t *testing.T) {
	const line = "2026-03-14 10:00:02,000 INFO worker: job 7 finished after 12 ms"
	flags := regexp.MustCompile(`--[a-z-]+`)
	for text, want := range map[string]string{
		line + "\n" + line: "--pattern",
		strings.Repeat(line+"\n", 20) + `{"time":1773482400,"duration":"1s"}`: "--pattern",
		line + " queue=mail":                   "--pattern --service",
		line + " queue=mail cost=4":            "--duration-column --end-column --pattern --service",
		"wann,dauer\n0,1\n2,3":                 "--time-column",
		"start,took\n09:00:00,1s":              "",
		"start_s,took\n0,1:30\n1,1:30\n2,1:30": "",
		"start_s,path\n0,/\n0.3,/":             "--service",
	} {
		_, err := read(text, trace.Options{})
		require.Error(t, err)
		assert.Equal(t, want, strings.Join(flags.FindAllString(err.Error(), -1), " "), text)
		assert.Equal(t, strings.Contains(want, "--pattern"), strings.Contains(err.Error(), line), text)
	}
	_, err := read(line, trace.Options{Pattern: regexp.MustCompile(`(?P<time>\S+) took`)})
	require.ErrorContains(t, err, line)
	_, err = read(line, trace.Options{Pattern: regexp.MustCompile(`(\S+) after`)})
	require.ErrorContains(t, err, "no named group")
}

func TestTheAdvisedPatternReadsTheLog(t *testing.T) {
	for _, text := range []string{
		"ready\n2026-03-14 10:01:30,000 INFO job 7 finished after 1m 30.0s\n2026-03-14 10:01:31,000 INFO job 8 finished after 1000 ms",
		"Mar  9 10:01:30 web app[7]: done (90 sec)\nMar  9 10:01:31 web app[7]: done (1 sec)",
		"2026-03-14 10:01:30 waited 3ms, ran for 90s (query done in 2ms)\n2026-03-14 10:01:31 waited 3ms, ran for 1,000 ms\n2026-03-14 10:01:32 query done in 9s",
		"I [14/Mar/2026:10:01:30 +0100] render: 90s\nI [14/Mar/2026:10:01:31 +0100] render: 1s",
	} {
		_, err := read(text, trace.Options{})
		require.Error(t, err)
		_, pattern, _ := strings.Cut(strings.TrimSuffix(err.Error(), "'"), "--pattern '")
		got, err := read(text, trace.Options{Pattern: regexp.MustCompile(pattern)})
		require.NoError(t, err, pattern)
		assert.Equal(t, tasks(0, 90_000, 90_000, 1000), got.Tasks, pattern)
	}
}

func TestMatchChoosesAmongProgramsThatShareALog(t *testing.T) {
	text := strings.Repeat("web-1 | "+accessLine(1, "0.100"), 5) + `api-1 | [GIN] 2026/03/14 - 10:00:04 | 200 | 2s | 192.0.2.7 | GET "/"`
	got, err := read(text, trace.Options{Match: regexp.MustCompile("^api")})
	require.NoError(t, err)
	assert.Equal(t, []trace.Task{{Duration: 2 * time.Second}}, got.Tasks)
}

func TestLinesThatMayBePartsAreRefusedUntilTheyAreExplained(t *testing.T) {
	const nested = "end=1s msg=\"query 7\" took=1s\nend=2s msg=request took=2s\nend=3s msg=idle"
	for _, text := range []string{nested, postgresLog("01.0 duration: 1000.0 ms", "02.0 duration: 2000.0 ms")} {
		_, err := read(text, trace.Options{})
		require.ErrorContains(t, err, "--per-request")
		got, err := read(text, trace.Options{PerRequest: true})
		require.NoError(t, err)
		assert.Equal(t, tasks(0, 1000, 0, 2000), got.Tasks)
	}
	for _, opts := range []trace.Options{{Match: regexp.MustCompile("request")}, {Exclude: regexp.MustCompile("query")}} {
		got, err := read(nested, opts)
		require.NoError(t, err)
		assert.Equal(t, tasks(0, 2000), got.Tasks)
	}
	got, err := read(`end=1s msg="GET /a" took=1s`+"\n"+`end=2s msg="POST /b" took=2s`, trace.Options{})
	require.NoError(t, err)
	assert.Len(t, got.Tasks, 2, "routes are of one kind")
}

func TestAShortRunningTotalIsRefused(t *testing.T) {
	for _, values := range [][]any{{0, 110, 230, 330}, {50_000, 50_100}} {
		_, err := read(perMinute("time,requests", values...), oneSecond)
		assert.ErrorContains(t, err, "--cumulative", values)
	}
}

func TestPrometheusValuesInWholeTasksAreRefused(t *testing.T) {
	counts := []float64{90, 97, 91, 95, 92, 104, 93, 99, 94, 110, 96, 101}
	answer := func(factor float64) string {
		var values string
		for _, n := range counts {
			values += fmt.Sprint(" ", n*factor)
		}
		return prometheus(values)
	}
	for _, factor := range []float64{1, 60.0 / 45} { // increase() stretches what it saw to the whole range
		_, err := read(answer(factor), oneSecond)
		require.ErrorContains(t, err, "--count-column value")
	}
	counted, err := read(answer(1), trace.Options{Service: oneSecond.Service, CountColumns: []string{"value"}})
	require.NoError(t, err)
	rates, err := read(answer(1.0/60), oneSecond)
	require.NoError(t, err)
	assert.Len(t, counted.Tasks, 1162)
	assert.Len(t, rates.Tasks, 1162)
}

func TestCaddyUnitIsAskedForUnlessItShows(t *testing.T) {
	for duration, want := range map[string]time.Duration{"0.25": 250 * ms, "30.000000001": 30*time.Second + 1, "250.0123": 0, "250": 0} {
		for _, line := range []string{
			`{"ts":1773482402.5,"request":{"uri":"/"},"duration":%s}`,
			"2026/03/14 10:00:01.850\tINFO\thttp.log.access\thandled request\t{\"duration\": %s, \"status\": 200}",
		} {
			got, err := read(fmt.Sprintf(line, duration), trace.Options{})
			if want == 0 {
				require.ErrorContains(t, err, "--duration-unit", duration)
				continue
			}
			require.NoError(t, err)
			assert.Equal(t, want, got.Tasks[0].Duration)
		}
	}
}

func TestPatternMustTakeTheWholeDuration(t *testing.T) {
	for group, logged := range map[string]string{
		`in (?P<duration>\S+)`: "1m 30.0s", `(?P<duration>\S+)$`: "1m 30.0s", `in (?P<duration_s>\d+)`: "12.5",
		`.*(?P<duration_ms>\d+)ms`: "250ms", `(?P<duration>\d+ ms)`: "1,250 ms", `in (?P<duration_min>\d+)`: "1:30:00",
	} {
		_, err := read("5s job 7 done in "+logged, trace.Options{Pattern: regexp.MustCompile(`^(?P<start>\S+) .*?` + group)})
		require.ErrorContains(t, err, fmt.Sprintf("of the duration %q", logged))
	}
	got, err := read("0s 200 in 2 s\n3s 200 in 1000 ms", trace.Options{Pattern: regexp.MustCompile(`^(?P<start>\S+) .* in (?P<duration_ms>\d+)`)})
	require.NoError(t, err)
	assert.Equal(t, tasks(0, 2000, 3000, 1000), got.Tasks, "a unit on the line comes first")
}

func TestTwoNamesForTheDuration(t *testing.T) {
	const log = "end=2s duration=2s\nend=4s err=timeout elapsed_ms=1000"
	_, err := read(log, trace.Options{})
	require.ErrorContains(t, err, "--duration-column 'duration|elapsed_ms'")
	for text, column := range map[string]string{
		log: "duration|elapsed_ms",
		"start_s,duration_s,elapsed_ms\n0,2,2000\n3,1,1001": "",
		"start_s,service_time,latency\n0,2s,5s\n3,1s,7s":    "",
	} {
		got, err := read(text, trace.Options{DurationColumn: column})
		require.NoError(t, err, text)
		assert.Equal(t, tasks(0, 2000, 3000, 1000), got.Tasks, text)
	}
}

func TestPostgresCSVReadsHoweverItWasSaved(t *testing.T) {
	const path = "testdata/formats/postgres.csv"
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	records, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	require.NoError(t, err)
	header := strings.Fields("log_time user_name database_name process_id connection_from session_id session_line_num command_tag " +
		"session_start_time virtual_transaction_id transaction_id error_severity sql_state_code message")
	for _, between := range []string{",", ";", "\t", `","`, `";"`} {
		for _, saved := range [][][]string{records, slices.Insert(slices.Clone(records), 0, header)} {
			var lines []string
			for _, record := range saved {
				line := strings.Join(record[:len(header)], between)
				if between[0] == '"' {
					line = `"` + line + `"`
				}
				lines = append(lines, strings.Replace(line, "00000", "0", 1)) // a spreadsheet takes the code for a number
			}
			got, err := read(strings.Join(lines, "\r\n"), trace.Options{})
			require.NoError(t, err, between)
			assert.Equal(t, load(t, path).Tasks, got.Tasks, between)
		}
	}
}

func TestALineThatAPatternMissesIsPointedOutIfItHoldsADuration(t *testing.T) {
	got, err := read("0s done in 1s\n1s timed out after 30s", trace.Options{Pattern: regexp.MustCompile(`(?P<start>\S+) done in (?P<duration>.+)`)})
	require.NoError(t, err)
	assert.Contains(t, got.Source.Skips[0].Reason, "may be a task")
}

func TestTimersAfterTheCombinedFormat(t *testing.T) {
	for _, extra := range []string{"250.000 ms", "250 ms", "response_time_ms=250.000", "0.250 lat=48.856", "urt=0.100 took=0.250", "9.000 rt=0.250", "items=9000 took=0.250"} {
		got, err := read(accessLine(1, extra), trace.Options{})
		require.NoError(t, err, extra)
		assert.Equal(t, tasks(0, 250), got.Tasks, extra)
	}
}
