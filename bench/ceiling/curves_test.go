package ceiling

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat"

	"github.com/tidepool/tidepool/sim"
)

const (
	overload = 1.5 // the load, as a multiple of what the best fixed size can do
	// A curve is run for up to mostSeeds, while they come to fewer than so many
	// tasks. Long runs vary little. The rivals run the first seed only.
	mostSeeds = 20
	tasksEach = 1_500_000
)

// A curve is a downstream, and the mean length of its tasks.
type curve struct {
	name       string
	conditions sim.Conditions
	mean       time.Duration
}

func curves() (all []curve) {
	for _, mean := range []time.Duration{time.Millisecond, 20 * time.Millisecond, time.Second} {
		for _, knee := range []float64{4, 16, 60, 200} {
			add := func(shape string, c sim.Conditions) {
				all = append(all, curve{fmt.Sprintf("%v-%s-%v", mean, shape, knee), c, mean})
			}
			add("steep", peakAt(knee, 0.02))
			add("gentle", peakAt(knee, 0.5))
			add("flat", sim.Conditions{Capacity: int(knee)})
			add("creeping", sim.Conditions{Alpha: 1 / knee})
		}
	}
	return all
}

// A row is each contender's throughput on a curve, as a share of the best fixed size's: Tidepool's for each seed.
type row struct {
	curve
	tidepool []float64
	fromMax  float64 // with no initial limit
	rivals   []float64
}

func (r *row) measure(t *testing.T) {
	t.Helper()
	size, work := bestSize(maxWorkers, r.conditions)
	span, rate := max(30*time.Second, 2000*r.mean), overload*work/r.mean.Seconds()
	for seed := range min(mostSeeds, 1+int(tasksEach/(rate*span.Seconds()))) {
		w := workload{generate(t, rate, span, r.mean, seed), sim.Model{Until: span, Downstream: sim.Downstream{Conditions: r.conditions}}}
		best := w.goodput(t, sim.Fixed(size))
		r.tidepool = append(r.tidepool, w.goodput(t, sim.Adaptive(careful))/best)
		if seed == 0 {
			r.fromMax = w.goodput(t, sim.Adaptive(bounds)) / best
		}
		for i := 0; i < len(rivals) && seed == 0; i++ {
			r.rivals = append(r.rivals, rivals[i].goodput(t, w)/best)
		}
	}
}

func mean(values []float64) float64 { return stat.Mean(values, nil) }

func TestNearsTheBestFixedSizeOnEveryCurve(t *testing.T) {
	var rows []*row
	t.Run("curve", func(t *testing.T) {
		for _, c := range curves() {
			t.Run(c.name, func(t *testing.T) {
				r := &row{curve: c}
				rows = append(rows, r)
				t.Parallel()
				r.measure(t)
				assert.GreaterOrEqual(t, mean(r.tidepool), 0.75)
			})
		}
	})
	if len(rows) == 0 { // -run left them all out
		return
	}
	printRows(rows)
	var ours, fromMax []float64
	for _, r := range rows {
		ours, fromMax = append(ours, mean(r.tidepool)), append(fromMax, r.fromMax)
	}
	fmt.Printf("Tidepool averages %.3f, and %.3f from Max\n", mean(ours), mean(fromMax))
	assert.GreaterOrEqual(t, mean(ours), 0.93)
	for i, rival := range rivals {
		worst := slices.MinFunc(rows, func(a, b *row) int { return cmp.Compare(a.rivals[i], b.rivals[i]) })
		var all []float64
		for _, r := range rows {
			all = append(all, r.rivals[i])
		}
		fmt.Printf("%s averages %.3f, and is worst on %s, at %.3f, where Tidepool does %.1f times as much\n",
			rival.name, mean(all), worst.name, worst.rivals[i], mean(worst.tidepool)/worst.rivals[i])
	}
}

func printRows(rows []*row) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	header := []string{"curve", "seeds", "Tidepool", "its worst seed", "from Max"}
	for _, r := range rivals {
		header = append(header, r.name)
	}
	fmt.Fprintln(table, strings.Join(header, "\t"))
	for _, r := range rows {
		fmt.Fprintf(table, "%s\t%d\t%.3f\t%.3f\t%.3f", r.name, len(r.tidepool), mean(r.tidepool), slices.Min(r.tidepool), r.fromMax)
		for _, share := range r.rivals {
			fmt.Fprintf(table, "\t%.3f", share)
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // there is nowhere left to report it
}
