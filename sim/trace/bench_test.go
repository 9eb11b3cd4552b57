//go:build unix

package trace_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim/trace"
)

const (
	request = `"GET /api/v1/items/12345?fields=name,price HTTP/1.1"`
	agent   = `"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0 Safari/537.36"`
	clf     = "02/Jan/2006:15:04:05 -0700"
	millis  = "2006-01-02T15:04:05.000Z"
)

// A benchFormat writes rows of a realistic length.
type benchFormat struct {
	name, header string
	row          func(w io.Writer, at time.Time, d time.Duration)
}

var benchOrigin = time.Date(2026, 3, 14, 10, 0, 0, 0, time.UTC)

var benchFormats = []benchFormat{
	{"native", row.PlainHeader, func(w io.Writer, at time.Time, d time.Duration) {
		fmt.Fprintf(w, "%s", row.AppendPlain(nil, at.Sub(benchOrigin), d))
	}},
	{"recording", row.Header, func(w io.Writer, at time.Time, d time.Duration) {
		fmt.Fprintf(w, "%s", row.Task{Arrival: time.Duration(at.Add(-d).UnixNano()), Duration: d, Wait: d / 100, Concurrency: 40}.Append(nil))
	}},
	{"csv", "start,path,duration_ms\n", func(w io.Writer, at time.Time, d time.Duration) {
		fmt.Fprintf(w, "%s,/api/v1/items,%d\n", at.Format("2006-01-02 15:04:05.000"), d/ms)
	}},
	{"quoted csv", "start,path,duration_ms\n", func(w io.Writer, at time.Time, d time.Duration) {
		fmt.Fprintf(w, `"%s","/api/v1/items","%d"`+"\n", at.Format("2006-01-02 15:04:05.000"), d/ms)
	}},
	{"nginx", "", func(w io.Writer, at time.Time, d time.Duration) {
		fmt.Fprintf(w, "192.0.2.7 - - [%s] %s 200 5120 \"-\" %s %.3f\n", at.Format(clf), request, agent, d.Seconds())
	}},
	{"ingress-nginx", "", func(w io.Writer, at time.Time, d time.Duration) {
		fmt.Fprintf(w, "192.0.2.7 - - [%s] %s 200 5120 \"-\" %s 420 %.3f [shop-web-80] [] 10.1.0.4:8080 5120 %.3[4]f 200 0f8a6c1de2b94f7c8a6c1de2b94f7c55\n", at.Format(clf), request, agent, d.Seconds())
	}},
	{"apache", "", func(w io.Writer, at time.Time, d time.Duration) {
		fmt.Fprintf(w, "192.0.2.7 - - [%s] %s 200 5120 \"-\" %s %d\n", at.Add(-d).Format(clf), request, agent, d.Microseconds())
	}},
	{"istio", "", func(w io.Writer, at time.Time, d time.Duration) {
		fmt.Fprintf(w, "[%s] %s 200 - via_upstream - \"-\" 0 5120 %d %[3]d \"-\" %s \"id\" \"shop\" \"10.1.0.4:80\" inbound|80||\n", at.Add(-d).Format(millis), request, d/ms, agent)
	}},
	{"haproxy", "", func(w io.Writer, at time.Time, d time.Duration) {
		fmt.Fprintf(w, "Mar 14 10:00:05 lb haproxy[88]: 192.0.2.7:4100 [%s] web shop/s1 0/0/1/%d/%[2]d 200 5120 - - ---- 1/1/0/0/0 0/0 %s\n", at.Add(-d).Format("02/Jan/2006:15:04:05.000"), d/ms, request)
	}},
	{"alb", "", func(w io.Writer, at time.Time, d time.Duration) {
		fmt.Fprintf(w, "https %s app/shop/50dc6c495c0c9188 192.0.2.7:4100 10.1.0.4:80 0.000 %.3f 0.000 200 200 420 5120 %s %s ECDHE-RSA-AES128-GCM-SHA256 TLSv1.2 "+
			"arn:aws:elasticloadbalancing:us-east-2:123456789012:targetgroup/shop/73e2d6bc24d8a067 \"Root=1\" \"shop\" \"-\" 1 %s \"forward\"\n", at.Format(millis), d.Seconds(), request, agent, at.Add(-d).Format(millis))
	}},
	{"logfmt", "", func(w io.Writer, at time.Time, d time.Duration) {
		fmt.Fprintf(w, "time=%s level=INFO msg=request method=GET path=/api/v1/items/12345 status=200 agent=%s duration=%v\n", at.Format(millis), agent, d)
	}},
	{"postgres", "", func(w io.Writer, at time.Time, d time.Duration) {
		fmt.Fprintf(w, "%s [4120] app@shop LOG:  duration: %.3f ms  statement: SELECT name, price FROM items WHERE id = 12345\n", at.Format("2006-01-02 15:04:05.000 MST"), 1000*d.Seconds())
	}},
	{"gin", "", func(w io.Writer, at time.Time, d time.Duration) {
		fmt.Fprintf(w, "[GIN] %s | 200 | %13v |       192.0.2.7 | GET      \"/api/v1/items/12345\"\n", at.Format("2006/01/02 - 15:04:05"), d)
	}},
	{"caddy", "", func(w io.Writer, at time.Time, d time.Duration) {
		fmt.Fprintf(w, `{"level":"info","ts":%.6f,"logger":"http.log.access","msg":"handled request","request":{"remote_ip":"192.0.2.7","method":"GET","uri":"/api/v1/items/12345",`+
			`"headers":{"User-Agent":[%s]}},"duration":%.9f,"size":5120,"status":200}`+"\n", float64(at.UnixMicro())/1e6, agent, d.Seconds())
	}},
}

func (f benchFormat) bench(b *testing.B, rows int) {
	b.Helper()
	list, err := trace.Generate(workload.Steady(500, time.Duration(rows/500)*time.Second), trace.Lognormal(100*ms, 1), 1)
	require.NoError(b, err)
	rows = len(list)
	file, err := os.Create(filepath.Join(b.TempDir(), f.name))
	require.NoError(b, err)
	w := bufio.NewWriter(file)
	fmt.Fprint(w, f.header)
	for _, task := range list {
		f.row(w, benchOrigin.Add(task.Arrival), task.Duration)
	}
	require.NoError(b, w.Flush())
	require.NoError(b, file.Close())
	before := cpuTime(b)
	for b.Loop() {
		got, err := trace.Load(b.Context(), trace.Options{}, file.Name())
		require.NoError(b, err)
		require.Len(b, got.Tasks, rows)
	}
	b.ReportMetric(float64(b.N*rows)/1e6/(cpuTime(b)-before).Seconds(), "Mrows/cpu-s")
}

// cpuTime counts the kernel and the collector too, and unlike the wall clock it is not stretched by other processes.
func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkRead times the whole of reading a file: detection, parsing, spreading and sorting.
func BenchmarkRead(b *testing.B) {
	for _, f := range benchFormats {
		b.Run(f.name, func(b *testing.B) { f.bench(b, 500_000) })
	}
}

// BenchmarkGrowth shows whether ten times the rows cost ten times the time.
func BenchmarkGrowth(b *testing.B) {
	for _, rows := range []int{100_000, 1_000_000, 10_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) { benchFormats[0].bench(b, rows) })
	}
}
