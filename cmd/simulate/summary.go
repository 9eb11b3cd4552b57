package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/sim/baseline"
)

type trialJSON struct {
	Policy  string   `json:"policy"`
	Flags   []string `json:"flags"`
	GoalMet bool     `json:"goal_met"`

	Tasks              int     `json:"tasks"`
	Completed          int     `json:"completed"`
	Failed             int     `json:"failed"`
	Rejected           int     `json:"rejected"`
	SuccessesPerSecond float64 `json:"successes_per_second"`

	WithinTarget    float64 `json:"within_target"`
	WaitMeanSeconds float64 `json:"wait_mean_seconds"`
	WaitP99Seconds  float64 `json:"wait_p99_seconds"`
	WaitMaxSeconds  float64 `json:"wait_max_seconds"`

	WorkerSeconds float64 `json:"worker_seconds"`
	BusySeconds   float64 `json:"busy_seconds"`
	Waste         float64 `json:"waste"`
	WorkerStarts  int     `json:"worker_starts"`
	PeakWorkers   int     `json:"peak_workers"`
	EndSeconds    float64 `json:"end_seconds"`

	Schedule string `json:"schedule,omitempty"`
}

func newTrialJSON(t baseline.Trial) trialJSON {
	r := t.Result
	return trialJSON{
		Policy: t.Rival.Name(), Flags: policyArgs(t.Rival), GoalMet: t.Met,
		Tasks: r.Tasks, Completed: r.Completed, Failed: r.Failed, Rejected: r.Rejected, SuccessesPerSecond: r.Goodput,
		WithinTarget: r.WithinTarget, WaitMeanSeconds: r.WaitMean.Seconds(), WaitP99Seconds: r.WaitP99.Seconds(), WaitMaxSeconds: r.WaitMax.Seconds(),
		WorkerSeconds: r.WorkerSeconds, BusySeconds: r.BusySeconds, Waste: r.Waste(),
		WorkerStarts: r.WorkerStarts, PeakWorkers: r.PeakWorkers, EndSeconds: r.End.Seconds(), Schedule: r.Schedule,
	}
}

func printSummary(w io.Writer, p baseline.Problem, t baseline.Trial) error {
	r := t.Result
	scored := r.End - p.Model.Warmup
	var facts factSheet
	facts.add("Policy", "%s", strings.Join(policyArgs(t.Rival)[1:], " "))
	facts.add("Goal", "%s: %s", describeGoal(p.Config), verdict(t))
	facts.add("Within target", "%s", formatShare(r.WithinTarget))
	facts.add("Wait", "mean %s, p99 %s, longest %s", formatTime(r.WaitMean), formatTime(r.WaitP99), formatTime(r.WaitMax))
	facts.add("Tasks", "%d in %s: %d succeeded (%s a second), %d failed, %d rejected",
		r.Tasks, formatTime(scored), r.Completed-r.Failed, format.Amount(r.Goodput), r.Failed, r.Rejected)
	facts.add("Workers", "mean %.1f, peak %d, started %d", r.WorkerSeconds/max(scored, 1).Seconds(), r.PeakWorkers, r.WorkerStarts)
	if slots := p.Model.Slots; slots > 1 {
		facts.add("Replicas", "peak %d, for %s replica-seconds", r.PeakWorkers/slots, format.Amount(r.WorkerSeconds/float64(slots)))
	}
	facts.add("Worker-seconds", "%s, of which %s busy", format.Amount(r.WorkerSeconds), format.Amount(r.BusySeconds))
	facts.add("Waste", "%.3f idle or starting seconds for each second of work", r.Waste())
	facts.addLines("Schedule", r.Schedule)
	return facts.print(w)
}

func describeGoal(cfg controller.Config) string {
	return fmt.Sprintf("%.8g%% of tasks start within %v", 100*cfg.TargetShare, cfg.TargetWait)
}

func formatShare(share float64) string { return format.Share(share, 2) }

// formatTime keeps three digits, or whole seconds.
func formatTime[T ~int64](length T) string {
	d, unit := time.Duration(length), time.Nanosecond
	for unit < time.Second && d >= 1000*unit {
		unit *= 10
	}
	if d >= time.Minute {
		unit = time.Second
	}
	return d.Round(unit).String()
}
