package trace_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/sim/trace"
)

func TestUntidyTableReadsLikeACleanOne(t *testing.T) {
	for name, text := range map[string]string{
		"byte-order mark":       "\ufeffarrival,duration\n0,0.25\n1200.5,2\n",
		"UTF-16":                "\xff\xfe" + strings.Join(strings.Split("arrival\tduration\n0\t0.25\n1200.5\t2\n", ""), "\x00") + "\x00",
		"CRLF":                  "arrival,duration\r\n0,0.25\r\n1200.5,2\r\n",
		"CR and no last line":   "arrival,duration\r0,0.25\r1200.5,2",
		"decimal commas":        "arrival;duration\n0;0,25\n1.200,5;2\n",
		"quoted decimal commas": "arrival,duration\n0,\"0,25\"\n\"1200,5\",2\n",
		"thousands":             "arrival,duration\n0,0.25\n\"1,200.5\",2\n",
		"case and spaces":       " Arrival , DURATION \n 0 , 0.25\n \"1200.5\" , \"2\" \n",
		"empty rows":            "\narrival,duration\n\n0,0.25\n , \n1200.5,2\n,\n",
		"title":                 "sep=,\nLoad test,\nDate,3 May\n\narrival,duration\n0,0.25\n1200.5,2\n",
		"other columns":         "note,duration,arrival,\n\"a,\nb\",0.25,0,\n5\" nail,2,1200.5,\n",
		"text after a quote":    "note,arrival,duration\n\"a, b\" c,0,0.25\n\"\" ,\"1200.5\",2\n",
		"empty cells in TSV":    "note\tarrival\tid\tduration\n\t0\t\t0.25\n\t \"1200.5\"\t\t2\n",
		"title of two lines":    "\"Day\n3 May\"\narrival,duration\n0,0.25\n1200.5,2\n",
		"stray quotes":          "note,arrival,duration\n\"A\" 5\",0,0.25\n\"b\",1200.5,2\n",
		"two files in one":      "arrival,duration\n1200.5,2\narrival,duration\n0,0.25\n",
		"totals":                "job,arrival,duration\na,0,0.25\nb,1200.5,2\nTotal,1200.5,2.25\n",
		"code fence":            "```csv\narrival,duration\n0,0.25\n1200.5,2\n```\n",
		"psql":                  " start_s | duration_s\n---------+---\n 0 | 0.25\n 1200.5 | 2\n(2 rows)\n",
		"mysql":                 "+---+---+\n| arrival | duration |\n+---+---+\n| 0 | 0.25 |\n| 1200.5 | 2 |\n+---+---+\n",
		"tasks called total":    "arrival,op,duration\n0,total,0.25\n1200.5,total,2\n",
		"ISO durations":         "start_s,duration\n0,PT0.25S\n1200.5,PT2S\n",
		"a date for each time":  "Start Date,Start Time,End Date,End Time\n2026-03-14,23:59:59.9,2026-03-15,00:00:00.15\n2026-03-15,00:20:00.4,2026-03-15,00:20:02.4\n",
		"exponents":             "arrival,duration\n0e0,2.5E-1\n1.2005e3,+2\n",
		"units in values":       "start,duration\n0s,250 ms\n20m0.5s,0:00:02\n",
		"minutes and seconds":   "start,duration\n0s,00:00.25\n20m0.5s,00:02.0\n",
		"units in names":        "Start (s),responseTimeMs\n0,250\n1200.5,2000\n",
		"row of units":          "start,duration\ns,ms\n0,250\n1200.5,2000\n",
		"unit said twice":       "start_s,duration_ms\ns,ms\n0,250\n1200.5,2000\n",
		"qualified name":        "start_s,db_latency_ms,request_latency_ms\n0,1,250\n1200.5,1,2000\n",
		"comments":              "id,arrival,duration\n#seconds\n#1,0,0.25\n# later, at noon\n#2,1200.5,2\n",
		"stamp and end":         "timestamp_s,end_s\n0,0.25\n1200.5,1202.5\n",
		"unit of the end":       "start_ms,end_ms,duration\n0,250,250\n1200500,1202500,2000\n",
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(text, trace.Options{})
			require.NoError(t, err)
			assert.Equal(t, tasks(0, 250, 1200500, 2000), got.Tasks)
		})
	}
}

func TestCloseOffsetsWithDecimalsAreSeconds(t *testing.T) {
	for _, text := range []string{
		"timestamp,duration_ms\n0,250\n1.5,2000\n",
		"time,latency\n0,250ms\n1.5,2s\n",
		"start,end\n0,0.25\n1.5,3.5\n",
		"Start;End\n0;0,25\n1,5;3,5\n",
	} {
		got, err := read(text, trace.Options{})
		require.NoError(t, err, text)
		assert.Equal(t, tasks(0, 250, 1500, 2000), got.Tasks, text)
		assert.Contains(t, got.Notes[0], "--time-unit", text)
	}
}

