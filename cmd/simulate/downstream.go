package main

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tidepool/tidepool/sim"
)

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
