package controller_test

import (
	"encoding/json"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/tidepool/tidepool/controller"
)

var encodings = map[string]struct {
	marshal   func(any) ([]byte, error)
	unmarshal func([]byte, any) error
}{
	"JSON": {json.Marshal, json.Unmarshal},
	"YAML": {yaml.Marshal, yaml.Unmarshal},
}

func TestConfigComesBackAsItWasWritten(t *testing.T) {
	for name, e := range encodings {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			text, count, length := rapid.StringMatching(`[ -~é]*`), rapid.IntRange(0, 1<<30), rapid.Make[time.Duration]()
			written := controller.Config{
				Name: text.Draw(t, "name"), Store: controller.File(text.Draw(t, "store")),
				Min: count.Draw(t, "min"), Max: count.Draw(t, "max"), InitialLimit: count.Draw(t, "initial"),
				TargetWait: length.Draw(t, "wait"), Interval: length.Draw(t, "interval"), TargetShare: rapid.Float64Range(0, 1).Draw(t, "share"),
				NoCeiling: rapid.Bool().Draw(t, "no ceiling"), ObserveOnly: rapid.Bool().Draw(t, "observe"),
			}
			data, err := e.marshal(written)
			require.NoError(t, err)
			var read controller.Config
			require.NoError(t, e.unmarshal(data, &read))
			assert.Equal(t, written, read)
		}))
	}
}

func TestConfigIsWrittenAsPeopleTypeIt(t *testing.T) {
	cfg := controller.Config{Max: 200, TargetWait: 1500 * time.Microsecond, Logger: slog.Default(), OnDecision: func(controller.Decision) {}}
	data, err := json.Marshal(cfg)
	require.NoError(t, err)
	assert.JSONEq(t, `{"max": 200, "target_wait": "1.5ms"}`, string(data))
	data, err = yaml.Marshal(map[string]*controller.Config{"db": &cfg})
	require.NoError(t, err)
	assert.Equal(t, "db:\n    max: 200\n    target_wait: 1.5ms\n", string(data))
}

func TestAnUntidyConfigChangesOnlyWhatItNames(t *testing.T) {
	for name, e := range encodings {
		for _, text := range []string{
			`{"max": 200, "target_wait": "10ms", "interval": 0}`,
			`{"Max": 200.0, "targetWait": "10 ms", "Interval": "0", "min": null}`,
			`{"MAX": "200", "observe_only": "Off", "target-wait": " 0.01s ", "interval": "0s", "target_share": null}`,
		} {
			cfg := controller.Config{Min: 2, Interval: time.Second, Logger: slog.Default(), Store: controller.File("state")}
			require.NoError(t, e.unmarshal([]byte(text), &cfg), name)
			assert.Equal(t, controller.Config{Min: 2, Max: 200, TargetWait: 10 * time.Millisecond, Logger: slog.Default(), Store: controller.File("state")}, cfg, name)
		}
	}
}

func TestAWrongConfigNamesItsKeyAndChangesNothing(t *testing.T) {
	for text, message := range map[string]string{
		`{"max": 5, "target_wait": 10}`:     `target_wait is "10"; it must be a duration with its unit, such as "10ms"`,
		`{"max": 5, "target_wait": "soon"}`: `target_wait is "soon"; it must be a duration`,
		`{"max": 5, "target_share": "99%"}`: `target_share is "99%"; it must be a number, such as 0.99`,
		`{"max": 5, "min": 1.5}`:            `min is "1.5"; it must be a whole number`,
		`{"max": 5, "no_ceiling": "maybe"}`: `no_ceiling is "maybe"; it must be true or false`,
		`{"max": 5, "workers": 1}`:          `there is no key "workers"; the keys are name, min, max, target_wait,`,
		`{"max": 5, "Max": 6}`:              `Max and max are the same key`,
		`[5]`:                               `cannot unmarshal`,
	} {
		for name, e := range encodings {
			cfg := controller.Config{Max: 1}
			err := e.unmarshal([]byte(text), &cfg)
			require.ErrorIs(t, err, controller.ErrInvalidConfig, name)
			require.ErrorContains(t, err, message, name)
			assert.Equal(t, controller.Config{Max: 1}, cfg, name)
		}
	}
}
