package debugpage

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/tidepool/tidepool/internal/monitor"
)

const (
	// side is the width and the height of a chart's grid, which the page stretches to fit.
	side = 1000
	// shortestSpan is the time that a new pool's charts cover.
	shortestSpan = 20 * time.Second
)

type figures = monitor.Figures

// A chart has its labels outside the drawing, so that they keep their size on any screen.
type chart struct {
	Title          string
	Top, Middle    string
	From, Half, To time.Time
	Lines          []line
}

type line struct {
	Name, Class string // the class gives its look in page.css
	Now         string
	Path        string
}

type plot struct {
	name, class string
	value       func(*figures) float32 // NaN leaves a gap
}

// charts leaves out the last two unless all are asked for.
func charts(r monitor.Report, all bool) []chart {
	busy := plot{"mean busy", "second", func(f *figures) float32 { return f.Busy }}
	limit := plot{"limit", "first", func(f *figures) float32 { return f.Limit }}
	if r.KeyCount > 1 {
		limit.name = "lowest of a key"
	}
	drawn := []chart{
		draw(&r, "Tasks a second", amount,
			plot{"arrived", "first", func(f *figures) float32 { return f.Arrived }},
			plot{"ended", "second", func(f *figures) float32 { return f.Completed }},
			plot{"failed", "third", func(f *figures) float32 { return f.Failed }},
			plot{"refused", "bad", func(f *figures) float32 { return f.Rejected }}),
		draw(&r, "Workers", amount,
			plot{"all", "first", func(f *figures) float32 { return f.Workers }}, busy,
			plot{"suggested", "guide", func(f *figures) float32 { return f.Suggested }}),
		draw(&r, "Limit", amount, limit, busy,
			plot{"Max", "guide", func(f *figures) float32 { return f.Max }}),
		draw(&r, "Waits of the tasks that started", seconds,
			plot{"p99 ≈", "first", func(f *figures) float32 { return ifAny(f.Started, f.P99Wait) }},
			plot{"mean", "second", func(f *figures) float32 { return ifAny(f.Started, f.MeanWait) }},
			plot{"target", "guide", func(f *figures) float32 { return f.TargetWait }}),
	}
	if !all {
		return drawn
	}
	return append(drawn,
		draw(&r, "Queue", amount, plot{"waiting", "first", func(f *figures) float32 { return f.Queued }}),
		draw(&r, "Task length", seconds, plot{"mean", "first", func(f *figures) float32 { return ifAny(f.Completed, f.TaskLength) }}))
}

// ifAny is NaN for a figure of no tasks, since 0 would say that all is well.
func ifAny(tasks, figure float32) float32 {
	if tasks == 0 {
		return float32(math.NaN())
	}
	return figure
}

func missing(x float32) bool { return math.IsNaN(float64(x)) }

func draw(r *monitor.Report, title string, format func(float32) string, plots ...plot) chart {
	history := r.History
	if len(history) == 0 {
		history = []figures{r.Now}
	}
	latest := &history[len(history)-1]
	span := max(shortestSpan, latest.Time.Sub(history[0].Time))
	highest := make([]float32, len(plots))
	for i, p := range plots {
		for j := range history {
			if y := p.value(&history[j]); y > highest[i] {
				highest[i] = y
			}
		}
	}
	top := roundUp(slices.Max(highest))
	c := chart{Title: title, Top: format(top), Middle: format(top / 2), From: latest.Time.Add(-span), Half: latest.Time.Add(-span / 2), To: latest.Time}
	for i, p := range plots {
		if highest[i] > 0 || i < 2 { // no line for failures that there never were
			c.Lines = append(c.Lines, line{p.name, p.class, format(p.value(latest)), c.path(history, p, top)})
		}
	}
	return c
}

func (c *chart) path(history []figures, p plot, top float32) string {
	var path []byte
	joined := false
	for i := range history {
		y := p.value(&history[i])
		if missing(y) {
			joined = false
			continue
		}
		step := "M%d %dl0 0" // a point that is alone shows as a dot
		if joined {
			step = " L%d %d"
		}
		path, joined = fmt.Appendf(path, step, side*history[i].Time.Sub(c.From)/c.To.Sub(c.From), int(side-side*y/top)), true
	}
	return string(path)
}

// roundUp returns a number above x whose half is round too.
func roundUp(x float32) float32 {
	if x == 0 || x == 1 { // so that a count has no fractions on its scale
		return 2
	}
	unit := float32(math.Pow10(int(math.Floor(math.Log10(float64(x))))))
	for _, step := range [...]float32{1.2, 1.6, 2, 3, 4, 6, 8, 10} {
		if x < step*unit {
			return step * unit
		}
	}
	return 12 * unit
}

// amount keeps two digits or more, and all of a whole number below 10,000.
func amount(x float32) string {
	switch {
	case x >= 1e6:
		return amount(x/1e6) + "M"
	case x >= 1e4:
		return amount(x/1e3) + "k"
	case x >= 9.95:
		return strconv.Itoa(int(x + 0.5))
	}
	return strconv.FormatFloat(math.Round(float64(x)*1000)/1000, 'g', 2, 64)
}

func seconds(x float32) string {
	switch {
	case missing(x):
		return "–"
	case x >= 1:
		return amount(x) + "\u00a0s"
	case x >= 1e-3 || x == 0:
		return amount(1e3*x) + "\u00a0ms"
	}
	return amount(1e6*x) + "\u00a0µs"
}
