package prometheus_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/tidepool/tidepool/bench/internal/server"
	"github.com/tidepool/tidepool/bench/internal/troubled"
	"github.com/tidepool/tidepool/metrics"
)

const (
	calm, rough, whole = 20 * time.Minute, 20 * time.Minute, 50 * time.Minute
	scrapeEvery        = time.Minute // Prometheus's default, and the longest that the rules allow
)

type object = map[string]any

// The series are scraped from live pools in virtual time, so the rules are held to what pools really export.
func TestEachAlertFiresInItsTroubleAndNeverOnAHealthyPool(t *testing.T) {
	poolOf := map[string]string{
		"TidepoolStalled": "hung", "TidepoolWorkersCannotStart": "unreachable", "TidepoolRefusingTasks": "flooded",
		"TidepoolMissesGoal": "full", "TidepoolLimitLowered": "contended", "TidepoolTasksTimeOut": "timeouts",
	}
	rules, err := filepath.Abs("../../metrics/alerts.yaml")
	require.NoError(t, err)
	text, err := os.ReadFile(rules)
	require.NoError(t, err)
	require.Equal(t, len(poolOf), strings.Count(string(text), "- alert:"), "each alert needs a pool that fires it")

	var checks []object
	expect := func(at time.Duration, query string, samples ...object) {
		checks = append(checks, object{"eval_time": at.String(), "expr": query, "exp_samples": samples})
	}
	expect(calm, `max_over_time(ALERTS{alertstate="firing"}[1h])`)
	for alert, pool := range poolOf {
		expect(calm+rough-scrapeEvery, fmt.Sprintf(`count(ALERTS{alertstate="firing", alertname=%q, pool=%q})`, alert, pool), object{"value": 1})
	}
	expect(whole, `max_over_time(ALERTS{alertstate="firing", pool=~"healthy|slow-tasks|idle"}[1h])`)
	expect(whole, `ALERTS{alertstate="firing"}`)

	tests, err := yaml.Marshal(object{
		"rule_files": []string{rules},
		"tests":      []object{{"interval": scrapeEvery.String(), "input_series": scrapeTroubledPools(t), "promql_expr_test": checks}},
	})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "tests.yaml")
	require.NoError(t, os.WriteFile(path, tests, 0o600))
	for _, args := range [][]string{{"check", "rules", rules}, {"test", "rules", path}} {
		output, err := exec.Command(server.Promtool(t), args...).CombinedOutput()
		assert.NoError(t, err, "%s", output)
	}
}

func scrapeTroubledPools(t *testing.T) (series []object) {
	t.Helper()
	values := map[string]string{}
	synctest.Test(t, func(t *testing.T) {
		registry := prometheus.NewRegistry()
		for _, source := range troubled.Start(t, calm, rough) {
			registry.MustRegister(metrics.NewCollector(source))
		}
		for range whole/scrapeEvery + 1 {
			families, err := registry.Gather()
			require.NoError(t, err)
			var page strings.Builder
			for _, family := range families {
				_, err := expfmt.MetricFamilyToText(&page, family)
				require.NoError(t, err)
			}
			for line := range strings.Lines(page.String()) {
				if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" {
					values[name] += " " + value
				}
			}
			time.Sleep(scrapeEvery)
		}
	})
	for name, values := range values {
		series = append(series, object{"series": name, "values": strings.TrimSpace(values)})
	}
	return series
}
