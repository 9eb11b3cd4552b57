package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/policies"
	"github.com/tidepool/tidepool/internal/simrun"
)

// staleTrace is the age at which a controller refuses a saved state.
const staleTrace = 5 * 7 * 24 * time.Hour

func newLearnCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "learn TRACE...",
		Short: "Learn a trace's schedule, for a pool to start from",
		Long: `Learn a trace's schedule, and write it to a file for a pool to start from:

  cfg.Store = controller.File("pool.state")

The trace needs dates, or else --start. A pool refuses the file once the trace's end is five weeks old.`,
		Example: "  simulate learn access.log --start-delay 2m --target-wait 2s --interval 15s -o pool.state",
	}
	cmd.Flags().SortFlags = false
	output := cmd.Flags().StringP("output", "o", "", "write to `FILE`")
	flags := addProblemFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		return learn(cmd, flags, paths, *output)
	}
	return cmd
}

func learn(cmd *cobra.Command, flags problemFlags, paths []string, output string) error {
	if output == "" {
		return usagef("learn needs --output FILE")
	}
	if err := checkOutput("--output", output, paths); err != nil {
		return err
	}
	p, _, err := flags.load(cmd, paths)
	switch {
	case err != nil:
		return err
	case p.Model.Slots > 0:
		return usagef("--scaler does not go with learn: the scaler learns from Prometheus's history")
	case p.Model.StartDelay <= p.Config.TargetWait:
		return usagef("workers that start within the target wait need no schedule: give a --start-delay above %v", p.Config.TargetWait)
	case p.Model.Start.IsZero():
		return errors.New("the trace has no dates: say when its first task arrived with --start, such as 2026-03-02T00:00:00Z")
	}
	learnt := new(freshStore)
	p.Config.Store, p.Config.NoCeiling, p.Config.InitialLimit = learnt, true, 0 // a model says nothing of the real limit
	trial, err := replay(cmd, p, policies.Adaptive, simrun.Observer{})
	if err != nil {
		return err
	}
	if len(*learnt) == 0 {
		return fmt.Errorf("the trace is over within one --interval (%v), so nothing was learnt", p.Config.Interval)
	}
	if err := controller.File(output).Save(*learnt); err != nil {
		return err
	}
	end := p.Model.Start.Add(trial.Result.End)
	if time.Since(end) > staleTrace {
		fmt.Fprintln(cmd.ErrOrStderr(), "note: the trace ended over five weeks ago, so a pool will refuse the file as stale.")
	}
	var facts factSheet
	facts.add("Learnt", "from %s to %s", p.Model.Start.Format(time.RFC3339), end.Format(time.RFC3339))
	if facts.addLines("Schedule", trial.Result.Schedule); trial.Result.Schedule == "" {
		facts.add("Schedule", "none found")
	}
	return facts.print(cmd.OutOrStdout())
}

// A freshStore holds nothing at first.
type freshStore []byte

func (s *freshStore) Load() ([]byte, error) { return *s, nil }

func (s *freshStore) Save(data []byte) error {
	*s = data
	return nil
}
