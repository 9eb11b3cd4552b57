package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/internal/policies"
	"github.com/tidepool/tidepool/internal/ranking"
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

// A column of a table of trials.
type column struct {
	heading string
	numeric bool
	cell    func(baseline.Trial) string
}

var (
	policyColumn = column{"policy", false, func(t baseline.Trial) string { return t.Rival.Name() }}
	goalColumn   = column{"goal", false, verdict}
	withinColumn = column{"within target", true, func(t baseline.Trial) string { return formatShare(t.Result.WithinTarget) }}
	p99Column    = column{"p99 wait", true, func(t baseline.Trial) string { return formatTime(t.Result.WaitP99) }}
	costColumn   = column{"worker-seconds", true, func(t baseline.Trial) string { return format.Amount(t.Result.WorkerSeconds) }}
	wasteColumn  = column{"waste", true, func(t baseline.Trial) string { return fmt.Sprintf("%.3f", t.Result.Waste()) }}
	startsColumn = column{"starts", true, func(t baseline.Trial) string { return format.Grouped("%d", t.Result.WorkerStarts) }}
	lossColumn   = column{"rejected", true, func(t baseline.Trial) string { return format.Grouped("%d", t.Result.Rejected) }}
	workColumn   = column{"successes/s", true, func(t baseline.Trial) string { return format.Amount(t.Result.Goodput) }}
	knobsColumn  = column{"setting", false, describeKnobs}
)

// longestKnob is the most of a knob's value that a table shows. JSON has all of it.
const longestKnob = 30

func describeKnobs(t baseline.Trial) string {
	args := policies.Flags(t.Rival)
	for i, arg := range args {
		if len(arg) > longestKnob {
			args[i] = arg[:longestKnob] + "…"
		}
	}
	return strings.Join(args, " ")
}

func verdict(t baseline.Trial) string {
	if t.Met {
		return "met"
	}
	return "MISSED"
}

// trialTable shows successes too wherever a policy can lose some.
func trialTable(p baseline.Problem, trials []baseline.Trial) string {
	columns := []column{policyColumn, goalColumn, withinColumn, p99Column, costColumn, wasteColumn, startsColumn, lossColumn}
	if ranking.Contended(p.Model) || slices.ContainsFunc(trials, func(t baseline.Trial) bool { return t.Result.Failed > 0 }) {
		columns = append(columns, workColumn)
	}
	return table(trials, append(columns, knobsColumn)...)
}

func table(trials []baseline.Trial, columns ...column) string {
	rows := make([][]string, 1+len(trials))
	for _, c := range columns {
		rows[0] = append(rows[0], c.heading)
		for i, t := range trials {
			rows[1+i] = append(rows[1+i], c.cell(t))
		}
	}
	return format.Table(rows, func(i int) bool { return columns[i].numeric })
}
