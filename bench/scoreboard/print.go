package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"gonum.org/v1/gonum/stat"
)

// The most that each ratio may be.
const (
	meanAgainstFixed  = 0.40
	meanAgainstRival  = 0.85
	worstAgainstRival = 1.2
	meanAgainstStarts = 1.0
)

func printTable(w io.Writer, header string, body func(io.Writer)) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	body(table)
	_ = table.Flush() // there is nowhere left to report it
	fmt.Fprintln(w)
}

func (e entry) within() string {
	if e.Met {
		return fmt.Sprintf("%.5f", e.WithinTarget)
	}
	return fmt.Sprintf("%.5f MISS", e.WithinTarget)
}

func (e entry) waste() string {
	if e.Met {
		return fmt.Sprintf("%.4f", e.Waste())
	}
	return fmt.Sprintf("%.4f MISS", e.Waste())
}

func printRivals(w io.Writer, rows []row) {
	printTable(w, "case\twithin\twaste\tstarts\ttuned rival", func(w io.Writer) {
		for _, r := range rows {
			for _, e := range append(slices.Clip(r.Tuned), r.Cron) {
				fmt.Fprintf(w, "%s\t%s\t%.4f\t%d\t%s\n", r.name, e.within(), e.Waste(), e.WorkerStarts, e.Setting)
			}
		}
	})
}

func printCases(w io.Writer, rows []row) {
	printTable(w, "case\twithin\twaste\tbest fixed\tratio\tbest rival\tratio\tcron\tratio\tstarts\tknative\tratio\tbest rival's setting", func(w io.Writer) {
		for _, r := range rows {
			best := r.Tuned[0]
			if !best.Met {
				best.Setting += " (misses the goal)"
			}
			fmt.Fprintf(w, "%s\t%s\t%.4f\t%.4f\t%.2f\t%.4f\t%.2f\t%s\t%.2f\t%d\t%d\t%.2f\t%s\n",
				r.name, r.tidepool.within(), r.tidepool.Waste(),
				r.Fixed.Waste(), r.againstFixed(), best.Waste(), r.againstRival(), r.Cron.waste(), r.tidepool.Waste()/r.Cron.Waste(),
				r.tidepool.WorkerStarts, r.StockKnative.WorkerStarts, r.againstStarts(), best.Setting)
		}
	})
}

func printMeasures(w io.Writer, rows []row) {
	var fixed, rival, starts []float64
	met := 0
	for _, r := range rows {
		fixed, rival, starts = append(fixed, r.againstFixed()), append(rival, r.againstRival()), append(starts, r.againstStarts())
		if r.tidepool.Met {
			met++
		}
	}
	verdict := map[bool]string{true: "reached", false: "MISSED"}
	printTable(w, "measure (means are geometric)\tfigure\tmust reach\tverdict", func(w io.Writer) {
		ratio := func(measure string, figure, most float64) {
			outcome := verdict[figure <= most]
			if figure <= most && met < len(rows) { // missing the goal is always cheap
				outcome = "void until every case meets the goal"
			}
			fmt.Fprintf(w, "%s\t%.3f\t%.2f or less\t%s\n", measure, figure, most, outcome)
		}
		fmt.Fprintf(w, "cases that meet the goal\t%d of %d\tall\t%s\n", met, len(rows), verdict[met == len(rows)])
		ratio("waste against the best fixed size, mean", stat.GeometricMean(fixed, nil), meanAgainstFixed)
		ratio("waste against the best tuned rival, mean", stat.GeometricMean(rival, nil), meanAgainstRival)
		ratio("waste against the best tuned rival, worst", slices.Max(rival), worstAgainstRival)
		ratio("worker starts against stock Knative, mean", stat.GeometricMean(starts, nil), meanAgainstStarts)
	})
}
