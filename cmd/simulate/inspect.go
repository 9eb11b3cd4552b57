package main

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim/trace"
)

func newInspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "inspect TRACE...",
		Short:   "Show what a trace holds, and how it was understood",
		Example: "  simulate inspect access.log\n  simulate inspect requests-per-minute.csv --service lognormal:200ms",
	}
	input := addInputFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print the result as JSON")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		t, err := input.read(cmd, paths)
		if err != nil {
			return err
		}
		bar := newProgress(cmd, "measuring")
		summary := workload.Summarize(t.Tasks)
		bar.close()
		if *asJSON {
			return printJSON(cmd, newInspectionJSON(t, summary))
		}
		return printInspection(cmd.OutOrStdout(), t, summary)
	}
	return cmd
}

type inspectionJSON struct {
	Format  string          `json:"format"`
	Columns []source.Column `json:"columns"`
	Tasks   int             `json:"tasks"`
	Skipped int             `json:"skipped"`
	Dropped int             `json:"dropped"`
	Skips   []source.Skip   `json:"skips"`
	Notes   []string        `json:"notes"`
	Start   time.Time       `json:"start,omitzero"`
	workload.Summary
}

func newInspectionJSON(t *trace.Trace, s workload.Summary) inspectionJSON {
	skipped := 0
	for _, skip := range t.Source.Skips {
		skipped += skip.Rows
	}
	return inspectionJSON{
		Format: t.Source.Format, Columns: t.Source.Columns, Tasks: len(t.Tasks), Skipped: skipped, Dropped: t.Source.Dropped,
		Skips: append([]source.Skip{}, t.Source.Skips...), Notes: append([]string{}, t.Notes...), // lists, never null
		Start: t.Start, Summary: s,
	}
}

func printInspection(w io.Writer, t *trace.Trace, s workload.Summary) error {
	var facts factSheet
	facts.add("Format", "%s", t.Source.Format)
	for _, c := range t.Source.Columns {
		if c.Unit != "" {
			c.Role += " (" + c.Unit + ")"
		}
		facts.add("Column", "%q as the %s", c.Name, c.Role)
	}
	facts.add("Tasks", "%d", len(t.Tasks))
	for _, skip := range t.Source.Skips {
		facts.add("Skipped", "%v", skip)
	}
	if !t.Start.IsZero() {
		facts.add("Start", "%s", t.Start.Format(time.RFC3339))
	}
	facts.add("Span", "%s", formatTime(s.Span))
	facts.add("Longest gap", "%s, at %s", formatTime(s.LongestGap), formatTime(s.LongestGapAt))
	facts.add("Arrivals", "mean %s a second; %d in the busiest second, %d in the busiest minute", format.Amount(s.MeanRate), s.BusiestSecond, s.BusiestMinute)
	facts.add("Durations", "mean %s, p50 %s, p90 %s, p99 %s, longest %s",
		formatTime(s.Mean), formatTime(s.P50), formatTime(s.P90), formatTime(s.P99), formatTime(s.Longest))
	facts.add("Work", "%s worker-seconds", format.Amount(s.WorkSeconds))
	facts.add("Concurrency", "mean %s, peak %d, if no task waits", format.Amount(s.MeanConcurrency), s.PeakConcurrency)
	for _, note := range t.Notes {
		facts.add("Note", "%s", note)
	}
	return facts.print(w)
}
