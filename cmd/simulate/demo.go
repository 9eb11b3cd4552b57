package main

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/internal/policies"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
)

const (
	demoDay        = 24 * time.Hour
	demoTaskLength = 10 * time.Second
	demoStartDelay = 5 * time.Second
	demoTargetWait = time.Second
)

// demoProblem is a quiet night, a busy morning, a dip for lunch and an evening rush.
func demoProblem() (baseline.Problem, error) {
	swells := []struct{ hour, width, rate float64 }{{10.5, 2.4, 4}, {15, 2.2, 3.4}, {20.2, 1, 6.2}}
	load := make([]trace.Segment, demoDay/time.Minute)
	for minute := range load {
		load[minute] = trace.Segment{Length: time.Minute, Rate: 0.5}
		for _, s := range swells {
			away := (float64(minute)/60 - s.hour) / s.width
			load[minute].Rate += s.rate * math.Exp(-away*away)
		}
	}
	tasks, err := trace.Generate(load, trace.Lognormal(demoTaskLength, 1), defaultSeed)
	return baseline.Problem{
		Tasks:  tasks,
		Model:  sim.Model{StartDelay: demoStartDelay, TargetWait: demoTargetWait},
		Config: controller.Config{Min: 1, Max: 1000, TargetWait: demoTargetWait, Interval: time.Second}.WithDefaults(),
	}, err
}

func demonstrate(cmd *cobra.Command, _ []string) error {
	p, err := demoProblem()
	if err != nil {
		return err
	}
	c := chart{colour: wantsColour(cmd.OutOrStdout())}
	ours, err := replay(cmd, p, policies.Adaptive, simrun.Observer{Every: chartStep, Snapshot: c.add})
	if err != nil {
		return err
	}
	bar := newProgress(cmd, "finding the best fixed size")
	tuned, err := p.Tune(cmd.Context(), &baseline.Fixed{})
	bar.close()
	if err != nil {
		return err
	}
	fixed := tuned[0]
	c.fixed = fixed.Result.PeakWorkers

	name := column{"", false, func(t baseline.Trial) string {
		if t.Rival == ours.Rival {
			return "Tidepool"
		}
		return fmt.Sprintf("Best fixed size: %d", c.fixed)
	}}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.Join([]string{
		format.Grouped("A generated day: %d tasks of %v on average. A worker takes %v to start.", len(p.Tasks), demoTaskLength, demoStartDelay),
		"The goal: " + describeGoal(p.Config) + ".\n",
		c.String(),
		table([]baseline.Trial{ours, fixed}, name, goalColumn, withinColumn, p99Column, costColumn, wasteColumn),
		conclusion(ours, fixed) + "\n",
		"Try a trace of your own with 'simulate compare TRACE', or see 'simulate --help'.",
	}, "\n"))
	return err
}

func conclusion(ours, fixed baseline.Trial) string {
	change, direction := ours.Result.WorkerSeconds/fixed.Result.WorkerSeconds-1, "less"
	if change > 0 {
		direction = "more"
	}
	outcome := "met"
	if !ours.Met {
		outcome = "missed"
	}
	return fmt.Sprintf("Untuned, Tidepool %s the goal with %.0f%% %s worker time than the best fixed\nsize, which was chosen with hindsight. Waste is idle time per second of work.",
		outcome, 100*math.Abs(change), direction)
}
