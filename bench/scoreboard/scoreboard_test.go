package main

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
)

// The figures come from an independent implementation of the queue model. The
// traces are not ours to distribute: set TIDEPOOL_SUITE to their suite file.
func TestBestFixedMatchesTheReference(t *testing.T) {
	path := cmp.Or(os.Getenv("TIDEPOOL_SUITE"), "../../../shared/traces/suite/suite.json")
	if _, err := os.Stat(path); err != nil && os.Getenv("TIDEPOOL_SUITE") == "" {
		t.Skip("no suite: set TIDEPOOL_SUITE")
	}
	reference := map[string]struct {
		size          int
		within, waste float64
	}{
		"azure-code": {53, 0.99166, 14.9320},
		"azure-conv": {54, 0.99006, 0.4866},
		"image-jobs": {6, 0.99257, 20.5620},
		"worldcup":   {79, 0.99197, 1.7647},
		"twitter":    {148, 0.99040, 1.7274},
		"nasa":       {19, 0.99103, 2.4867},
		"elb":        {41, 0.99258, 5.7923},
	}
	cases, err := readSuite(path)
	require.NoError(t, err)
	require.Len(t, cases, len(reference))
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			p, err := c.problem()
			require.NoError(t, err)
			best, err := p.Tune(t.Context(), &baseline.Fixed{})
			require.NoError(t, err)
			want := reference[c.Name]
			assert.Equal(t, want.size, best[0].Result.PeakWorkers)
			assert.InDelta(t, want.within, best[0].Result.WithinTarget, 0.5e-5)
			assert.InDelta(t, want.waste, best[0].Result.Waste(), 0.5e-4)
		})
	}
}

func TestTheCacheChangesNothing(t *testing.T) {
	dir := t.TempDir()
	tasks, err := trace.Generate(workload.Step(2, 10, 5*time.Minute), trace.Lognormal(time.Second, 1), 1)
	require.NoError(t, err)
	var csv, fresh, cached bytes.Buffer
	require.NoError(t, (&trace.Trace{Tasks: tasks}).Write(&csv))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "step.csv"), csv.Bytes(), 0o600))
	suite, cachePath := filepath.Join(dir, "suite.json"), filepath.Join(dir, "cache.json")
	require.NoError(t, os.WriteFile(suite, []byte(`[{"name": "step", "trace": "step.csv", "start_delay_seconds": 1, "target_wait_seconds": 0.5}]`), 0o600))

	require.NoError(t, run(t.Context(), &fresh, suite, cachePath, true))
	require.FileExists(t, cachePath)
	require.NoError(t, run(t.Context(), &cached, suite, cachePath, true))
	assert.Equal(t, fresh.String(), cached.String())
	assert.Regexp(t, `(?m)^step +[01]\.\d{5} .* fixed --size \d+$`, fresh.String())
}

func TestAMisspeltFieldIsRefused(t *testing.T) {
	suite := filepath.Join(t.TempDir(), "suite.json")
	require.NoError(t, os.WriteFile(suite, []byte(`[{"name": "a", "start_delay": 1}]`), 0o600))
	_, err := readSuite(suite)
	assert.ErrorContains(t, err, "start_delay")
}
