package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/internal/outfile"
)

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

func describeGoal(cfg controller.Config) string {
	return fmt.Sprintf("%.8g%% of tasks start within %v", 100*cfg.TargetShare, cfg.TargetWait)
}

func formatShare(share float64) string { return format.Share(share, 2) }

// formatTime keeps three digits, or whole seconds.
func formatTime[T ~int64](length T) string {
	d, unit := time.Duration(length), time.Nanosecond
	for unit < time.Second && d >= 1000*unit {
		unit *= 10
	}
	if d >= time.Minute {
		unit = time.Second
	}
	return d.Round(unit).String()
}

// checkOutput refuses, before the long work begins, a file that could not be written. An empty path asks for none.
func checkOutput(flag, path string, inputs []string) error {
	switch path {
	case "":
		return nil
	case "-":
		return usagef("%s needs a file, since the result goes to standard output", flag)
	default:
		return outfile.Check(path, inputs)
	}
}
