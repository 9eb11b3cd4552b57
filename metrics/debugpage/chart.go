package debugpage

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tidepool/tidepool/internal/monitor"
)

// side is the width and the height of a chart's grid, which the page stretches to fit.
const side = 1000

type figures = monitor.Figures

// A chart has its labels outside the drawing, so that they keep their size on any screen.
type chart struct {
	Title       string
	Top, Middle string
	From, To    time.Time
	Lines       []line
}

type line struct {
	Name, Class string // the class gives its look in page.css
	Now         string
	Points      string
}

type plot struct {
	name, class string
	value       func(*figures) float32
}

func charts(r monitor.Report) []chart {
	busy := plot{"running", "second", func(f *figures) float32 { return f.Busy }}
	limit := plot{"limit", "first", func(f *figures) float32 { return f.Limit }}
	if r.KeyCount > 1 {
		limit.name = "lowest of a key"
	}
	return []chart{
		draw(&r, "Tasks a second", amount,
			plot{"arrived", "first", func(f *figures) float32 { return f.Arrived }},
			plot{"ended", "second", func(f *figures) float32 { return f.Completed }},
			plot{"failed", "third", func(f *figures) float32 { return f.Failed }},
			plot{"refused", "bad", func(f *figures) float32 { return f.Rejected }}),
		draw(&r, "Workers", amount,
			plot{"ready", "first", func(f *figures) float32 { return f.Workers }}, busy,
			plot{"suggested", "guide", func(f *figures) float32 { return f.Suggested }}),
		draw(&r, "Limit", amount, limit, busy,
			plot{"Max", "guide", func(f *figures) float32 { return f.Max }}),
		draw(&r, "Waits", seconds,
			plot{"p99", "first", func(f *figures) float32 { return f.P99Wait }},
			plot{"mean", "second", func(f *figures) float32 { return f.MeanWait }},
			plot{"target", "guide", func(f *figures) float32 { return f.TargetWait }}),
	}
}

func draw(r *monitor.Report, title string, format func(float32) string, plots ...plot) chart {
	history := r.History
	if len(history) == 0 {
		history = []figures{r.Now}
	}
	latest := &history[len(history)-1]
	span := latest.Time.Sub(history[0].Time).Truncate(time.Minute) + time.Minute
	var highest float32
	for _, p := range plots {
		for i := range history {
			highest = max(highest, p.value(&history[i]))
		}
	}
	top := roundUp(highest)
	c := chart{Title: title, Top: format(top), Middle: format(top / 2), From: latest.Time.Add(-span), To: latest.Time}
	for _, p := range plots {
		var points []byte
		for i := range history {
			f := &history[i]
			points = fmt.Appendf(points, "%d,%d ", side*f.Time.Sub(c.From)/span, int(side-side*p.value(f)/top))
		}
		c.Lines = append(c.Lines, line{p.name, p.class, format(p.value(latest)), string(points)})
	}
	return c
}

// roundUp returns a number above x whose half is round too.
func roundUp(x float32) float32 {
	if x <= 0 {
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
	if x >= 1 {
		return amount(x) + "\u00a0s"
	}
	return amount(1000*x) + "\u00a0ms"
}
