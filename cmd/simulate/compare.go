package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidepool/tidepool/internal/policies"
	"github.com/tidepool/tidepool/internal/ranking"
	"github.com/tidepool/tidepool/sim/baseline"
)

func newCompareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare TRACE...",
		Short: "Replay a trace against every policy, side by side",
		Long: `Replay a trace against Tidepool, the best fixed size, and every rival at its stock settings.

Policies that meet the goal come first, the cheapest at the top. The rest are marked, whatever they cost.`,
		Example: "  simulate compare day.csv --start-delay 2s --target-wait 200ms --tuned",
	}
	cmd.Flags().SortFlags = false
	tuned := cmd.Flags().Bool("tuned", false, "give each rival its best setting for this trace; Tidepool stays untuned")
	asJSON := cmd.Flags().Bool("json", false, "print the results as JSON")
	flags := addProblemFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		p, _, err := flags.load(cmd, paths)
		if err != nil {
			return err
		}
		trials, err := compare(cmd, p, *tuned)
		if err != nil {
			return nameFlags(err)
		}
		if *asJSON {
			return printComparisonJSON(cmd, trials, *tuned)
		}
		return printComparison(cmd.OutOrStdout(), p, trials, *tuned)
	}
	return cmd
}

// shortestForCron is the shortest trace in which a floor for each hour means anything.
const shortestForCron = 12 * time.Hour

// compare returns a trial of each policy, the best first.
func compare(cmd *cobra.Command, p baseline.Problem, tuned bool) ([]baseline.Trial, error) {
	if err := cmp.Or(checkSteps(cmd, p), fitMemory(len(p.Tasks), memoryLeft())); err != nil {
		return nil, err
	}
	bar := newProgress(cmd, "comparing")
	defer bar.close()
	var searched, asTheyAre []baseline.Rival
	for _, r := range policies.For(p.Model) {
		switch name := r.Name(); {
		case name == "cron" && p.Tasks[len(p.Tasks)-1].Arrival < shortestForCron:
		case name == "fixed", name == "cron", tuned && r != policies.Adaptive: // the first two have no stock setting
			searched = append(searched, r)
		default:
			asTheyAre = append(asTheyAre, r)
		}
	}
	p.Thorough = true
	trials, err := p.Try(bar.attach(cmd.Context()), asTheyAre...)
	if err != nil {
		return nil, err
	}
	if err := checkScored(trials[0].Result); err != nil {
		return nil, err
	}
	found, err := p.Tune(bar.attach(cmd.Context()), searched...)
	if err != nil {
		return nil, err
	}
	trials = append(trials, found...)
	slices.SortStableFunc(trials, func(a, b baseline.Trial) int { return ranking.Compare(a.Result, b.Result, p.Config, p.Model) })
	return trials, nil
}

func printComparisonJSON(cmd *cobra.Command, trials []baseline.Trial, tuned bool) error {
	var list []trialJSON
	for _, t := range trials {
		list = append(list, newTrialJSON(t))
	}
	return printJSON(cmd, struct {
		Tuned    bool        `json:"tuned"`
		Policies []trialJSON `json:"policies"`
	}{tuned, list})
}

func printComparison(w io.Writer, p baseline.Problem, trials []baseline.Trial, tuned bool) error {
	note := "The fixed size was chosen with hindsight; the rivals have their stock settings."
	if slices.ContainsFunc(trials, func(t baseline.Trial) bool { return t.Rival.Name() == "cron" }) {
		note = "The fixed size and cron's setting were chosen with hindsight; the other rivals have their stock settings."
	}
	if tuned {
		note = "Each rival's setting was chosen with hindsight."
	}
	_, err := fmt.Fprintf(w, "Goal: %s.\n\n%s\n\"adaptive\" is Tidepool, untuned. %s\n", describeGoal(p.Config), trialTable(p, trials), note)
	return err
}
