package report

import (
	"bytes"
	"image/color"
	"math"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/tidepool/tidepool/internal/format"
)

// A chart is drawn once for each width, since text that shrank with a wide one could not be read on a phone.
const (
	wide, narrow vg.Length = 720, 340

	fontSize  vg.Length = 12
	rowHeight vg.Length = 18 // of a title or a legend
	keyWidth  vg.Length = 18
	// widerFont leaves room for a reader's font that is wider than the one that text is measured in.
	widerFont = 1.18
)

// The colours are mid-tones, which show on white and on black alike.
var (
	ink    = color.NRGBA{0x77, 0x7f, 0x88, 0xff}
	blue   = color.NRGBA{0x1f, 0x7a, 0xe0, 0xff}
	orange = color.NRGBA{0xd9, 0x73, 0x0d, 0xff}
	red    = color.NRGBA{0xe0, 0x40, 0x4f, 0xff}
	green  = color.NRGBA{0x1a, 0x9a, 0x6c, 0xff}
	purple = color.NRGBA{0x9a, 0x62, 0xd8, 0xff}

	dashed = []vg.Length{6, 3}
	dotted = []vg.Length{1.5, 2.5}
)

func faded(c color.NRGBA, opacity float64) color.NRGBA {
	c.A = uint8(opacity * 0xff)
	return c
}

// A chart is panels one above the other, which share the x axis.
type chart []*panel

// svg draws the chart as one svg element.
func (ch chart) svg(width vg.Length) []byte {
	const gap, inset = 10, 6
	heights := make([]vg.Length, len(ch))
	var total vg.Length
	for i, p := range ch {
		_, head := p.layOutKeys(width - inset)
		heights[i] = head + p.height
		total += heights[i] + gap
	}

	canvas := vgsvg.New(width, total)
	rest := draw.Crop(draw.New(canvas), inset, 0, 0, 0)
	bodies := make([]draw.Canvas, len(ch))
	var widestAxis vg.Length
	for i, p := range ch {
		bodies[i] = p.drawHead(draw.Crop(rest, 0, 0, rest.Size().Y-heights[i], 0))
		rest = draw.Crop(rest, 0, 0, 0, -heights[i]-gap)
		widestAxis = max(widestAxis, p.DataCanvas(bodies[i]).Min.X)
	}
	for i, p := range ch {
		p.Draw(draw.Crop(bodies[i], widestAxis-p.DataCanvas(bodies[i]).Min.X, -4, 0, 0))
	}

	var out bytes.Buffer
	_, _ = canvas.WriteTo(&out)                                           // a Buffer does not fail
	svg := out.Bytes()[max(0, bytes.Index(out.Bytes(), []byte("<svg"))):] // a page has no place for the XML prologue
	// Few readers have the font that the text was measured in. Arial has the same widths.
	return bytes.ReplaceAll(svg, []byte("Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal"), []byte("Arial,Liberation Sans,sans-serif"))
}

// countTicks puts about most ticks on round numbers. The library's own come without
// thousands separators, and with minor ticks that crowd a small chart.
func countTicks(most float64) plot.TickerFunc {
	return func(low, high float64) []plot.Tick {
		return ticksEvery(roundStep((high-low)/most), low, high, format.Amount)
	}
}

// timeTicks is countTicks for an axis in seconds.
func timeTicks(most float64) plot.TickerFunc {
	return func(low, high float64) []plot.Tick {
		return ticksEvery(clockStep((high-low)/most), low, high, func(seconds float64) string {
			return elapsed(time.Duration(math.Round(seconds * float64(time.Second))))
		})
	}
}

func ticksEvery(step, low, high float64, label func(float64) string) []plot.Tick {
	var ticks []plot.Tick
	for i := math.Ceil(low / step); i*step <= high; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: label(math.Abs(i) * step)})
	}
	return ticks
}

// roundStep returns 1, 2 or 5 times a power of ten, no less than least.
func roundStep(least float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(least))))
	for _, step := range []float64{1, 2, 5} {
		if step*power >= least {
			return step * power
		}
	}
	return 10 * power
}

// clockStep is roundStep for seconds, by the divisions of a clock.
func clockStep(least float64) float64 {
	const minute, hour = 60, 3600
	if least <= 10 {
		return roundStep(least)
	}
	for _, step := range []float64{20, 30, minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute, hour, 2 * hour, 4 * hour, 6 * hour, 12 * hour, 24 * hour} {
		if step >= least {
			return step
		}
	}
	return day.Seconds() * roundStep(least/day.Seconds())
}
