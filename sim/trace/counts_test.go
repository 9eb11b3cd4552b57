package trace_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/sim/trace"
)

// Each input has 120 tasks in the minute from 10:00, 30 in the next, then no data for one, then 60.
func TestIntervalsGiveTheirTasks(t *testing.T) {
	table := func(header, a, b, c string) string {
		return header + "\n2026-03-14 10:00:00," + a + "\n2026-03-14 10:01:00," + b + "\n2026-03-14 10:03:00," + c + "\n"
	}
	for name, c := range map[string]struct {
		text string
		opts trace.Options
	}{
		"counts":             {text: table("time,requests", "120", "30", "60")},
		"whole values":       {text: table("timestamp,value", "120.0", "30.0", "60.0")},
		"rates":              {text: table("time,rps", "2", "0.5", "1")},
		"rates a minute":     {text: table("time,jobs per minute", "120", "30", "60")},
		"mean latency":       {text: table("time,count,latency_ms", "120,5", "30,5", "60,5")},
		"Grafana's query":    {text: table("\ufeff\"Time\",\"sum(rate(http_requests_total[5m]))\"", "2", "0.5\n2026-03-14 10:02:00,", "1")},
		"Grafana's increase": {text: table("Time,sum(increase(http_requests_total[5m]))", "600", "150", "300")},
		"Grafana's units":    {text: table("Time,api", "0.002K req/s", "0.5 req/s", "1 req/s")},
		"several series":     {table("Time,eu,us", "1.5,0.5", ",0.5", "1,"), trace.Options{RateColumns: []string{"eu", "us"}}},
		"stamps at the end":  {"time,n\n1773482460,120\n1773482520,30\n1773482640,60", trace.Options{Marks: "end"}},
		"Prometheus": {text: `{"status":"success","data":{"resultType":"matrix","result":[
			{"metric":{"code":"200"},"values":[[1773482460,"1.5"],[1773482520,"0.5"],[1773482580,"NaN"],[1773482640,"1"]]},
			{"metric":{"code":"500"},"values":[[1773482460,"0.5"],[1773482520,"+Inf"]]}]}}`},
	} {
		t.Run(name, func(t *testing.T) {
			c.opts.Service = oneSecond.Service
			got, err := read(c.text, c.opts)
			require.NoError(t, err)
			perMinute := map[string]int{}
			for _, task := range got.Tasks {
				perMinute[got.Start.Add(task.Arrival).Format("15:04")]++
			}
			assert.Equal(t, map[string]int{"10:00": 120, "10:01": 30, "10:03": 60}, perMinute)
			assert.Contains(t, got.Notes, "arrivals were drawn at random within intervals of 1m0s (seed 0)")
		})
	}
}

func TestUnclearIntervalsNameTheFlag(t *testing.T) {
	for text, want := range map[string]string{
		"time_s,value\n0,1.5\n60,2.5":        "--rate-column",
		"time_s,eu,us\n0,1,2\n60,3,4":        "--count-column",
		"time_s,requests,rps\n0,1,2\n9,3,4":  "--count-column",
		"time_s,count\n0,\n60,":              "found no tasks",
		"time_s,count\n0,\"1,200\"\n60,5":    "--decimal",
		"time_s,rate(a[5m]) * 60\n0,5\n60,4": "--count-column",
		"time_s,count\n0,5":                  "--step",
		"time_s,count\n0,5\n60,-1":           `:3: count "-1" is negative`,
		"time_s,count\n0,1e15\n60,1":         "limit of 100 million tasks",
		"time_s,rps\n0,1e308\n60,1e308":      "limit of 100 million tasks",
	} {
		_, err := read(text, oneSecond)
		require.ErrorContains(t, err, want, text)
	}
	_, err := read("time_s,count\n0,5\n60,5", trace.Options{})
	assert.ErrorContains(t, err, "--service")
}

func TestRequestsWithoutDurationsAreNotTakenForCounts(t *testing.T) {
	for _, text := range []string{
		"time_s,status,bytes\n0,200,9\n1,200,9\n2,200,9\n",
		"time_s,bytes\n0,\"1,200\"\n1,9\n2,9\n",
		"time_s,weight\n0,200\n0.3,200\n2,200\n",
	} {
		got, err := read(text, oneSecond)
		require.NoError(t, err)
		assert.Len(t, got.Tasks, 3)
	}
}

func TestCountsPastTheLimitCanBeCutOrScaled(t *testing.T) {
	const text = "time_s,count\n0,6e8\n60,6e8\n"
	got, err := read(text, trace.Options{Service: oneSecond.Service, Scale: 1e-6})
	require.NoError(t, err)
	assert.Len(t, got.Tasks, 1200)

	got, err = read(text, trace.Options{Service: oneSecond.Service, From: "59.9999s", To: "60.0001s"})
	require.NoError(t, err)
	assert.Len(t, got.Tasks, 2000)
	assert.Less(t, got.Tasks[1999].Arrival, 200*time.Microsecond)
}

func TestFractionsOfATaskAddUp(t *testing.T) {
	got, err := read("time_s,rps\n0,0.4\n1,0.4\n2,0.4\n3,0.4\n4,0.4\n", oneSecond)
	require.NoError(t, err)
	assert.Len(t, got.Tasks, 2)
}
