package report

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tidepool/tidepool/internal/evidence"
)

// nines is the height of a share on a scale that spaces 90%, 99% and 99.9% evenly.
func nines(share float64) float64 { return -math.Log10(1 - share) }

// A polygon is a solid mark, by its corners. The library has too few that stay apart in black and white.
type polygon []vg.Point

var (
	triangle = polygon{{X: -1, Y: -0.7}, {X: 1, Y: -0.7}, {Y: 1}}
	wedge    = polygon{{X: -1, Y: 0.7}, {X: 1, Y: 0.7}, {Y: -1}}
	square   = polygon{{X: -0.7, Y: -0.7}, {X: 0.7, Y: -0.7}, {X: 0.7, Y: 0.7}, {X: -0.7, Y: 0.7}}
	diamond  = polygon{{X: -1}, {Y: -1}, {X: 1}, {Y: 1}}
)

func (p polygon) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	corners := make([]vg.Point, len(p))
	for i, corner := range p {
		corners[i] = at.Add(corner.Scale(style.Radius))
	}
	c.FillPolygon(style.Color, corners)
}

func (r Report) tradeOff() section {
	res := r.Found
	top := math.Round(nines(res.Goal.TargetShare)) + 2
	points := func(scores ...*evidence.Score) plotter.XYs {
		xys := make(plotter.XYs, len(scores))
		for i, s := range scores {
			xys[i] = plotter.XY{X: r.meanWorkers(s), Y: min(top, nines(s.WithinTarget))}
		}
		return xys
	}

	p := newPanel("Tasks that start within "+length(res.Goal.TargetWait), 260)
	p.line("fixed sizes", points(res.Fixed.Tried...), orange, nil)
	p.dots("", points(res.Fixed.Tried...), orange, draw.CircleGlyph{}, 2)
	p.dots("Tidepool, other settings", points(res.Adaptive.Tried...), faded(blue, 0.4), draw.CircleGlyph{}, 3)
	p.dots("Tidepool", points(res.Adaptive.Best), blue, draw.CircleGlyph{}, 7)
	colours, shapes := []color.Color{green, purple, ink}, []polygon{triangle, square, wedge}
	for i, s := range res.Rivals {
		p.dots(s.Rival.Name(), points(s), colours[i%len(colours)], shapes[i%len(shapes)], 5)
	}
	if res.Current != nil {
		p.dots("current", points(res.Current), red, diamond, 7)
	}
	p.X.Min, p.X.Max = 0, 1.05*p.X.Max
	p.level("goal", nines(res.Goal.TargetShare), ink, dashed)

	p.X.Label.Text = "Cost, in mean workers"
	p.Y.Min, p.Y.Max = math.Floor(p.Y.Min), math.Ceil(p.Y.Max)
	p.Y.Tick.Marker = plot.TickerFunc(func(low, high float64) []plot.Tick {
		return ticksEvery(1, low, high, func(y float64) string {
			label := exactPercent(1 - math.Pow(10, -y))
			if y == top {
				return "≥" + label
			}
			return label
		})
	})
	return section{Title: "Cost against the share within target", PageOnly: true, Parts: []part{
		{Text: "Further left is cheaper, and on or above the line meets the goal. Tidepool's setting was chosen on half of the trace, so another may look better here."},
		{Figure: &figure{"Each policy's cost against its share of tasks within target", chart{p}}},
	}}
}
