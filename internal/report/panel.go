package report

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A panel is a plot under a title and a legend.
type panel struct {
	*plot.Plot
	title  string
	height vg.Length // without the title and the legend
	keys   []key
}

// A key is an entry in a legend.
type key struct {
	label string
	mark  plot.Thumbnailer
}

func newPanel(title string, height int) *panel {
	p := &panel{Plot: plot.New(), title: title, height: vg.Length(height)}
	p.BackgroundColor = nil
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle = restyle(axis.Label.TextStyle)
		axis.Tick.Label = restyle(axis.Tick.Label)
		axis.Color, axis.Tick.Color, axis.Padding = ink, ink, 0
		axis.Tick.Length = 4
	}
	p.Y.Width, p.Y.Tick.Width, p.Y.Padding = 0, 0, 3
	p.X.Tick.Marker, p.Y.Tick.Marker = countTicks(6), countTicks(float64(height)/30)
	p.Add(&plotter.Grid{Horizontal: draw.LineStyle{Color: faded(ink, 0.25), Width: 0.5}})
	return p
}

func restyle(s text.Style) text.Style {
	s.Font, s.Color = font.Font{Typeface: "Liberation", Variant: "Sans", Size: fontSize}, ink
	return s
}

// add draws a series and, if it has a label, puts it in the legend.
func (p *panel) add(label string, series interface {
	plot.Plotter
	plot.Thumbnailer
}) {
	p.Add(series)
	if label != "" {
		p.keys = append(p.keys, key{label, series})
	}
}

func (p *panel) line(label string, points plotter.XYs, c color.Color, dashes []vg.Length) {
	p.add(label, &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: c, Width: 1.5, Dashes: dashes}})
}

func (p *panel) area(label string, points plotter.XYs, c color.Color) {
	p.add(label, &plotter.Line{XYs: points, FillColor: c})
}

func (p *panel) dots(label string, points plotter.XYs, c color.Color, shape draw.GlyphDrawer, radius vg.Length) {
	p.add(label, &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: c, Shape: shape, Radius: radius}})
}

// level draws a line across the panel, as wide as that is so far.
func (p *panel) level(label string, y float64, c color.Color, dashes []vg.Length) {
	p.line(label, plotter.XYs{{X: p.X.Min, Y: y}, {X: p.X.Max, Y: y}}, c, dashes)
}

// shade greys a stretch of the x axis, as high as the panel is so far.
func (p *panel) shade(label string, from, to float64) {
	p.area(label, plotter.XYs{{X: from, Y: p.Y.Max}, {X: to, Y: p.Y.Max}}, faded(ink, 0.15))
}

// layOutKeys places the legend's entries after the title, in rows, and returns the height of it all.
func (p *panel) layOutKeys(width vg.Length) (places []vg.Point, height vg.Length) {
	style := p.X.Tick.Label
	at := vg.Point{Y: rowHeight}
	for _, k := range p.keys {
		length := keyWidth + 5 + widerFont*style.Width(k.label)
		if at.X > 0 && at.X+length > width {
			at = vg.Point{Y: at.Y + rowHeight}
		}
		places = append(places, at)
		at.X += length + fontSize*2/3
	}
	return places, at.Y + rowHeight + fontSize/2
}

// drawHead draws the title and the legend, and returns the canvas that is left.
func (p *panel) drawHead(c draw.Canvas) draw.Canvas {
	style := restyle(text.Style{Handler: p.TextHandler, YAlign: text.YCenter})
	title := style
	title.Font.Size += 2
	c.FillText(title, vg.Point{X: c.Min.X, Y: c.Max.Y - rowHeight/2}, p.title)

	places, height := p.layOutKeys(c.Size().X)
	for i, k := range p.keys {
		x, y := c.Min.X+places[i].X, c.Max.Y-places[i].Y-rowHeight/2
		box := vg.Rectangle{Min: vg.Point{X: x, Y: y - 5}, Max: vg.Point{X: x + keyWidth, Y: y + 5}}
		k.mark.Thumbnail(&draw.Canvas{Canvas: c.Canvas, Rectangle: box})
		c.FillText(style, vg.Point{X: x + keyWidth + 5, Y: y}, k.label)
	}
	return draw.Crop(c, 0, 0, 0, -height)
}