func TestWhatCannotBeToldNamesTheFlagThatSettlesIt(t *testing.T) {
	paris, err := time.LoadLocation("Europe/Paris")
	require.NoError(t, err)
	for _, c := range []struct {
		text, flag string
		opts       trace.Options
	}{
		{"start_s,latency\n0,2\n86400,3", "--duration-unit", trace.Options{DurationUnit: time.Second}},
		{"start,latency_s\n0,2\n86400000,3", "--time-unit", trace.Options{TimeUnit: ms}},
		{"start,latency_s\n0.5,2\n86400000.5,3", "--time-unit", trace.Options{TimeUnit: ms}},
		{"start,latency_s\n46095.5,2\n46096.5,3", "--time-unit", trace.Options{TimeUnit: 24 * time.Hour}},
		{"start,latency_s\n2026-03-14T08:00:00Z,2\n2026-03-15 09:00:00,3", "--timezone", trace.Options{Timezone: time.FixedZone("", 3600)}},
		{"arrival,duration\n1773480000000,2000\n1773566400000,3000", "--duration-unit", trace.Options{DurationUnit: ms}},
		{"start,latency_s\n2026-03-28 09:00:00 CET,2\n2026-03-29 10:00:00 CEST,3", "--timezone", trace.Options{Timezone: paris}},
		{`{"ts":1773482402,"request":{"uri":"/"},"duration":2000}` + "\n" + `{"ts":1773568803,"request":{"uri":"/"},"duration":3000}`, "--duration-unit", trace.Options{DurationUnit: ms}},
		{`{"start_s":0,"db":{"ms":1,"duration":"1s"},"http":{"duration":"2s"}}` + "\n" + `{"start_s":86400,"http":{"duration":"3s"}}`, "--duration-column", trace.Options{DurationColumn: "http.duration"}},
		{"0s job took 2s\n24h job took 3s", "--pattern", trace.Options{Pattern: regexp.MustCompile(`(?P<start>\S+) job took (?P<duration>.+)`)}},
		{"start,latency_s\n01/02/2026 10:00,2\n02/02/2026 10:00,3", "--date-order", trace.Options{DateOrder: "dmy"}},
		{"start,latency_s\n26/01/31 10:00,2\n27/01/31 10:00,3", "--date-order", trace.Options{DateOrder: "dmy"}},
		{"arrival;duration\n0;2,000\n86400;3,000", "--decimal", trace.Options{Decimal: "comma"}},
		{"zeit_s,duration_s\n0,2\n86400,3", "--time-column", trace.Options{TimeColumn: "Zeit s"}},
		{"start_s,dauer_s\n0,2\n86400,3", "--duration-column", trace.Options{DurationColumn: "dauer_s"}},
		{"start_s,ende_s\n0,2\n86400,86403", "--end-column", trace.Options{EndColumn: "ende_s"}},
		{"date,time_ms\n2026-03-14,2000\n2026-03-15,3000", "--duration-column", trace.Options{DurationColumn: "time_ms"}},
		{`{"start_utc":"2026-03-14","duration":2}` + "\n" + `{"start_utc":"2026-03-15","duration":3}`, "--duration-unit", trace.Options{DurationUnit: time.Second}},
		{"0s,2s\n24h,3s", "--time-column", trace.Options{TimeColumn: "1", DurationColumn: "2"}},
		{"arrival,duration\n0,2\n86400,3\nmean,2.5", "--skip-bad-rows", trace.Options{SkipBadRows: true}},
		{accessLine(0, "2") + strings.Replace(accessLine(0, "3"), "14/", "15/", 1), "--duration-unit", trace.Options{DurationUnit: time.Second}},
	} {
		t.Run(c.flag, func(t *testing.T) {
			_, err := read(c.text, trace.Options{})
			require.ErrorContains(t, err, c.flag)
			got, err := read(c.text, c.opts)
			require.NoError(t, err)
			assert.Equal(t, tasks(0, 2000, 86400_000, 3000), got.Tasks)
		})
	}
}

func TestUnmarkedTimeIsRefusedOnlyIfStartOrEndMatters(t *testing.T) {
	burst, steady := "timestamp_ms,duration_ms\n", "timestamp_ms,duration_ms\n"
	for i := 1; i <= 100; i++ {
		burst += fmt.Sprintf("%d,%d\n", 1000+100*i, 100*i) // all began at 1 s, if these are ends
		steady += fmt.Sprintf("%d,250\n", 100*i)
	}
	_, err := read(burst, trace.Options{})
	require.ErrorContains(t, err, "--marks")
	got, err := read(burst, trace.Options{Marks: "end"})
	require.NoError(t, err)
	assert.Equal(t, 100, count(got.Tasks, 0, 1))

	got, err = read(steady, trace.Options{})
	require.NoError(t, err)
	assert.Contains(t, got.Notes[0], "--marks end")
}

