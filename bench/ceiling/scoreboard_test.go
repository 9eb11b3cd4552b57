package ceiling

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"text/tabwriter"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/loads"
)

var (
	firstSeed      = flag.Int("seed", 100_000, "the first seed of the scoreboard")
	harmlessLoads  = flag.Int("harmless", 1000, "how many harmless loads to draw")
	contendedLoads = flag.Int("contended", 240, "how many contended loads to draw")
)

type scores []loads.Score

func (all scores) each(figure func(loads.Score) float64) (figures []float64) {
	for _, s := range all {
		figures = append(figures, figure(s))
	}
	return figures
}

func (all scores) only(is func(loads.Score) bool) scores {
	return slices.DeleteFunc(slices.Clone(all), func(s loads.Score) bool { return !is(s) })
}

func (all scores) share(is func(loads.Score) bool) float64 {
	return float64(len(all.only(is))) / float64(len(all))
}

func ofMax(s loads.Score) float64       { return s.OfMax }
func ofBest(s loads.Score) float64      { return s.OfBest }
func ofBestLater(s loads.Score) float64 { return s.OfBestLater }

// print writes a row for each kind of load, each kind of length, and all together, and then names the worst loads.
func (all scores) print(header string, row func(scores) string) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\tloads\t%s\n", header)
	kinds, lengths := map[string]scores{}, map[string]scores{}
	for _, s := range all {
		kinds[s.Kind], lengths[s.Lengths] = append(kinds[s.Kind], s), append(lengths[s.Lengths], s)
	}
	for _, groups := range []map[string]scores{kinds, lengths, {"all": all}} {
		for _, name := range slices.Sorted(maps.Keys(groups)) {
			fmt.Fprintf(table, "%s\t%d\t%s\n", name, len(groups[name]), row(groups[name]))
		}
	}
	_ = table.Flush() // there is nowhere left to report it
	slices.SortFunc(all, func(a, b loads.Score) int { return cmp.Compare(a.OfMax, b.OfMax) })
	for _, s := range all[:min(3, len(all))] {
		fmt.Printf("%.3f of Max: %s\n", s.OfMax, s.Load)
	}
}

func draw(t *testing.T, load func(uint64) loads.Load, n int) scores {
	t.Helper()
	all, err := loads.ScoreAll(t.Context(), load, *firstSeed, n)
	require.NoError(t, err)
	return all
}

func unharmed(s loads.Score) bool { return s.OfMax >= 0.97 }

// printHarm returns the loads that are under 0.9 of a fixed Max.
func (all scores) printHarm() scores {
	all.print("mean\tat 0.97 or more\tworst", func(group scores) string {
		return fmt.Sprintf("%.3f\t%.3f\t%.3f", mean(group.each(ofMax)), group.share(unharmed), slices.Min(group.each(ofMax)))
	})
	harmed := all.only(func(s loads.Score) bool { return s.OfMax < 0.9 })
	fmt.Printf("%d of %d are under 0.9\n", len(harmed), len(all))
	return harmed
}

func TestScoreboardOfHarmlessLoads(t *testing.T) {
	all := draw(t, loads.Harmless, *harmlessLoads)
	// The aim is that no load is under 0.9. A few are, as docs/benchmarks.md says.
	assert.LessOrEqual(t, len(all.printHarm()), len(all)/200)
	assert.GreaterOrEqual(t, mean(all.each(ofMax)), 0.99)
	assert.GreaterOrEqual(t, all.share(unharmed), 0.95)
}

func TestScoreboardOfRecoveringLoads(t *testing.T) {
	all := draw(t, loads.Recovering, *contendedLoads)
	assert.LessOrEqual(t, len(all.printHarm()), len(all)/40)
	assert.GreaterOrEqual(t, all.share(unharmed), 0.93)
}

func TestScoreboardOfContendedLoads(t *testing.T) {
	all := draw(t, loads.Contended, *contendedLoads)
	all.print("of the best\tin the second half\tworst, of Max\tbacklogs settled in 60 lengths", func(group scores) string {
		settled := "-"
		if backlogs := group.only(func(s loads.Score) bool { return s.Kind == "backlog" }); len(backlogs) > 0 {
			settled = fmt.Sprintf("%.2f", backlogs.share(func(s loads.Score) bool { return s.Settled <= 60 }))
		}
		return fmt.Sprintf("%.3f\t%.3f\t%.2f\t%s", mean(group.each(ofBest)), mean(group.each(ofBestLater)), slices.Min(group.each(ofMax)), settled)
	})
	assert.GreaterOrEqual(t, mean(all.each(ofBest)), 0.88)

	// Tasks of two lengths can take most of a run to be replaced once, so the closer targets leave them out.
	usual := all.only(func(s loads.Score) bool { return s.Lengths != "two modes" })
	arrivals := usual.only(func(s loads.Score) bool { return s.Kind == "arrivals" || s.Kind == "surge" })
	fmt.Printf("arrivals and surges without two modes: %.3f of the best, and %.3f in the second half\n", mean(arrivals.each(ofBest)), mean(arrivals.each(ofBestLater)))
	assert.GreaterOrEqual(t, slices.Min(usual.each(ofMax)), 0.9)
	assert.GreaterOrEqual(t, mean(arrivals.each(ofBest)), 0.92)
	assert.GreaterOrEqual(t, mean(arrivals.each(ofBestLater)), 0.95)
}
