package tune

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/progress"
	"github.com/tidepool/tidepool/sim/baseline"
)

// neighbours are the fixed sizes to show beside the best, as shares of it.
var neighbours = []float64{0.7, 0.85, 1, 1.2, 1.5}

// searchFixed scores the sizes around the best, and finds the one that half of the trace would have chosen.
func (t *tuner) searchFixed(ctx context.Context) error {
	slots := t.slots() // sizes here are in replicas
	least, most, best := max(1, t.goal.Min/slots), t.goal.Max/slots, t.found.FixedSize/slots
	tried := map[int]*evidence.Score{}
	fails, passes := least-1, math.MaxInt // the choice is above one size, and at most the other
	try := func(size int) (err error) {
		if tried[size] != nil {
			return nil
		}
		if tried[size], err = t.score(ctx, t.fixed(size*slots)); err != nil {
			return err
		}
		if tried[size].Choosing >= t.goal.TargetShare {
			passes = min(passes, size)
		} else if size < passes {
			fails = size
		}
		return nil
	}
	for _, share := range neighbours {
		if err := try(min(most, max(least, int(math.Round(share*float64(best)))))); err != nil {
			return err
		}
	}
	for passes < math.MaxInt && passes-fails > 1 {
		if err := try((fails + passes) / 2); err != nil {
			return err
		}
	}

	t.found.Fixed = evidence.Search{First: tried[passes], Best: tried[best]}
	for _, size := range slices.Sorted(maps.Keys(tried)) {
		t.found.Fixed.Tried = append(t.found.Fixed.Tried, tried[size])
	}
	return nil
}

func (t *tuner) fixed(size int) evidence.Setting {
	return evidence.Setting{Rival: &baseline.Fixed{Size: size}, Config: t.goal}
}

// bestFixedSize returns the smallest size that meets p's goal, or else the nearest.
func bestFixedSize(ctx context.Context, p baseline.Problem) (size int, meets bool, err error) {
	trials, err := p.Tune(ctx, &baseline.Fixed{})
	if err != nil {
		return 0, false, err
	}
	return trials[0].Rival.(*baseline.Fixed).Size, trials[0].Met, nil
}

// rivalNames are the policies that come nearest to Tidepool on real traces. The others in
// the catalogue are variants of keep-alive, or do not aim at waits.
var rivalNames = []string{"keep-alive", "knative", "hpa"}

func (t *tuner) tuneRivals(ctx context.Context) error {
	rivals := slices.DeleteFunc(baseline.Catalogue(), func(r baseline.Rival) bool { return !slices.Contains(rivalNames, r.Name()) })
	trials, err := t.problem().Tune(progress.With(ctx, t.progress.tunedRivals), rivals...)
	if err != nil {
		return err
	}
	settings := make([]evidence.Setting, len(trials))
	for i, trial := range trials {
		settings[i] = evidence.Setting{Rival: trial.Rival, Config: t.goal}
	}
	t.found.Rivals, err = t.scoreAll(ctx, t.replay, t.split, settings...)
	return err
}

func (t *tuner) scoreCurrent(ctx context.Context) (err error) {
	if t.current != nil {
		t.found.Current, err = t.score(ctx, *t.current)
	}
	return err
}
