package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/internal/policies"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
)

const (
	demoDay        = 24 * time.Hour
	demoTaskLength = 10 * time.Second
	demoStartDelay = 5 * time.Second
	demoTargetWait = time.Second
)

// demoProblem is a quiet night, a busy morning, a dip for lunch and an evening rush.
func demoProblem() (baseline.Problem, error) {
	swells := []struct{ hour, width, rate float64 }{{10.5, 2.4, 4}, {15, 2.2, 3.4}, {20.2, 1, 6.2}}
	load := make([]trace.Segment, demoDay/time.Minute)
	for minute := range load {
		load[minute] = trace.Segment{Length: time.Minute, Rate: 0.5}
		for _, s := range swells {
			away := (float64(minute)/60 - s.hour) / s.width
			load[minute].Rate += s.rate * math.Exp(-away*away)
		}
	}
	tasks, err := trace.Generate(load, trace.Lognormal(demoTaskLength, 1), defaultSeed)
	return baseline.Problem{
		Tasks:  tasks,
		Model:  sim.Model{StartDelay: demoStartDelay, TargetWait: demoTargetWait},
		Config: controller.Config{Min: 1, Max: 1000, TargetWait: demoTargetWait, Interval: time.Second}.WithDefaults(),
	}, err
}

func demonstrate(cmd *cobra.Command, _ []string) error {
	p, err := demoProblem()
	if err != nil {
		return err
	}
	c := chart{colour: wantsColour(cmd.OutOrStdout())}
	ours, err := replay(cmd, p, policies.Adaptive, simrun.Observer{Every: chartStep, Snapshot: c.add})
	if err != nil {
		return err
	}
	bar := newProgress(cmd, "finding the best fixed size")
	tuned, err := p.Tune(cmd.Context(), &baseline.Fixed{})
	bar.close()
	if err != nil {
		return err
	}
	fixed := tuned[0]
	c.fixed = fixed.Result.PeakWorkers

	name := column{"", false, func(t baseline.Trial) string {
		if t.Rival == ours.Rival {
			return "Tidepool"
		}
		return fmt.Sprintf("Best fixed size: %d", c.fixed)
	}}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.Join([]string{
		format.Grouped("A generated day: %d tasks of %v on average. A worker takes %v to start.", len(p.Tasks), demoTaskLength, demoStartDelay),
		"The goal: " + describeGoal(p.Config) + ".\n",
		c.String(),
		table([]baseline.Trial{ours, fixed}, name, goalColumn, withinColumn, p99Column, costColumn, wasteColumn),
		conclusion(ours, fixed) + "\n",
		"Try a trace of your own with 'simulate compare TRACE', or see 'simulate --help'.",
	}, "\n"))
	return err
}

func conclusion(ours, fixed baseline.Trial) string {
	change, direction := ours.Result.WorkerSeconds/fixed.Result.WorkerSeconds-1, "less"
	if change > 0 {
		direction = "more"
	}
	outcome := "met"
	if !ours.Met {
		outcome = "missed"
	}
	return fmt.Sprintf("Untuned, Tidepool %s the goal with %.0f%% %s worker time than the best fixed\nsize, which was chosen with hindsight. Waste is idle time per second of work.",
		outcome, 100*math.Abs(change), direction)
}

const (
	chartStep     = 20 * time.Minute // so that a day and its axis fit 80 columns
	chartColumns  = int(demoDay / chartStep)
	chartRows     = 15 // at most
	hoursPerLabel = 3
)

// A mark is a character of the chart, and its colour on a terminal.
type mark struct{ glyph, colour string }

var (
	blankMark = mark{" ", "0"}
	busyMark  = mark{"█", "34"}
	spareMark = mark{"░", "36"}
	fixedMark = mark{"─", "33"}
)

// A chart draws a day of a pool against a fixed size. Its columns are means, so area is cost.
type chart struct {
	colour        bool
	fixed         int
	busy, workers []float64
	previous      simrun.Totals
}

func wantsColour(w io.Writer) bool {
	f, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(f.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// add takes a snapshot at each multiple of chartStep.
func (c *chart) add(s simrun.Snapshot) {
	if len(c.busy) < chartColumns {
		c.busy = append(c.busy, (s.BusySeconds-c.previous.BusySeconds)/chartStep.Seconds())
		c.workers = append(c.workers, (s.WorkerSeconds-c.previous.WorkerSeconds)/chartStep.Seconds())
		c.previous = s.Totals
	}
}

func (c *chart) String() string {
	highest := float64(c.fixed)
	for _, w := range c.workers {
		highest = max(highest, w)
	}
	perRow := math.Ceil(highest / chartRows)
	rowOf := func(workers float64) int { return int(math.Round(workers / perRow)) }
	fixedRow := rowOf(float64(c.fixed))

	var text strings.Builder
	fmt.Fprintf(&text, "workers, %.0f-minute means   %s busy   %s spare in Tidepool   %s best fixed size\n",
		chartStep.Minutes(), c.paint(busyMark), c.paint(spareMark), c.paint(fixedMark))
	for row := rowOf(highest); row > 0; row-- {
		switch {
		case row == fixedRow:
			fmt.Fprintf(&text, "%4d ┤", c.fixed)
		case row%2 == fixedRow%2:
			fmt.Fprintf(&text, "%4.0f ┤", float64(row)*perRow)
		default:
			text.WriteString("     │")
		}
		var line strings.Builder
		for i := range c.busy {
			line.WriteString(c.paint(markAt(row, rowOf(c.busy[i]), rowOf(c.workers[i]), fixedRow)))
		}
		text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return text.String() + hourAxis()
}

func markAt(row, busy, workers, fixed int) mark {
	switch {
	case row <= busy:
		return busyMark
	case row <= workers:
		return spareMark
	case row == fixed:
		return fixedMark
	default:
		return blankMark
	}
}

func (c *chart) paint(m mark) string {
	if !c.colour || m == blankMark {
		return m.glyph
	}
	return "\x1b[" + m.colour + "m" + m.glyph + "\x1b[0m"
}

func hourAxis() string {
	width := int(hoursPerLabel * time.Hour / chartStep)
	axis, labels := "   0 ┼", "   00:00"
	for hour := hoursPerLabel; hour <= 24; hour += hoursPerLabel {
		axis += strings.Repeat("─", width-1) + "┬"
		labels += fmt.Sprintf("%*s", width, fmt.Sprintf("%02d:00", hour))
	}
	return axis + "\n" + labels + "\n"
}
