package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/sim/trace"
)

// inputFlags are the flags of every command that reads a trace.
type inputFlags struct {
	set  *pflag.FlagSet
	opts trace.Options
}

// addInputFlags gives cmd the flags that say how to read a trace, and makes it require one.
func addInputFlags(cmd *cobra.Command) *inputFlags {
	in := &inputFlags{set: pflag.NewFlagSet("input", pflag.ContinueOnError)}
	defineInputFlags(in.set, &in.opts)
	cmd.Flags().AddFlagSet(in.set)
	listApart(cmd, in.set)
	cmd.Args = func(_ *cobra.Command, paths []string) error {
		if len(paths) == 0 {
			return errors.New("name a trace file, or - for standard input")
		}
		return nil
	}
	return in
}

// load reads and merges the traces, and says on standard error what it skipped or synthesised.
func (in *inputFlags) load(cmd *cobra.Command, paths []string) (*trace.Trace, error) {
	t, err := in.read(cmd, paths)
	if err != nil {
		return nil, err
	}
	for _, s := range t.Source.Skips {
		fmt.Fprintf(cmd.ErrOrStderr(), "note: skipped %v\n", s)
	}
	for _, note := range t.Notes {
		fmt.Fprintln(cmd.ErrOrStderr(), "note:", note)
	}
	return t, nil
}

// read is load without the notes.
func (in *inputFlags) read(cmd *cobra.Command, paths []string) (*trace.Trace, error) {
	bar := newProgress(cmd, "reading")
	defer bar.close()
	// Text already parsed would otherwise grow to the size of the tasks,
	// and since those hold no pointers, collecting more often costs little.
	defer debug.SetGCPercent(debug.SetGCPercent(25))
	defer runtime.GC()
	// A read from a terminal or an idle pipe cannot be cancelled, so Ctrl-C must not wait for it.
	var t *trace.Trace
	done := make(chan error, 1)
	go func() {
		var err error
		t, err = trace.Load(source.WithMemory(bar.attach(cmd.Context()), memoryLeft()), in.opts, paths...)
		done <- err
	}()
	select {
	case err := <-done:
		if _, inFlags := errors.AsType[source.OptionError](err); inFlags {
			return nil, usageError{err}
		}
		return t, err
	case <-cmd.Context().Done():
		return nil, cmd.Context().Err()
	}
}

const (
	defaultSeed = 1
	maxScale    = 1e8 // which turns one task into the most that a trace may hold
)

func defineInputFlags(set *pflag.FlagSet, o *trace.Options) {
	set.SortFlags = false
	set.StringVar(&o.From, "from", "", "drop arrivals before this `time`: a date, or a duration since the first arrival")
	set.StringVar(&o.To, "to", "", "drop arrivals from this `time` on")
	set.Var(parsed(&o.Match, regexp.Compile), "match", "keep only the rows or spans that match this `regexp`")
	set.Var(parsed(&o.Exclude, regexp.Compile), "exclude", "drop the rows or spans that match this `regexp`")
	set.Var(numberValue(&o.Scale, 1e-12, maxScale), "scale", "multiply the traffic by this `factor`")
	set.Var(parsed(&o.Service, trace.ParseService), "service", "durations for input that has none: "+serviceHelp)
	set.Uint64Var(&o.Seed, "seed", defaultSeed, "`number` that seeds everything drawn at random")
	set.BoolVar(&o.SkipBadRows, "skip-bad-rows", false, "count and leave out a table's bad rows, instead of stopping")

	set.Var(parsed(&o.Pattern, regexp.Compile), "pattern", "`regexp` for the lines of any text log, with the groups (?P<time>...) and (?P<duration>...)")
	set.StringVar(&o.TimeColumn, "time-column", "", "`name` of the field that holds the time, or its number if there is no header")
	set.Var(parsed(&o.TimeUnit, parseUnit), "time-unit", "`unit` of times that are bare numbers: s, ms, us or ns")
	set.StringVar(&o.Marks, "marks", "", "whether the time is a task's `start|end`")
	set.StringVar(&o.DurationColumn, "duration-column", "", "`name` of the field that holds the duration")
	set.Var(parsed(&o.DurationUnit, parseUnit), "duration-unit", "`unit` of durations that are bare numbers: s, ms, us or ns")
	set.StringVar(&o.EndColumn, "end-column", "", "`name` of the field that holds the end time, in place of a duration")
	set.Var(parsed(&o.Timezone, time.LoadLocation), "timezone", "`zone` of dates that name none, such as Europe/Paris (default UTC)")
	set.StringVar(&o.DateOrder, "date-order", "", "order of dates such as 01/02/2026: `dmy|mdy`")
	set.StringVar(&o.Decimal, "decimal", "", "decimal mark of numbers such as 1,234: `point|comma`")

	set.StringArrayVar(&o.CountColumns, "count-column", nil, "`name` of a field that holds tasks per interval; repeat it to sum several")
	set.StringArrayVar(&o.RateColumns, "rate-column", nil, "`name` of a field that holds tasks a second; repeat it to sum several")
	set.StringVar(&o.Cumulative, "cumulative", "", "whether the counts are running totals: `yes|no`")
	set.Var(timeValue(&o.Step, time.Microsecond), "step", "`time` that each count or rate covers (default the usual gap between rows)")
	set.BoolVar(&o.PerRequest, "per-request", false, "take each row for one task, even if the rows look like intervals or parts of tasks")
}

// parseUnit reads the name of a unit of time.
func parseUnit(name string) (time.Duration, error) {
	unit, err := time.ParseDuration(cmp.Or(map[string]string{"min": "1m", "d": "24h"}[name], "1"+name))
	if err != nil || strings.ContainsAny(name, "0123456789.") {
		return 0, errors.New("it must be ns, us, ms, s, min, h or d")
	}
	return unit, nil
}

// listApart puts the trace's flags under a heading of their own in cmd's help,
// where they would otherwise bury the command's own.
func listApart(cmd *cobra.Command, apart *pflag.FlagSet) {
	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		own := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
		own.SortFlags = cmd.Flags().SortFlags
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if apart.Lookup(f.Name) == nil {
				own.AddFlag(f)
			}
		})
		sections := []string{"Usage:\n  " + cmd.UseLine() + "\n"}
		if cmd.HasExample() {
			sections = append(sections, "Examples:\n"+cmd.Example+"\n")
		}
		sections = append(sections, "Flags:\n"+own.FlagUsages(), "Flags for reading the trace:\n"+apart.FlagUsages())
		cmd.Print(strings.Join(sections, "\n"))
		return nil
	})
}
