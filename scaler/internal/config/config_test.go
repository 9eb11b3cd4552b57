package config

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/tidepool/tidepool/internal/manual"
	"github.com/tidepool/tidepool/internal/scaling"
)

const sound = `prometheus: http://127.0.0.1:9090
workloads:
  - name: work
    preset: vllm
    selector: '{job="llm"}'
    slots: 8
    maxReplicas: 5
`

func TestDefaultsAndThePresetAreFilledIn(t *testing.T) {
	for _, text := range []string{sound, "\uFEFF---\n" + strings.ReplaceAll(sound, "\n", "\r\n") + "---\n"} {
		f, err := parse(strings.NewReader(text))
		require.NoError(t, err)
		w := f.Workloads[0]
		assert.Equal(t, Target{"apps/v1", "Deployment", "default", "work"}, w.Target)
		assert.Equal(t, `vllm:num_requests_waiting{job="llm"}`, w.Waiting)
		assert.Equal(t, []string{"instance", "pod"}, w.PodLabels)
		assert.Equal(t, scaling.Settings{
			Min: 1, Max: 5, Slots: 8, TargetWait: 10 * time.Millisecond, TargetShare: 0.99, Interval: 15 * time.Second, StartDelay: time.Minute,
		}, w.Settings())
	}
}

func TestAQueryOfOnesOwnReplacesThePresets(t *testing.T) {
	f, err := parse(strings.NewReader(sound + "    waiting: gateway_queue{$selector}\n    minReplicas: 0\n    podLabels: []\n"))
	require.NoError(t, err)
	assert.Equal(t, Queries{`vllm:num_requests_running{job="llm"}`, `gateway_queue{job="llm"}`, `vllm:request_success_total{job="llm"}`, []string{}}, f.Workloads[0].Queries)
}

func TestEachFaultIsNamed(t *testing.T) {
	with := func(line string) string { return sound + "    " + line + "\n" }
	without := func(text string) string { return strings.Replace(sound, text, "", 1) }
	for text, want := range map[string]string{
		"":                                "workloads lists none",
		without("http://"):                "prometheus must be an address",
		without("slots: 8"):               `workload 1 ("work"): slots must be set`,
		without("maxReplicas: 5"):         "maxReplicas must be set",
		without("preset: vllm"):           "set preset (celery, sidekiq, tidepool, vllm), or else all of",
		without(`job="llm"`):              "selector must say",
		without("vl"):                     `preset is "lm"`,
		with("observeonly: true"):         "line 8: field observeonly is not a setting",
		with("observeOnly:"):              "observeOnly has no value",
		with("waiting: {a=1}"):            "put it in quotes",
		with("minReplicas: 0"):            "nothing could ask for the first one",
		with("minReplicas: 6"):            "minReplicas is 6",
		with("targetShare: 99"):           "targetShare is 99",
		with("targetShare: .nan"):         "targetShare is NaN",
		with("targetWait: 5"):             "line 8: cannot unmarshal !!int `5` into a time with a unit",
		with("interval: 0s"):              "interval is 0s",
		with("namespace: a/b"):            `namespace is "a/b"`,
		with("podLabels: [a b]"):          `podLabels has "a b"`,
		with("completed: rate(done[1m])"): "no sum or rate",
		with("completed: sum(done)"):      "no sum or rate",
		sound + "  - {name: work}\n":      "listed twice",
		sound + "---\n" + sound:           "second YAML document",
		sound + "historyDays: -1\n":       "historyDays is -1",
	} {
		_, err := parse(strings.NewReader(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestWhatTunePrintsGivesTheSameSettings(t *testing.T) {
	settings := scaling.Settings{Max: 7, Slots: 3, TargetWait: 1500 * time.Microsecond, TargetShare: 0.99999, Interval: 90 * time.Second}
	f, err := parse(strings.NewReader(settings.YAML()))
	require.NoError(t, err)
	assert.Equal(t, settings, f.Workloads[0].Settings())
}

func TestTheFilesInTheManifestAndTheManualAreSound(t *testing.T) {
	page, err := os.ReadFile("../../../docs/kubernetes.md")
	require.NoError(t, err)
	files := manual.Blocks(string(page), "yaml")
	require.NotEmpty(t, files)

	manifest, err := os.ReadFile("../../deploy/scaler.yaml")
	require.NoError(t, err)
	var configMap struct{ Data map[string]string }
	require.NoError(t, yaml.Unmarshal([]byte(strings.Split(string(manifest), "---")[1]), &configMap))

	for _, text := range append(files, configMap.Data["scaler.yaml"]) {
		_, err := parse(strings.NewReader(text))
		assert.NoError(t, err, text)
	}
}
