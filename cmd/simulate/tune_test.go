package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/outfile"
	"github.com/tidepool/tidepool/internal/tracetest"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

func decodeOutput[T any](t *testing.T, args ...string) (result T) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	root := newRootCommand()
	root.SetArgs(append(args, "--json"))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	require.Zero(t, execute(t.Context(), root), "%v: %s", args, &stderr)
	require.NoError(t, json.Unmarshal(stdout.Bytes(), &result))
	return result
}

func TestThePrintedFlagsGiveTheReportsFigures(t *testing.T) {
	day := tracetest.Generate(t, workload.Daily(1, 12, 10*time.Minute), time.Second, 1)
	for name, c := range map[string]struct {
		trace       *trace.Trace
		flags, want string
	}{
		"with model and input flags":   {day, "--current hpa,hold=1m --warmup 20s --replicas 2 --clock-skew 1s --stall 2m:1s --seed 7 --no-ceiling", "--seed 7"},
		"with contention that was fit": {tracetest.Record(t, day, 24, sim.Conditions{Alpha: 0.03}), "--current 24 --max 20 --scale 0.9 --from 1m", "--contention"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "trace.csv")
			require.NoError(t, outfile.Write(path, nil, c.trace.Write))
			tuned := decodeOutput[tuneJSON](t, append([]string{"tune", path}, strings.Fields(c.flags+" --interval 1s --start-delay 500ms --target-wait 300ms")...)...)
			assert.Equal(t, tuned.Recommended.Flags, tuned.Flags)
			assert.Contains(t, strings.Join(tuned.Flags, " "), c.want)
			for _, score := range append(tuned.Rivals, tuned.Current, tuned.BestFixed, tuned.Tidepool) {
				again := decodeOutput[trialJSON](t, slices.Concat([]string{"run", path}, score.Flags)...)
				again.Flags = score.Flags
				assert.Equal(t, score.trialJSON, again)
			}
		})
	}
}

func TestAScaledRecordingIsMarkedAsExtrapolated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.csv")
	day := tracetest.Generate(t, workload.Daily(1, 4, 5*time.Minute), time.Second, 1)
	require.NoError(t, outfile.Write(path, nil, tracetest.Record(t, day, 8, sim.Conditions{}).Write))
	tuned := decodeOutput[tuneJSON](t, "tune", path, "--scale", "16", "--max", "128", "--interval", "1s")
	assert.Equal(t, 8, tuned.Recording.PeakConcurrency)
	assert.True(t, tuned.Recommended.Extrapolated)
	assert.Contains(t, tuned.Warnings[0], "never ran more than 8")
	assert.InDelta(t, tuned.Recording.Observed.WithinTarget, tuned.Recording.Simulated.WithinTarget, 0.001, "the check is at the recorded load")
}

func TestThePrintedConfigCompiles(t *testing.T) {
	dir := t.TempDir()
	path, program := filepath.Join(dir, "trace.csv"), filepath.Join(dir, "pasted.go")
	require.NoError(t, outfile.Write(path, nil, tracetest.Metronome().Write))
	tuned := decodeOutput[tuneJSON](t, "tune", path, "--interval", "1s", "--target-wait", "1.5ms", "--no-ceiling")
	source := `package pasted; import ("time"; "github.com/tidepool/tidepool/controller"); var _ = ` + tuned.Config
	require.NoError(t, os.WriteFile(program, []byte(source), 0o600))
	output, err := exec.CommandContext(t.Context(), "go", "build", program).CombinedOutput()
	assert.NoError(t, err, "%s", output)
}

func TestACommandLineIsQuotedForTheShell(t *testing.T) {
	assert.Equal(t, `simulate run 'Bob'\''s $day.csv' ./-x.csv - --contention 0.1,0 --match ''`,
		commandLine("run", []string{"Bob's $day.csv", "-x.csv", "-"}, []string{"--contention", "0.1,0", "--match", ""}))
	assert.Equal(t, `simulate run $'\x1b[2J\n\'\\.csv'`, commandLine("run", []string{"\x1b[2J\n'\\.csv"}, nil))
}

func TestTheReadmesExampleGetsAFairTestOfTheGoalAsGiven(t *testing.T) {
	tuned := decodeOutput[tuneJSON](t, "tune", "../../examples/traces/access.log", "--start-delay", "2s", "--target-wait", "1s")
	assert.EqualValues(t, "use_tidepool", tuned.Kind)
	assert.Contains(t, tuned.Config, "TargetShare: 0.99,")
	assert.False(t, tuned.Recommended.Hindsight)
}
