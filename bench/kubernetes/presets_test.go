package kubernetes

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/bench/internal/server"
)

func TestPrometheusEvaluatesEachPresetOnItsExportersSeries(t *testing.T) {
	page, err := os.ReadFile("testdata/exporters.txt")
	require.NoError(t, err)
	var targets []string
	for range 2 {
		var scrapes atomic.Int64
		exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, strings.ReplaceAll(string(page), "COUNTER", fmt.Sprint(1000+scrapes.Add(1))))
		}))
		t.Cleanup(exporter.Close)
		targets = append(targets, exporter.Listener.Addr().String())
	}
	prometheus := server.StartPrometheus(t, targets...)
	empty := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(empty.Close)
	program, kubeconfig := buildScaler(t), (&cluster{url: empty.URL}).kubeconfig(t, "")

	for preset, want := range map[string]string{
		"tidepool": "14 running, 6 waiting, 4 completed",
		"celery":   "3 running, 10 waiting, 6 completed",
		"sidekiq":  "7 running, 9 waiting, 1 completed",
		"vllm":     "10 running, 2 waiting, 4 completed",
	} {
		file := write(t, fmt.Sprintf(`{prometheus: %q, workloads: [{name: work, preset: %s, selector: 'job="test"',
			slots: 1, maxReplicas: 1, interval: 1s, observeOnly: true}]}`, prometheus.URL, preset))
		await(t, preset+" gives "+want, func() error {
			output, _ := check(program, file, kubeconfig) // it fails for want of a target
			if !strings.Contains(output, " "+want) {
				return fmt.Errorf("the check says:\n%s", output)
			}
			return nil
		})
	}
}
