package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/outfile"
	"github.com/tidepool/tidepool/internal/report"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
	"github.com/tidepool/tidepool/sim/tune"
)

const maxPrice = 1e12

// untunable are the model's flags under which the trace's own load is not what is replayed.
var untunable = []string{"callers", "until"}

type tuneFlags struct {
	problemFlags
	current     baseline.Rival
	price       float64
	json, trust bool
	page, chart string
}

func newTuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune TRACE...",
		Short: "Say what to set, what it will save, and how sure that is",
		Long: `Say what to set, what it will save, and how sure that is.

The recommendation stays within --min and --max. Without --max, it suggests one
with room for twice the traffic. Without --interval, it may suggest a longer one
for a long, sparse trace. Every verdict ends with status 0.`,
		Example: `  simulate tune day.csv --start-delay 2s --target-wait 200ms --report day.html
  simulate tune day.csv --current 64 --price 0.12
  simulate tune day.csv --current hpa,utilization=0.6,hold=10m --json`,
	}
	var f tuneFlags
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(parsed(&f.current, parseCurrent), "current", "today's `setting`: a fixed size, or POLICY,KNOB=VALUE,... with the names that 'simulate run' takes")
	flags.Var(numberValue(&f.price, 0, maxPrice), "price", "`cost` of one worker for an hour, in any currency")
	flags.BoolVar(&f.trust, "trust-durations", false, "take the durations for work, even if they seem to hide a queue")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	flags.StringVar(&f.page, "report", "", "also write the report, with charts, to `FILE` as one HTML page")
	flags.StringVar(&f.chart, "chart", "", "also write load, pool size and waits over time to `FILE` as SVG")
	f.problemFlags = addProblemFlags(cmd)
	for _, name := range untunable {
		flags.Lookup(name).Hidden = true
	}
	cmd.RunE = f.run
	return cmd
}

func (f *tuneFlags) run(cmd *cobra.Command, paths []string) error {
	if err := f.check(cmd, paths); err != nil {
		return err
	}
	p, t, err := f.load(cmd, paths)
	if err != nil {
		return err
	}
	if err := fitMemory(len(p.Tasks), memoryLeft()); err != nil {
		return err
	}
	opts := tune.Options{Config: p.Config, Model: p.Model, For: f.model.kind, TrustDurations: f.trust, Current: f.current}
	if f.price > 0 && p.Model.Slots == 0 { // so workers cost something, even if they start at once
		opts.For = cmp.Or(opts.For, string(evidence.Pool))
	}
	if !cmd.Flags().Changed("max") {
		opts.Config.Max = 0
	}
	if !cmd.Flags().Changed("interval") {
		opts.Config.Interval = 0
	}
	bar := newProgress(cmd, "tuning")
	result, err := tune.Tune(bar.attach(cmd.Context()), t, opts)
	bar.close()
	if err != nil {
		return nameFlags(err)
	}

	r := f.newReport(cmd, paths, t, result)
	if f.json {
		err = printJSON(cmd, f.newTuneJSON(r))
	} else {
		err = r.WriteText(cmd.OutOrStdout())
	}
	return cmp.Or(err, writeIfAsked(f.page, paths, r.WriteHTML), writeIfAsked(f.chart, paths, r.WriteChart))
}

// parseCurrent reads a size, or a policy's name with any knobs that are not at their stock settings.
func parseCurrent(text string) (baseline.Rival, error) {
	if _, err := parseNumber(text); err == nil {
		text = "fixed,size=" + text
	}
	rival, err := baseline.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%w. Give a number of workers, or a rival policy such as hpa,utilization=0.6; 'simulate run --help' lists them", err)
	}
	if fixed, isFixed := rival.(*baseline.Fixed); isFixed && fixed.Size == 0 {
		return nil, errors.New("give the fixed size, as in --current 64")
	}
	return rival, nil
}

// check refuses what it can before the long work begins.
func (f *tuneFlags) check(cmd *cobra.Command, paths []string) error {
	for _, name := range untunable {
		if cmd.Flags().Changed(name) {
			return usagef("--%s does not apply to tune, which replays the whole trace at its own arrival times", name)
		}
	}
	if evidence.Kind(f.model.kind) == evidence.Gate && (f.model.spec.StartDelay > 0 || f.price > 0) {
		return usagef("--for gate takes no --start-delay or --price: a gate, like wrapped ants or pond, neither starts nor retires workers that cost something")
	}
	if f.page != "" && filepath.Clean(f.page) == filepath.Clean(f.chart) {
		return usagef("--report and --chart name the same file")
	}
	return cmp.Or(checkOutput("--report", f.page, paths), checkOutput("--chart", f.chart, paths))
}

func writeIfAsked(path string, inputs []string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	return outfile.Write(path, inputs, write)
}

func (f *tuneFlags) newReport(cmd *cobra.Command, paths []string, t *trace.Trace, result *tune.Result) report.Report {
	r := report.Report{Found: result.Evidence, Price: f.price, TuneCommand: commandLine("tune", paths, changedArgs(cmd.Flags()))}
	if found := result.Evidence; found.Recommended != nil {
		r.RunCommand = commandLine("run", paths, f.runArgs(found, found.Recommended.Setting))
	}
	names := make([]string, len(paths))
	for i, path := range paths {
		if names[i] = filepath.Base(path); path == "-" {
			names[i] = "standard input"
		}
	}
	r.Name = strings.Join(names, ", ")
	for _, s := range t.Source.Skips {
		r.Notes = append(r.Notes, fmt.Sprintf("Skipped %s.", s.String()))
	}
	for _, note := range t.Notes {
		r.Notes = append(r.Notes, fmt.Sprintf("In reading the trace, %s.", note))
	}
	return r
}
