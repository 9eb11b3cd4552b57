package main

import (
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/source"
)

// goalFlags are the flags that make a [controller.Config].
type goalFlags struct {
	cfg controller.Config
}

func addGoalFlags(cmd *cobra.Command) *goalFlags {
	g := &goalFlags{cfg: controller.Config{Min: 1, Max: 1000}.WithDefaults()}
	flags := cmd.Flags()
	flags.Var(countValue(&g.cfg.Min, 0, maxCount), "min", "least `number` of workers")
	flags.Var(countValue(&g.cfg.Max, 1, maxCount), "max", "greatest `number` of workers")
	flags.Var(bounded(&g.cfg.TargetWait, time.ParseDuration, 0, source.MaxSpan, "a duration such as 10ms, or 0 to make any wait a miss"),
		"target-wait", "`time` that a task may wait for a worker")
	flags.Var(bounded(&g.cfg.TargetShare, parseNumber, math.SmallestNonzeroFloat64, math.Nextafter(1, 0), "above 0 and below 1, such as 0.99"),
		"target-share", "`share` of tasks that should start within --target-wait")
	flags.Var(timeValue(&g.cfg.Interval, time.Millisecond), "interval", "`time` between Tidepool's samples")
	flags.Var(countValue(&g.cfg.InitialLimit, 1, maxCount), "initial-limit", "`number` of tasks that Tidepool runs at once at first, in place of --max")
	flags.BoolVar(&g.cfg.NoCeiling, "no-ceiling", false, "keep Tidepool's limit at --max, with no experiments")
	return g
}

// config returns the goal, with its defaults filled in.
func (g *goalFlags) config() (controller.Config, error) {
	if g.cfg.Min > g.cfg.Max {
		return controller.Config{}, usagef("--min (%d) is above --max (%d)", g.cfg.Min, g.cfg.Max)
	}
	if g.cfg.InitialLimit > 0 && g.cfg.NoCeiling {
		return controller.Config{}, usagef("--no-ceiling keeps the limit at --max, so it cannot go with --initial-limit")
	}
	cfg := g.cfg
	cfg.TargetWait = max(cfg.TargetWait, time.Nanosecond) // to a Config, 0 means the default
	return cfg, nil
}
