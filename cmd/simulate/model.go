package main

import (
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/sim"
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

// maxSlots is far more tasks than one replica runs at once.
const maxSlots = 100_000

// modelFlags are the flags that make a [sim.Model].
type modelFlags struct {
	set             *pflag.FlagSet
	spec            sim.Model
	kind            string
	scaler          bool
	slots           int
	changes, stalls []string
}

func addModelFlags(cmd *cobra.Command) *modelFlags {
	m := &modelFlags{set: pflag.NewFlagSet("model", pflag.ContinueOnError), spec: sim.Model{Replicas: 1}, slots: 1}
	m.set.SortFlags = false
	m.set.Var(timeValue(&m.spec.StartDelay, 0), "start-delay", "`time` that a new worker takes to become ready")
	m.set.StringVar(&m.kind, "for", "", "what is being sized: `pool|database|gate`; a gate stands for ants, pond and HTTP too (see also --scaler)")
	m.set.BoolVar(&m.scaler, "scaler", false, "size a Kubernetes workload as the scaler does: from totals, at each --interval (15s), in whole replicas")
	m.set.Var(countValue(&m.slots, 1, maxSlots), "slots", "`number` of workers in one replica, with --scaler; sizes and bounds still count workers")
	m.set.TimeVar(&m.spec.Start, "start", time.Time{}, []string{time.RFC3339}, "`date` of the first arrival, such as 2026-03-02T00:00:00Z, if the trace has none")
	m.set.Var(timeValue(&m.spec.Warmup, 0), "warmup", "`time` at the beginning that is not scored")
	m.set.Var(timeValue(&m.spec.Until, 1), "until", "end the run at this `time`, whatever work is left")
	m.set.Var(countValue(&m.spec.QueueLimit, 1, maxCount), "queue-limit", "reject a task when this `number` already wait")
	m.set.Var(timeValue(&m.spec.Deadline, 1), "deadline", "`time` after its arrival at which a waiting task expires, and a running one fails")
	m.set.Var(countValue(&m.spec.Retries, 0, 1000), "retries", "`number` of times that a rejected, overloaded or late task is submitted again")
	m.set.Var(countValue(&m.spec.Callers, 1, maxCount), "callers", "`number` of callers that each submit a task when their last ends; arrival times are not used")
	m.set.Var(countValue(&m.spec.Replicas, 1, simrun.MaxReplicas), "replicas", "`number` of pools that share the tasks and the downstream")
	m.set.Var(timeValue(&m.spec.ClockSkew, 0), "clock-skew", "most `time` by which the replicas' clocks differ")
	m.set.AddFlagSet(conditionFlags(&m.spec.Downstream.Conditions))
	m.set.StringArrayVar(&m.changes, "change", nil, "change the downstream in mid-run, by `TIME:FLAG=VALUE` such as 5m:capacity=4; may be repeated")
	m.set.StringArrayVar(&m.stalls, "stall", nil, "stop all running tasks for a while, by `TIME:LENGTH` such as 5m:2s; may be repeated")
	cmd.Flags().AddFlagSet(m.set)
	return m
}

// model returns the model. Its TargetWait is left to the goal.
func (m *modelFlags) model(seed uint64) (model sim.Model, err error) {
	model = m.spec
	model.Seed, model.Database = seed, m.kind == string(evidence.Database)
	if !slices.Contains([]evidence.Kind{"", evidence.Pool, evidence.Database, evidence.Gate}, evidence.Kind(m.kind)) {
		return model, usagef("--for is %q, and must be pool, database or gate; for Kubernetes, pass --scaler", m.kind)
	} else if m.kind != "" && m.scaler {
		return model, usagef("--for does not go with --scaler")
	}
	if m.scaler {
		model.Slots = m.slots
	} else if m.set.Changed("slots") {
		return model, usagef("--slots needs --scaler")
	}
	if model.Until > 0 && model.Until <= model.Warmup {
		return model, usagef("--until (%v) must be later than --warmup (%v), or nothing is scored", model.Until, model.Warmup)
	}
	model.Downstream.Changes, err = planChanges(model.Downstream.Conditions, m.changes, m.stalls)
	return model, err
}
