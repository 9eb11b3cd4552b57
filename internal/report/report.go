// Package report words and draws what tuning found, for package sim/report and the simulate command: as text
// for a terminal, or as one HTML file that needs no network and runs no script.
package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/format"
)

// A Report is a result and what the reader should know of its origin. Only Found is required.
type Report struct {
	Found *evidence.Evidence
	// Name is the trace's.
	Name string
	// Notes say, a sentence each, what was synthesised or skipped in reading the trace.
	Notes []string
	// Price is that of a worker for an hour, in any currency. Zero leaves money out.
	Price float64
	// TuneCommand makes this report again. RunCommand gives the recommendation's figures.
	TuneCommand, RunCommand string
}

// WriteChart writes load, pool size and waits over time as an SVG file, for light and dark backgrounds alike.
func (r Report) WriteChart(w io.Writer) error {
	if r.Found.Timeline == nil {
		return errNoChart
	}
	_, err := w.Write(r.overview().svg(wide))
	return err
}

// A section is the content under one heading. The text and the page lay out the same sections.
type section struct {
	Title string
	Parts []part
	// PageOnly marks a section that is mostly charts.
	PageOnly bool
	// First marks the section that shares the first screen with the verdict.
	First bool
}

// A part has one field set, or none if there was nothing to say.
type part struct {
	Text, Warning, Aside, Code string
	List                       []string
	Table                      *table
	Figure                     *figure
}

// A table has a name for each row, and then figures.
type table struct {
	Head        []string
	Rows        []row
	EndsInProse bool
}

type row struct {
	Name, Detail string
	Cells        []string
	Chosen       bool
	Misses       bool // the goal, and so the first cell is marked
}

// A figure is a chart, and what it shows for those who cannot see it.
type figure struct {
	Label string
	chart chart
}

// sections begins with the one that follows the verdict, which has no title.
func (r Report) sections() []section {
	if r.Found.Verdict == evidence.NotEnoughData {
		return []section{r.tooLittleData(), r.assumptions()}
	}
	if r.Found.Verdict == evidence.HiddenQueue {
		return []section{r.hiddenQueue(), r.assumptions()}
	}
	var comparison, tradeOff, holdOut section // of worker time
	if !r.Found.IdleIsFree() {
		comparison, tradeOff, holdOut = r.comparison(), r.tradeOff(), r.holdOut()
	}
	all := []section{
		r.setting(), r.advice(), r.schedule(), comparison, r.stress(), r.worstMinute(),
		tradeOff, holdOut, r.contention(), r.check(), r.assumptions(),
	}
	return slices.DeleteFunc(all, func(s section) bool { return len(s.Parts) == 0 })
}

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	styleSheet template.CSS

	page = template.Must(template.New("page").Funcs(template.FuncMap{"printable": printable}).Parse(pageSource))
)

// WriteHTML writes the report as one page, for a screen of any width or for print.
func (r Report) WriteHTML(w io.Writer) error {
	return page.Execute(w, struct {
		Name, Subject, Verdict, Kind string
		Style                        template.CSS
		Sections                     []section
	}{format.Printable(r.Name), r.subject(), r.Verdict(), string(r.Found.Verdict), styleSheet, r.sections()})
}

// Wide and Narrow are safe as HTML: the SVG writer escapes its text, none of which comes from a trace.
func (f *figure) Wide() template.HTML   { return template.HTML(f.chart.svg(wide)) }
func (f *figure) Narrow() template.HTML { return template.HTML(f.chart.svg(narrow)) }

// Stacks reports whether the table has too many columns for a phone, where each row then becomes a card.
func (t *table) Stacks() bool { return len(t.Head) > 4 }

// Column returns the heading of a row's cell.
func (t *table) Column(cell int) string { return t.Head[cell+1] }
