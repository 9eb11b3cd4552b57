// Package report prints the result of package tune: as text for a
// terminal, or as one HTML file that needs no network and runs no script.
package report

import (
	"io"

	"github.com/tidepool/tidepool/internal/report"
	"github.com/tidepool/tidepool/sim/tune"
)

// A Report is a result, and what the reader should know besides. Only Result is required.
type Report struct {
	Result *tune.Result
	// Name is the trace's.
	Name string
	// Price is that of a worker for an hour, in any currency. Zero leaves money out.
	Price float64
}

// Verdict returns the answer in a sentence.
func (r Report) Verdict() string { return r.full().Verdict() }

// WriteText writes the report without its charts.
func (r Report) WriteText(w io.Writer) error { return r.full().WriteText(w) }

// WriteHTML writes the report as one page, for a screen of any width or for print.
func (r Report) WriteHTML(w io.Writer) error { return r.full().WriteHTML(w) }

func (r Report) full() report.Report {
	return report.Report{Found: r.Result.Evidence, Name: r.Name, Price: r.Price}
}
