package report

import (
	"fmt"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/sim"
)

func (r Report) contention() section {
	rec := r.Found.Recording
	if rec == nil {
		return section{}
	}
	s := section{Title: "Throughput against concurrency"}
	if c := rec.Contention; c == nil {
		s.Parts = []part{{Text: "Concurrency varied too little in this recording to tell whether tasks slow each other."}}
	} else {
		s.Parts = []part{{Text: describeFit(c)}, {Figure: &figure{"Throughput against tasks running at once, measured and fitted", curve(c, rec.Peak)}}}
	}
	s.Parts = append(s.Parts, part{Text: fmt.Sprintf(
		"The recording never ran more than %d at once. Any size above that is extrapolated: throughput there may level off or collapse.", rec.Peak)})
	return s
}

func describeFit(c *evidence.Contention) string {
	text := fmt.Sprintf("With %.0f running at once, a task takes %s times as long as with %.0f. ",
		c.Measured[len(c.Measured)-1].Concurrency, withInterval(c.Slowdown, func(x float64) string { return fmt.Sprintf("%.2f", x) }), c.Measured[0].Concurrency)
	if !c.Fits {
		return "Durations vary with concurrency, but not as contention would make them. They are replayed as they were recorded."
	}
	if !c.Clear() {
		return text + "That is no clear sign of contention."
	}
	return text + fmt.Sprintf("The fitted Universal Scalability Law has α = %s and β = %s. A downstream that was slow at times for other reasons would look the same.",
		withInterval(c.Alpha, format.Amount), withInterval(c.Beta, format.Amount))
}

func curve(c *evidence.Contention, peak int) chart {
	var measured, fitted, beyond, high, low plotter.XYs
	for _, t := range c.Measured {
		measured = append(measured, plotter.XY{X: t.Concurrency, Y: t.PerSecond.Value})
	}
	for _, t := range c.Curve {
		point := plotter.XY{X: t.Concurrency, Y: t.PerSecond.Value}
		if !t.Extrapolated {
			fitted, beyond = append(fitted, point), nil
		}
		beyond = append(beyond, point)
		high = append(high, plotter.XY{X: t.Concurrency, Y: t.PerSecond.High})
		low = append(low, plotter.XY{X: t.Concurrency, Y: t.PerSecond.Low})
	}
	slices.Reverse(low)

	p := newPanel("Tasks completed a second", 220)
	p.X.Min, p.Y.Min, p.X.Label.Text = 0, 0, "Tasks running at once"
	p.dots("measured", measured, orange, draw.CircleGlyph{}, 3.5)
	p.line("fitted", fitted, blue, nil)
	p.line("extrapolated", beyond, blue, dotted)
	p.add(percent(evidence.Confidence)+" interval", &plotter.Polygon{XYs: []plotter.XYs{append(high, low...)}, Color: faded(blue, 0.2)})
	p.Y.Max *= 1.05
	p.shade("never observed", float64(peak), p.X.Max)
	return chart{p}
}

func (r Report) check() section {
	if r.Found.Recording == nil || r.Found.Recording.Check == nil {
		return section{}
	}
	c := r.Found.Recording.Check
	name, knobs := r.describe(c.Simulated.Setting)
	cells := func(s sim.Result) []string {
		return []string{r.share(s.WithinTarget), length(s.WaitMean), length(s.WaitP99)}
	}
	t := &table{
		Head: []string{"", "Within target", "Mean wait", "p99 wait"},
		Rows: []row{{Name: "Observed", Cells: cells(c.Observed)}, {Name: "Simulated", Detail: name + ", " + knobs, Cells: cells(c.Simulated.Result)}},
	}
	conclusion := part{Text: "They agree within two points, so the model explains the recorded waits."}
	if !c.Agrees() {
		conclusion = part{Warning: "They differ by more than two points. Either the pool was sized otherwise (say how with --current), or its tasks waited for something that the model lacks, such as slow starts (--start-delay) or a busy processor."}
	}
	var assumed string
	if r.Found.Current == nil {
		assumed = "With no --current given, the recorded pool is taken to have been fixed at the most tasks that ran at once."
	}
	return section{Title: "Simulated against observed", Parts: []part{{Table: t}, conclusion, {Aside: assumed}}}
}
