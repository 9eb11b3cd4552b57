package main

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/tidepool/tidepool/internal/outfile"
	"github.com/tidepool/tidepool/internal/policies"
	"github.com/tidepool/tidepool/internal/ranking"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
)

type runFlags struct {
	problemFlags
	policy   *policyFlags
	json     bool
	timeline string
}

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run TRACE...",
		Short: "Replay a trace against one policy",
		Long:  "Replay a trace against one policy: Tidepool's own, a fixed size, or a rival.\n\nThe rivals' stock settings:\n" + stockSettings(),
		Example: `  simulate run day.csv --start-delay 2s --target-wait 200ms --timeline sizes.csv
  simulate run day.csv --policy fixed --size 40 --json
  simulate run day.csv --policy knative --utilization 0.5`,
	}
	var f runFlags
	cmd.Flags().SortFlags = false
	cmd.Flags().BoolVar(&f.json, "json", false, "print the result as JSON")
	cmd.Flags().StringVar(&f.timeline, "timeline", "", "write the state of the pool at each --interval to `FILE`, as CSV")
	f.problemFlags, f.policy = addProblemFlags(cmd), addPolicyFlags(cmd)
	cmd.RunE = f.run
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, paths []string) error {
	policy, err := f.policy.choose()
	if err != nil {
		return err
	}
	if err := checkOutput("--timeline", f.timeline, paths); err != nil {
		return err
	}
	p, _, err := f.load(cmd, paths)
	if err != nil {
		return err
	}
	var trial baseline.Trial
	if f.timeline == "" {
		trial, err = replay(cmd, p, policy, simrun.Observer{})
	} else {
		err = outfile.Write(f.timeline, paths, func(w io.Writer) error {
			t := newTimeline(w, p, policy == policies.Adaptive)
			trial, err = replay(cmd, p, policy, simrun.Observer{Every: p.Config.Interval, Snapshot: t.add})
			return cmp.Or(err, t.close())
		})
	}
	if err != nil {
		return err
	}
	if f.json {
		return printJSON(cmd, newTrialJSON(trial))
	}
	return printSummary(cmd.OutOrStdout(), p, trial)
}

// replay runs one policy, and shows its progress.
func replay(cmd *cobra.Command, p baseline.Problem, policy baseline.Rival, observer simrun.Observer) (baseline.Trial, error) {
	if policy == policies.Adaptive {
		if err := checkSteps(cmd, p); err != nil {
			return baseline.Trial{}, err
		}
	}
	bar := newProgress(cmd, "replaying")
	defer bar.close()
	observer.Progress = func(now simrun.Progress) error {
		bar.update(int64(now.Ended), int64(len(p.Tasks)))
		return nil
	}
	result, err := sim.Run(simrun.WithObserver(cmd.Context(), observer), p.Tasks, policy.Policy(p.Config), p.Model)
	return baseline.Trial{Rival: policy, Result: result, Met: ranking.Meets(result, p.Config)}, cmp.Or(nameFlags(err), checkScored(result))
}
