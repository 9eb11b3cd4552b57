package tune

import (
	"context"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/overlap"
	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

// studyRecording fits contention. Where there is some, it moves it out of the
// durations and into the model, so that it follows the size being tried.
func (t *tuner) studyRecording(tr *trace.Trace) {
	recorded := tr.Source.Recorded
	o := overlap.New(recorded)
	if len(o) == 0 {
		return
	}
	r := &evidence.Recording{Peak: o.Peak(recorded), Whole: o.Matches(recorded)}
	for _, task := range recorded {
		switch task.Outcome {
		case row.Overload:
			r.Overloads++
		case row.Error:
			r.Errors++
		}
	}
	if s := t.splitOf(replay{overlap.Unscaled(tr), t.model}); s.stretches >= fewestBlocks {
		r.Contention = fitContention(newExposure(recorded, o, r.Whole, s), s.all(), r.Peak, t.model.Seed)
	}

	downstream := &t.model.Downstream
	unstated := downstream.Conditions == sim.Conditions{} && len(downstream.Changes) == 0
	if c := r.Contention; unstated && r.Whole && c != nil && c.Clear() {
		downstream.Alpha, downstream.Beta, r.Simulated = c.Alpha.Value, c.Beta.Value, true
	}
	t.tasks = overlap.Solo(tr, downstream.Alpha, downstream.Beta)
	t.found.Recording, t.found.Model = r, t.model
}

func (t *tuner) checkWaits(ctx context.Context, tr *trace.Trace) error {
	recording := t.found.Recording
	if recording == nil {
		return nil
	}
	setting := t.fixed(recording.Peak)
	if t.current != nil {
		setting = *t.current
	}
	unscaled := &trace.Trace{Tasks: overlap.Unscaled(tr), Source: source.Source{Recorded: tr.Source.Recorded}}
	r := replay{overlap.Solo(unscaled, t.model.Downstream.Alpha, t.model.Downstream.Beta), t.model}
	simulated, err := r.score(ctx, setting, t.goal.TargetShare, split{})
	recording.Check = &evidence.Check{Observed: observe(tr.Source.Recorded[r.firstScored():], t.goal.TargetWait), Simulated: simulated}
	return err
}

func observe(tasks []row.Task, target time.Duration) sim.Result {
	var waits []float64
	var within float64
	for _, task := range tasks {
		if task.Outcome != row.Rejected {
			if waits = append(waits, float64(task.Wait)); task.Wait <= target {
				within++
			}
		}
	}
	if len(waits) == 0 {
		return sim.Result{}
	}
	slices.Sort(waits)
	return sim.Result{
		WithinTarget: within / float64(len(tasks)),
		WaitMean:     time.Duration(stat.Mean(waits, nil)),
		WaitP99:      time.Duration(stat.Quantile(0.99, stat.Empirical, waits, nil)),
		WaitMax:      time.Duration(waits[len(waits)-1]),
	}
}
