package prometheus_test

import (
	"encoding/json"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/bench/internal/server"
)

func TestEveryQueryOfTheDashboardGivesNumbers(t *testing.T) {
	text, err := os.ReadFile("../../metrics/dashboard.json")
	require.NoError(t, err)
	// These stand for what Grafana fills in.
	text = []byte(strings.NewReplacer("$job", "test", "$instance", ".*", "$pool", "(work|other)", "$__rate_interval", "1m").Replace(string(text)))
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	require.NoError(t, json.Unmarshal(text, &dashboard))
	require.NotEmpty(t, dashboard.Panels)

	replicas := startReplicas(t, 2)
	prometheus := server.StartPrometheus(t, replicas...)
	defer load(t, replicas, 10)()

	inLegend := regexp.MustCompile(`{{(\w+)}}`)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		for _, panel := range dashboard.Panels {
			require.NotEmpty(c, panel.Targets, panel.Title)
			for _, target := range panel.Targets {
				result, _, _, err := prometheus.Query(t.Context(), target.Expr, time.Time{})
				require.NoError(c, err, target.Expr)
				require.NotEmpty(c, result, target.Expr)
				for _, sample := range result.(model.Vector) {
					assert.False(c, math.IsNaN(float64(sample.Value)) || math.IsInf(float64(sample.Value), 0), target.Expr)
					for _, label := range inLegend.FindAllStringSubmatch(target.LegendFormat, -1) {
						assert.Contains(c, sample.Metric, model.LabelName(label[1]), target.Expr)
					}
				}
			}
		}
	}, 3*time.Minute, time.Second)

	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			parts := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(variable.Query)
			require.NotNil(t, parts, variable.Query)
			values, _, _, err := prometheus.LabelValues(t.Context(), parts[2], parts[1:2], time.Time{}, time.Time{})
			require.NoError(t, err, variable.Query)
			assert.NotEmpty(t, values, variable.Query)
		}
	}
}
