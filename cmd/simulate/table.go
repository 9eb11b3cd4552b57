package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/internal/policies"
	"github.com/tidepool/tidepool/internal/ranking"
	"github.com/tidepool/tidepool/sim/baseline"
)

// A column of a table of trials.
type column struct {
	heading string
	numeric bool
	cell    func(baseline.Trial) string
}

var (
	policyColumn = column{"policy", false, func(t baseline.Trial) string { return t.Rival.Name() }}
	goalColumn   = column{"goal", false, verdict}
	withinColumn = column{"within target", true, func(t baseline.Trial) string { return formatShare(t.Result.WithinTarget) }}
	p99Column    = column{"p99 wait", true, func(t baseline.Trial) string { return formatTime(t.Result.WaitP99) }}
	costColumn   = column{"worker-seconds", true, func(t baseline.Trial) string { return format.Amount(t.Result.WorkerSeconds) }}
	wasteColumn  = column{"waste", true, func(t baseline.Trial) string { return fmt.Sprintf("%.3f", t.Result.Waste()) }}
	startsColumn = column{"starts", true, func(t baseline.Trial) string { return format.Grouped("%d", t.Result.WorkerStarts) }}
	lossColumn   = column{"rejected", true, func(t baseline.Trial) string { return format.Grouped("%d", t.Result.Rejected) }}
	workColumn   = column{"successes/s", true, func(t baseline.Trial) string { return format.Amount(t.Result.Goodput) }}
	knobsColumn  = column{"setting", false, describeKnobs}
)

// longestKnob is the most of a knob's value that a table shows. JSON has all of it.
const longestKnob = 30

func describeKnobs(t baseline.Trial) string {
	args := policies.Flags(t.Rival)
	for i, arg := range args {
		if len(arg) > longestKnob {
			args[i] = arg[:longestKnob] + "…"
		}
	}
	return strings.Join(args, " ")
}

func verdict(t baseline.Trial) string {
	if t.Met {
		return "met"
	}
	return "MISSED"
}

// trialTable shows successes too wherever a policy can lose some.
func trialTable(p baseline.Problem, trials []baseline.Trial) string {
	columns := []column{policyColumn, goalColumn, withinColumn, p99Column, costColumn, wasteColumn, startsColumn, lossColumn}
	if ranking.Contended(p.Model) || slices.ContainsFunc(trials, func(t baseline.Trial) bool { return t.Result.Failed > 0 }) {
		columns = append(columns, workColumn)
	}
	return table(trials, append(columns, knobsColumn)...)
}

func table(trials []baseline.Trial, columns ...column) string {
	rows := make([][]string, 1+len(trials))
	for _, c := range columns {
		rows[0] = append(rows[0], c.heading)
		for i, t := range trials {
			rows[1+i] = append(rows[1+i], c.cell(t))
		}
	}
	return format.Table(rows, func(i int) bool { return columns[i].numeric })
}

// A factSheet is a table of labels and their values.
type factSheet [][]string

func (f *factSheet) add(label, layout string, args ...any) {
	*f = append(*f, []string{label, format.Grouped(layout, args...)})
}

// addLines adds a row for each line of text.
func (f *factSheet) addLines(label, text string) {
	for line := range strings.Lines(text) {
		f.add(label, "%s", strings.TrimSpace(line))
		label = ""
	}
}

func (f *factSheet) print(w io.Writer) error {
	_, err := io.WriteString(w, format.Table(*f, func(int) bool { return false }))
	return err
}

// printJSON writes a command's result to standard output.
func printJSON(cmd *cobra.Command, result any) error {
	enc := json.NewEncoder(cmd.OutOrStdout())
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(result)
}
