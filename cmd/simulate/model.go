package main

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/sim"
)

// addGoalFlags returns the Config that the flags fill in.
func addGoalFlags(cmd *cobra.Command) *controller.Config {
	cfg := new(controller.Config{Min: 1, Max: 1000}.WithDefaults())
	flags := cmd.Flags()
	flags.Var(countValue(&cfg.Min, 0, maxCount), "min", "least `number` of workers")
	flags.Var(countValue(&cfg.Max, 1, maxCount), "max", "greatest `number` of workers")
	flags.Var(bounded(&cfg.TargetWait, time.ParseDuration, 0, source.MaxSpan, "a duration such as 10ms, or 0 to make any wait a miss"),
		"target-wait", "`time` that a task may wait for a worker")
	flags.Var(bounded(&cfg.TargetShare, parseNumber, math.SmallestNonzeroFloat64, math.Nextafter(1, 0), "above 0 and below 1, such as 0.99"),
		"target-share", "`share` of tasks that should start within --target-wait")
	flags.Var(timeValue(&cfg.Interval, time.Millisecond), "interval", "`time` between Tidepool's samples")
	flags.Var(countValue(&cfg.InitialLimit, 1, maxCount), "initial-limit", "`number` of tasks that Tidepool runs at once at first, in place of --max")
	flags.BoolVar(&cfg.NoCeiling, "no-ceiling", false, "keep Tidepool's limit at --max, with no experiments")
	return cfg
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

const (
	maxCoefficient = 1e3 // real contention coefficients are far below 1
	maxSlowdown    = 1e3
)

// conditionFlags returns the flags that describe the downstream. Each can also be set by --change.
func conditionFlags(c *sim.Conditions) *pflag.FlagSet {
	set := pflag.NewFlagSet("downstream", pflag.ContinueOnError)
	set.Var(parsed(c, func(text string) (sim.Conditions, error) { return withContention(*c, text) }),
		"contention", "given `ALPHA,BETA`, n tasks at once each take 1 + ALPHA(n-1) + BETA n(n-1) times as long")
	set.Var(countValue(&c.Capacity, 0, maxCount), "capacity", "`number` of tasks that the downstream runs at full speed; more share it")
	set.Var(numberValue(&c.Slowdown, 1/maxSlowdown, maxSlowdown), "slowdown", "`factor` on every task's length, at any concurrency")
	set.Var(numberValue(&c.FailureShare, 0, 1), "failure-share", "`share` of tasks that fail, at any concurrency")
	set.Var(countValue(&c.OverloadAbove, 0, maxCount), "overload-above", "`number` of tasks at once above which the excess fails as overloads")
	set.Var(countValue(&c.RefuseAbove, 0, maxCount), "refuse-above", "`number` of tasks that the downstream accepts at once; more fail fast as overloads")
	set.Var(numberValue(&c.RefuseShare, 0, 1), "refuse-share", "`share` of tasks that fail fast as overloads, at any concurrency; 1 is an outage")
	return set
}

func withContention(c sim.Conditions, text string) (sim.Conditions, error) {
	alpha, beta, _ := strings.Cut(text, ",")
	if numberValue(&c.Alpha, 0, maxCoefficient).Set(strings.TrimSpace(alpha)) != nil ||
		numberValue(&c.Beta, 0, maxCoefficient).Set(strings.TrimSpace(beta)) != nil {
		return c, errors.New("it must be ALPHA,BETA, each from 0 to 1000, such as 0.02,0.001")
	}
	return c, nil
}

// An edit is one thing that happens to the downstream.
type edit struct {
	at          time.Duration
	stalls      int    // +1 as one begins, -1 as it ends
	flag, value string // for a --change
}

// planChanges returns the whole conditions after each --change and --stall.
func planChanges(conditions sim.Conditions, changes, stalls []string) ([]sim.Change, error) {
	edits, err := parseEdits(changes, stalls)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.at, b.at) })
	flags, stalled := conditionFlags(&conditions), 0
	var plan []sim.Change
	for _, e := range edits {
		if e.stalls != 0 {
			stalled += e.stalls
			conditions.Stalled = stalled > 0
		} else if flag := flags.Lookup(e.flag); flag == nil {
			return nil, usagef("--change cannot set %q: choose contention, capacity, slowdown, failure-share, overload-above, refuse-above or refuse-share", e.flag)
		} else if err := flag.Value.Set(e.value); err != nil {
			return nil, usagef("--change sets %s to %q: %w", e.flag, e.value, err)
		}
		plan = append(plan, sim.Change{At: e.at, Conditions: conditions})
	}
	return plan, nil
}

func parseEdits(changes, stalls []string) ([]edit, error) {
	var edits []edit
	for _, text := range changes {
		at, setting, ok := cutTime(text)
		flag, value, assigns := strings.Cut(setting, "=")
		if !ok || !assigns {
			return nil, usagef("--change is %q, and must be TIME:FLAG=VALUE, such as 5m:capacity=4", text)
		}
		edits = append(edits, edit{at: at, flag: flag, value: value})
	}
	for _, text := range stalls {
		at, rest, ok := cutTime(text)
		var length time.Duration
		if !ok || timeValue(&length, 1).Set(rest) != nil {
			return nil, usagef("--stall is %q, and must be TIME:LENGTH, such as 5m:2s", text)
		}
		edits = append(edits, edit{at: at, stalls: +1}, edit{at: at + length, stalls: -1})
	}
	return edits, nil
}

// cutTime splits "5m:rest".
func cutTime(text string) (at time.Duration, rest string, ok bool) {
	before, rest, found := strings.Cut(text, ":")
	ok = found && timeValue(&at, 0).Set(before) == nil
	return at, rest, ok
}
