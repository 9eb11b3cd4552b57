// Holdout runs Tidepool on workloads drawn at random, which its constants were
// not chosen on, and says how often it meets the goal. A new seed gives new ones.
//
//	go run ./holdout -seed 7
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/tidepool/tidepool/internal/policies"
	"github.com/tidepool/tidepool/sim/baseline"
)

// mix is the family of each workload in turn.
var mix = []string{"plain", "weeks", "plain", "short", "weeks"}

func main() {
	seed := flag.Uint64("seed", 1, "decides the workloads")
	count := flag.Int("n", 100, "how many to draw")
	only := flag.String("family", "", "draw only from this `family`: plain, short or weeks")
	verbose := flag.Bool("v", false, "list every workload, not only those that miss the goal")
	flag.Parse()
	if *count < 1 {
		log.Fatalf("-n is %d; it must be 1 or more", *count)
	}
	if _, known := families[*only]; known {
		mix = []string{*only}
	} else if *only != "" {
		log.Fatalf("-family is %q; it must be plain, short or weeks", *only)
	}
	if err := run(context.Background(), *seed, *count, *verbose); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, seed uint64, count int, verbose bool) error {
	var met int
	var spent, waste []float64
	drawn := map[string]int{}
	for i := range count {
		family := mix[i%len(mix)]
		name, problem, err := families[family].draw(seed, drawn[family])
		if drawn[family]++; err != nil {
			return err
		}
		ours, err := problem.Try(ctx, policies.Adaptive)
		if err != nil {
			return err
		}
		fixed, err := problem.Tune(ctx, &baseline.Fixed{})
		if err != nil {
			return err
		}
		got := ours[0].Result
		spent = append(spent, (1-got.WithinTarget)/(1-problem.Config.TargetShare))
		waste = append(waste, got.Waste()/fixed[0].Result.Waste())
		verdict := "missed"
		if ours[0].Met {
			met, verdict = met+1, "met"
		}
		if verbose || !ours[0].Met {
			fmt.Printf("%s: %s: %.4f within target, %.2f of the best fixed size's waste\n", verdict, name, got.WithinTarget, waste[i])
		}
	}
	slices.Sort(spent)
	fmt.Printf("goal met on %d of %d; median share of the allowed misses spent %.2f; waste against the best fixed size %.2f (geometric mean)\n",
		met, count, stat.Quantile(0.5, stat.Empirical, spent, nil), stat.GeometricMean(waste, nil))
	return nil
}
