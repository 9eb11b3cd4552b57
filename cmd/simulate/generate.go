package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim/trace"
)

// A shape is one cycle of load, and the defaults that show it well.
type shape struct {
	cycle          func(base, peak float64, length time.Duration) []trace.Segment
	length, period time.Duration // a zero period is the whole length
}

var shapes = map[string]shape{
	"steady": {cycle: func(base, _ float64, length time.Duration) []trace.Segment { return workload.Steady(base, length) }, length: 10 * time.Minute},
	"step":   {cycle: workload.Step, length: 10 * time.Minute},
	"spike":  {cycle: workload.Spike, length: 10 * time.Minute},
	"daily":  {cycle: workload.Daily, length: 24 * time.Hour},
	"bursts": {cycle: workload.Bursts, length: 10 * time.Minute, period: time.Minute},
}

// maxRate is a task each nanosecond, which is as fine as a trace's clock goes.
const maxRate = 1e9

type generateFlags struct {
	shape          string
	rate, peak     float64
	length, period time.Duration
	service        trace.Service
	seed           uint64
}

func newGenerateCommand() *cobra.Command {
	g := generateFlags{rate: 10, service: trace.Lognormal(200*time.Millisecond, 1)}
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Write a synthetic trace",
		Long: `Write a synthetic trace, with Poisson arrivals, in one of these shapes:

  steady   --rate throughout
  step     --peak for the middle third, --rate before and after
  spike    --peak for a fiftieth of the time, in the middle
  daily    a smooth rise from --rate to --peak and back
  bursts   --peak for the first fifth of each minute, then --rate (0 for on/off)`,
		Example: "  simulate generate --shape step --rate 25 --peak 250 --service exponential:200ms -o step.csv",
		Args:    cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.StringVar(&g.shape, "shape", "steady", "steady, step, spike, daily or bursts")
	flags.Var(numberValue(&g.rate, 0, maxRate), "rate", "`tasks` a second, outside peaks")
	flags.Var(numberValue(&g.peak, 0, maxRate), "peak", "`tasks` a second at a peak (default 5 times --rate)")
	flags.Var(timeValue(&g.length, time.Millisecond), "length", "`time` that the trace lasts (default 10m, or 24h for daily)")
	flags.Var(timeValue(&g.period, time.Millisecond), "period", "`time` after which the shape repeats (default once; 1m for bursts, at most 24h for daily)")
	flags.Var(parsed(&g.service, trace.ParseService), "service", "task durations: "+serviceHelp+" (default lognormal:200ms)")
	flags.Uint64Var(&g.seed, "seed", defaultSeed, "seed for everything drawn at random")
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		tasks, err := g.generate(cmd)
		if err != nil {
			return err
		}
		return writeTrace(cmd, &trace.Trace{Tasks: tasks}, *output, nil)
	}
	return cmd
}

const serviceHelp = "`KIND:MEAN` (constant, uniform, exponential, lognormal or pareto), or a bare duration"

func (g generateFlags) generate(cmd *cobra.Command) ([]trace.Task, error) {
	s, known := shapes[g.shape]
	given := cmd.Flags().Changed
	switch {
	case !known:
		return nil, usagef("unknown --shape %q: choose steady, step, spike, daily or bursts", g.shape)
	case given("peak") && g.shape == "steady":
		return nil, usagef("--peak needs a --shape other than steady")
	}
	if !given("peak") {
		g.peak = 5 * g.rate
	}
	length := cmp.Or(g.length, s.length)
	period := cmp.Or(g.period, s.period, length)
	if g.shape == "daily" && !given("period") {
		period = min(length, s.length)
	}
	load, err := workload.Repeat(s.cycle(g.rate, g.peak, period), length)
	if err != nil {
		return nil, usagef("--period and --length: %w", err)
	}
	bar := newProgress(cmd, "generating")
	defer bar.close()
	tasks, err := trace.Generate(load, g.service, g.seed)
	if err != nil {
		return nil, usagef("--rate and --length: %w", err)
	}
	return tasks, nil
}
