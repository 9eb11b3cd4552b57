package main

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/scaler/internal/mock"
)

// BenchmarkFiveHundredWorkloads measures the built program, apart from its mock servers. It takes
// about two minutes: the time to learn two days of history, and then four ticks of a load that keeps changing.
func BenchmarkFiveHundredWorkloads(b *testing.B) {
	const workloads, historyDays, measured = 500, 2, time.Minute
	k := mock.NewKubernetes()
	k.StartDelay = 20 * time.Second
	prometheus := mock.Prometheus(func(job string, at time.Time) mock.Figures {
		n, _ := strconv.Atoi(strings.TrimPrefix(job, "work-"))
		busy := math.Round(30 + 20*math.Sin(float64(n)+2*math.Pi*float64(at.Unix())/3600))
		return mock.Figures{"running": busy, "waiting": 0, "completed": busy, "reporting": 100, "scraped": float64(at.Unix() - 5)}
	})
	file := fmt.Sprintf("prometheus: %s\nhistoryDays: %d\nworkloads:\n", serve(b, prometheus), historyDays)
	for i := range workloads {
		k.Set(fmt.Sprint("work-", i), 10)
		file += fmt.Sprintf(`- {name: work-%d, preset: celery, selector: 'job="work-%[1]d"', slots: 4, maxReplicas: 50, targetWait: 1s}`+"\n", i)
	}
	program := filepath.Join(b.TempDir(), "scaler")
	output, err := exec.Command("go", "build", "-buildvcs=false", "-o", program).CombinedOutput()
	require.NoError(b, err, "%s", output)

	cmd := exec.CommandContext(b.Context(), program, "run", write(b, file), "--kubeconfig", kubeconfig(b, k), "--listen", "127.0.0.1:0", "--lease", "default/scaler")
	stderr, err := cmd.StderrPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	log := bufio.NewScanner(stderr)
	require.True(b, log.Scan())
	_, address, _ := strings.Cut(log.Text(), "listen=")
	for learnt := 0; learnt < workloads; learnt += strings.Count(log.Text(), "learnt the history") {
		require.True(b, log.Scan())
		require.Contains(b, log.Text(), "level=INFO")
	}
	go io.Copy(io.Discard, stderr) //nolint:errcheck // it ends with the program

	learning, changes := cpuSeconds(b, address), len(k.Events("Normal"))
	time.Sleep(measured)
	b.ReportMetric(100*(cpuSeconds(b, address)-learning)/measured.Seconds(), "%core")
	b.ReportMetric(float64(len(k.Events("Normal"))-changes), "changes")
	b.ReportMetric(1000*learning/workloads/historyDays, "cpu-ms/workload-day")

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	require.NoError(b, err)
	b.ReportMetric(number(b, status, "VmHWM:")*1024/1e6, "peak-MB")
	require.NoError(b, cmd.Process.Signal(os.Interrupt))
	require.NoError(b, cmd.Wait())
	b.ReportMetric(0, "ns/op")
}

func cpuSeconds(b *testing.B, address string) float64 {
	b.Helper()
	response, err := http.Get("http://" + address + "/metrics")
	require.NoError(b, err)
	text, err := io.ReadAll(response.Body)
	require.NoError(b, err)
	require.NoError(b, response.Body.Close())
	return number(b, text, "process_cpu_seconds_total")
}

// number returns the one on the line that begins with name.
func number(b *testing.B, text []byte, name string) float64 {
	b.Helper()
	n, err := strconv.ParseFloat(string(regexp.MustCompile(`(?m)^` + name + `\s+(\S+)`).FindSubmatch(text)[1]), 64)
	require.NoError(b, err)
	return n
}