func TestBadValueIsAnErrorAtItsLine(t *testing.T) {
	for row, want := range map[string]string{
		"1,-3":        `duration "-3" is negative`,
		"-1,3":        `arrival "-1" is negative`,
		"1,NaN":       `duration "NaN" is not a number`,
		"1,Inf":       `duration "Inf" is not a number`,
		"1,0x10":      `duration "0x10" is not a number`,
		"1,":          "duration is missing",
		"1":           "duration is missing",
		"1,5,0,25":    "the row has more cells than the header",
		"1e30,1":      `arrival "1e30" is out of range`,
		"1,999999999": `duration "999999999" makes the task longer than the limit`,
	} {
		text := "arrival,duration\n0,0.5\n\n" + row + "\n2,1\n"
		_, err := read(text, trace.Options{})
		require.ErrorContains(t, err, "input:4: "+want)

		got, err := read(text, trace.Options{SkipBadRows: true})
		require.NoError(t, err)
		assert.Equal(t, tasks(0, 500, 2000, 1000), got.Tasks)
		assert.Regexp(t, "input:4$", got.Source.Skips[0].First)
	}
}

func TestUnusableInputIsRefused(t *testing.T) {
	deep := strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000)
	for want, text := range map[string]string{
		"the file is empty":                  " \n",
		"found no tasks":                     "arrival,duration\n",
		"no known log format":                "hello\nworld\n",
		":1: the line is longer":             strings.Repeat("x", 2<<20),
		":3: the line is longer":             "arrival,duration\n0,1\n" + strings.Repeat("1", 2<<20) + ",1\n",
		":2: a quote is never closed":        "arrival,duration\n\"0,1\n2,3\n",
		":2: a stray quote":                  "start_s\tsize\ttook\n0\t\"big\t1s\n1\ta\t1s\n2\t27\"\t1s\n",
		":3: the columns change their order": "start_s,took_s,bytes\n0,1,9\nstart_s,bytes,took_s\n1,9,1\n",
		"a spreadsheet has rounded":          "start,took\n1.77348E+12,1s\n1.77348E+12,1s\n",
		"found no duration":                  "start_s;duration (\xb5s)\n0;250\n",
		"the limit of 20 years":              "arrival,duration\n0,1\n1773482400,1\n",
		":2: the row is not a JSON object":   "{\"arrival\":0,\"duration\":1}\n{\"arrival\":1,\n",
		"nests deeper than the limit":        `{"arrival":0,"duration":1,"x":` + deep + "}",
		"exceeded max depth":                 `{"resourceSpans":` + deep + "}",
		":3: bad JSON":                       "{\"resourceSpans\":[]}\n\n{\"resourceSpans\":[}\n",
		":2: bad JSON: unexpected end":       "[{\"arrival\":0,\"duration\":1},\n{\"arr",
		`:2: end_s "4" is before the start`:  "start_s,end_s\n5,4\n",
		"holds times of day":                 "time,duration_s\n23:59:59,1\n00:00:01,1\n",
		"pass the right --timezone":          "start,duration_s\n2026-03-14 10:00:00,1\n2026-03-14 10:00:01 CST,1\n",
		"could read only 5 of 25 requests":   strings.Repeat(accessLine(1, "0.100"), 5) + strings.Repeat(accessLine(1, "-"), 20),
		`outcome "lost" is not ok, error`:    "arrival,duration,wait,outcome,concurrency\n0,1,0,lost,1\n",
		"rejected ones would have taken":     "arrival,duration,wait,outcome,concurrency\n0,0,0,rejected,0\n",
		`from Prometheus: "too many points"`: `{"status":"error","errorType":"bad_data","error":"too many points"}`,
		"put each unit in the same field":    "start_s,duration,unit\n0,76,ms\n1,1.2,s",
		"holds no durations":                 "start_s,duration\n0,00:26\n1,00:27\n2,00:28",
		"neither text, nor text compressed":  "PK\x03\x04\x00\x00data",
		"answer of query_range, not of quer": `{"data":{"result":[{"metric":{},"value":[60,"1"]}]}}`,
	} {
		opts := trace.Options{}
		if strings.Contains(text, `"result"`) {
			opts = oneSecond
		}
		_, err := read(text, opts)
		assert.ErrorContains(t, err, want)
	}
}

func TestUnknownSpellingOfDatesIsNamedAsTheCause(t *testing.T) {
	_, err := read("start,duration_ms\n14 mars 2026 09:00:00,5\n", trace.Options{})
	require.ErrorContains(t, err, `"14 mars 2026 09:00:00" is not a date in a known spelling`)
}
