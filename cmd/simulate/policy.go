package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tidepool/tidepool/internal/policies"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
)

// policyNames lists the policies that can run in a model.
func policyNames(model sim.Model) string {
	var names []string
	for _, p := range policies.For(model) {
		names = append(names, p.Name())
	}
	return strings.Join(names, ", ")
}

// policyFlags are --policy, and a flag for each knob of each rival.
type policyFlags struct {
	name   string
	knobs  *pflag.FlagSet
	owners map[string][]string // the policies that have each knob
}

func addPolicyFlags(cmd *cobra.Command) *policyFlags {
	f := &policyFlags{knobs: pflag.NewFlagSet("knobs", pflag.ContinueOnError), owners: map[string][]string{}}
	cmd.Flags().StringVar(&f.name, "policy", policies.Adaptive.Name(), "`name` of the policy: "+policyNames(sim.Model{}))
	for _, r := range baseline.Catalogue() {
		for _, k := range baseline.Knobs(r) {
			switch f.owners[k.Name] = append(f.owners[k.Name], r.Name()); {
			case f.knobs.Lookup(k.Name) != nil:
			case policies.IsSwitch(k):
				f.knobs.Bool(k.Name, false, k.Usage)
			default:
				f.knobs.String(k.Name, "", k.Usage) // as text, since only the chosen policy can judge it
			}
		}
	}
	f.knobs.VisitAll(func(flag *pflag.Flag) { flag.Usage += " (" + strings.Join(f.owners[flag.Name], ", ") + ")" })
	cmd.Flags().AddFlagSet(f.knobs)
	return f
}

// choose returns the policy, with its knobs set.
func (f *policyFlags) choose() (baseline.Rival, error) {
	all := policies.For(sim.Model{})
	i := slices.IndexFunc(all, func(p baseline.Rival) bool { return p.Name() == f.name })
	if i < 0 {
		return nil, usagef("unknown --policy %q: choose from %s", f.name, policyNames(sim.Model{}))
	}
	chosen := all[i]
	var stray error
	f.knobs.VisitAll(func(flag *pflag.Flag) {
		if owners := f.owners[flag.Name]; flag.Changed && !slices.Contains(owners, f.name) {
			stray = usagef("--%s does not apply to --policy %s, only to %s", flag.Name, f.name, strings.Join(owners, ", "))
		}
	})
	if stray != nil {
		return nil, stray
	}
	for _, k := range baseline.Knobs(chosen) {
		if flag := f.knobs.Lookup(k.Name); flag.Changed {
			if err := k.Value.Set(flag.Value.String()); err != nil {
				return nil, usagef("--%w", err)
			}
		}
	}
	if fixed, isFixed := chosen.(*baseline.Fixed); isFixed && fixed.Size == 0 {
		return nil, usagef("--policy fixed needs --size; 'simulate compare' finds the best one")
	}
	return chosen, nil
}

// stockSettings lists each rival's knobs, for the help.
func stockSettings() string {
	var text strings.Builder
	for _, r := range baseline.Catalogue()[1:] { // a fixed size has no stock setting
		fmt.Fprintf(&text, "\n  %-10s", r.Name())
		for _, k := range baseline.Knobs(r) {
			if !policies.IsSwitch(k) {
				fmt.Fprintf(&text, " --%s %s", k.Name, k.DefValue)
			}
		}
	}
	return text.String()
}

// policyArgs returns the arguments of "simulate run" that select r.
func policyArgs(r baseline.Rival) []string {
	return append([]string{"--policy", r.Name()}, policies.Flags(r)...)
}
