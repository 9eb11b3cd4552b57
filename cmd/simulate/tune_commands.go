package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/internal/policies"
	"github.com/tidepool/tidepool/sim/baseline"
)

// runArgs returns the flags with which "simulate run" gives a setting's figures again, on the same traces.
func (f *tuneFlags) runArgs(found *evidence.Evidence, s evidence.Setting) []string {
	args := policyArgs(s.Rival)
	add := func(flag string, value any) { args = append(args, "--"+flag, fmt.Sprint(value)) }
	if _, isFixed := s.Rival.(*baseline.Fixed); !isFixed {
		add("min", s.Config.Min)
		add("max", s.Config.Max)
		add("interval", s.Config.Interval)
	}
	add("target-wait", s.Config.TargetWait)
	add("target-share", s.Config.TargetShare)
	if s.Rival == policies.Adaptive && s.Config.InitialLimit > 0 {
		add("initial-limit", s.Config.InitialLimit)
	}
	if s.Rival == policies.Adaptive && s.Config.NoCeiling {
		args = append(args, "--no-ceiling")
	}
	args = slices.Concat(args, changedArgs(f.model.set), changedArgs(f.input.set))
	if found.Recording != nil && found.Recording.Simulated {
		add("contention", fmt.Sprintf("%v,%v", found.Model.Downstream.Alpha, found.Model.Downstream.Beta))
	}
	return args
}

var needsNoQuotes = regexp.MustCompile(`^[\w@%+=:,./µ-]+$`)

// commandLine returns a command to paste into a POSIX shell.
func commandLine(command string, paths, flags []string) string {
	words := slices.Concat([]string{"simulate", command}, paths, flags)
	for i, word := range words {
		if isPath := i >= 2 && i < 2+len(paths); isPath && word != "-" && strings.HasPrefix(word, "-") {
			word = "./" + word
		}
		if format.Printable(word) != word {
			word = "$'" + format.Printable(strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(word)) + "'"
		} else if !needsNoQuotes.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		words[i] = word
	}
	return strings.Join(words, " ")
}

// changedArgs returns the flags of set that were given, as arguments that give them again.
func changedArgs(set *pflag.FlagSet) []string {
	var args []string
	set.VisitAll(func(f *pflag.Flag) {
		if !f.Changed {
			return
		}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			for _, value := range list.GetSlice() {
				args = append(args, "--"+f.Name, value)
			}
		} else if f.NoOptDefVal != "" {
			args = append(args, "--"+f.Name+"="+f.Value.String())
		} else {
			args = append(args, "--"+f.Name, f.Value.String())
		}
	})
	return args
}
