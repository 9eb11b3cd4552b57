// Package prometheus_test checks the alert rules, the dashboard and the query for KEDA with a real Prometheus.
package prometheus_test

import (
	"context"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/tidepool/tidepool/bench/internal/server"
)

func TestKEDAQueryRisesAndFallsWithTheLoadOnThreeProcesses(t *testing.T) {
	query, threshold := readTrigger(t)
	replicas := startReplicas(t, 3)
	prometheus := server.StartPrometheus(t, replicas...)

	// await waits for a query to give one value, and an acceptable one.
	await := func(query string, acceptable func(float64) bool) (value float64) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			result, _, _, err := prometheus.Query(t.Context(), query, time.Time{})
			require.NoError(c, err)
			require.Len(c, result, 1)
			value = float64(result.(model.Vector)[0].Value)
			assert.True(c, acceptable(value), "%s is %v", query, value)
		}, 3*time.Minute, 250*time.Millisecond)
		return value
	}
	asksFor := func(wanted float64) float64 { return math.Ceil(wanted / threshold) }

	await("count(tidepool_max_workers)", func(n float64) bool { return n == 3 })
	await("max(tidepool_max_workers)", func(n float64) bool { return n == threshold })
	before := await(query, func(wanted float64) bool { return asksFor(wanted) <= 1 })

	stop := load(t, replicas, 20)
	during := await(query, func(wanted float64) bool { return asksFor(wanted) > 6 })
	stop()

	after := await(query, func(wanted float64) bool { return asksFor(wanted) <= 1 })
	t.Logf("workers wanted: %v idle, %v with 60 callers, %v afterwards", before, during, after)
}

func readTrigger(t *testing.T) (query string, threshold float64) {
	t.Helper()
	text, err := os.ReadFile("../../examples/kubernetes/keda.yaml")
	require.NoError(t, err)
	var manifest struct {
		Spec struct {
			Triggers []struct{ Metadata map[string]string }
		}
	}
	require.NoError(t, yaml.Unmarshal(text, &manifest))
	require.Len(t, manifest.Spec.Triggers, 1)
	trigger := manifest.Spec.Triggers[0].Metadata
	threshold, err = strconv.ParseFloat(trigger["threshold"], 64)
	require.NoError(t, err)
	return trigger["query"], threshold
}

func startReplicas(t *testing.T, n int) (addresses []string) {
	t.Helper()
	program := filepath.Join(t.TempDir(), "server")
	output, err := exec.Command("go", "build", "-C", "../..", "-buildvcs=false", "-o", program, "./examples/server").CombinedOutput()
	require.NoError(t, err, "%s", output)
	for range n {
		address := server.FreeAddress(t)
		server.Start(t, exec.Command(program, "-listen", address), func() error { return get(t.Context(), address, "/metrics") })
		addresses = append(addresses, address)
	}
	return addresses
}

// load keeps this many requests in flight on each replica, until it is stopped or the test ends.
func load(t *testing.T, replicas []string, callers int) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	for _, address := range replicas {
		for range callers {
			group.Go(func() {
				for err := error(nil); err == nil; {
					err = get(ctx, address, "/work")
				}
			})
		}
	}
	return func() {
		cancel()
		group.Wait()
	}
}

var client = http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}

func get(ctx context.Context, address, path string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return err
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, resp.Body) // so that the connection is kept
	return resp.Body.Close()
}
