package main

import (
	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/report"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
)

type tuneJSON struct {
	Verdict       string           `json:"verdict"`
	Kind          evidence.Verdict `json:"kind"`
	Warnings      []string         `json:"warnings,omitempty"`
	Config        string           `json:"config,omitempty"`
	BestFixedSize int              `json:"best_fixed_size"`
	Flags         []string         `json:"flags"`

	Recommended *scoreJSON         `json:"recommended,omitempty"`
	Saving      *evidence.Estimate `json:"held_out_saving,omitempty"`
	Current     *scoreJSON         `json:"current,omitempty"`
	BestFixed   *scoreJSON         `json:"best_fixed,omitempty"`
	Rivals      []*scoreJSON       `json:"rivals,omitempty"`
	Tidepool    *scoreJSON         `json:"tidepool,omitempty"`
	Stress      []stressJSON       `json:"stress,omitempty"`
	HiddenQueue *evidence.Queue    `json:"hidden_queue,omitempty"`
	Recording   *recordingJSON     `json:"recording,omitempty"`

	Assumptions []string `json:"assumptions"`
	Seed        uint64   `json:"seed"`
	Command     string   `json:"command"`
}

type scoreJSON struct {
	trialJSON
	Cost         float64           `json:"cost,omitempty"`
	HeldOut      evidence.Estimate `json:"held_out_within_target,omitzero"`
	Hindsight    bool              `json:"hindsight"`
	Extrapolated bool              `json:"extrapolated"`
}

type stressJSON struct {
	Trouble evidence.Trouble `json:"trouble"`
	Seconds float64          `json:"seconds,omitempty"`
	Runs    []trialJSON      `json:"runs"`
}

type recordingJSON struct {
	PeakConcurrency int                  `json:"peak_concurrency"`
	Contention      *evidence.Contention `json:"contention,omitempty"`
	Observed        *waitsJSON           `json:"observed,omitempty"`
	Simulated       *waitsJSON           `json:"simulated,omitempty"`
}

type waitsJSON struct {
	WithinTarget    float64 `json:"within_target"`
	WaitMeanSeconds float64 `json:"wait_mean_seconds"`
	WaitP99Seconds  float64 `json:"wait_p99_seconds"`
}

func (f *tuneFlags) newTuneJSON(r report.Report) tuneJSON {
	res := r.Found
	score := func(s *evidence.Score) *scoreJSON {
		if s == nil {
			return nil
		}
		out := &scoreJSON{scoreTrialJSON(s), r.Cost(s.WorkerSeconds), s.HeldOut, res.Hindsight(s), res.Extrapolated(s)}
		out.Flags = f.runArgs(res, s.Setting)
		return out
	}
	out := tuneJSON{
		Verdict: r.Verdict(), Kind: r.Found.Verdict, Warnings: r.Warnings(), Config: r.Config(), BestFixedSize: res.FixedSize, Flags: []string{},
		Recommended: score(res.Recommended), Saving: res.Saving, HiddenQueue: res.Queue,
		Current: score(res.Current), BestFixed: score(res.Fixed.Best), Tidepool: score(res.Adaptive.Best),
		Assumptions: r.Assumptions(), Seed: res.Model.Seed, Command: r.TuneCommand,
	}
	if out.Recommended != nil {
		out.Flags = out.Recommended.Flags
	}
	for _, s := range res.Rivals {
		out.Rivals = append(out.Rivals, score(s))
	}
	for _, s := range res.Stresses {
		stress := stressJSON{Trouble: s.Trouble, Seconds: s.Length.Seconds()}
		for _, run := range s.Scores {
			stress.Runs = append(stress.Runs, scoreTrialJSON(run))
		}
		out.Stress = append(out.Stress, stress)
	}
	if rec := res.Recording; rec != nil {
		out.Recording = &recordingJSON{PeakConcurrency: rec.Peak, Contention: rec.Contention}
		if c := rec.Check; c != nil {
			out.Recording.Observed, out.Recording.Simulated = newWaitsJSON(c.Observed), newWaitsJSON(c.Simulated.Result)
		}
	}
	return out
}

func newWaitsJSON(r sim.Result) *waitsJSON {
	return &waitsJSON{r.WithinTarget, r.WaitMean.Seconds(), r.WaitP99.Seconds()}
}

func scoreTrialJSON(s *evidence.Score) trialJSON {
	return newTrialJSON(baseline.Trial{Rival: s.Rival, Result: s.Result, Met: s.Meets})
}
