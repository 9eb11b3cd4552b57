package tune

import (
	"context"

	"github.com/tidepool/tidepool/sim/baseline"
)

// rivalNames are the policies that come nearest to Tidepool on real traces. The others in
// the catalogue are variants of keep-alive, or do not aim at waits.
var rivalNames = []string{"keep-alive", "knative", "hpa"}

func (t *tuner) tuneRivals(ctx context.Context) error {
	rivals := make([]baseline.Rival, len(rivalNames))
	for i, name := range rivalNames {
		var err error
		if rivals[i], err = baseline.Parse(name); err != nil {
			return err
		}
	}
	problem := t.problem()
	problem.Progress = t.progress.tunedRivals
	trials, err := problem.Tune(ctx, rivals...)
	if err != nil {
		return err
	}
	settings := make([]Setting, len(trials))
	for i, trial := range trials {
		settings[i] = Setting{trial.Rival, t.goal}
	}
	t.result.Rivals, err = t.scoreAll(ctx, t.replay, t.split, settings...)
	return err
}

func (t *tuner) scoreCurrent(ctx context.Context) (err error) {
	if t.current != nil {
		t.result.Current, err = t.score(ctx, Setting{t.current, t.goal})
	}
	return err
}
