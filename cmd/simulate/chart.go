package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/tidepool/tidepool/internal/simrun"
)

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
