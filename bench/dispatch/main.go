//go:build unix

// Dispatch times Tidepool's pool, with its default settings, beside other Go
// pools. The contenders take turns within each round, and each figure is the
// median of the rounds, so a busy machine slows them alike.
//
//	go run ./dispatch [-rounds 5] [-run REGEXP]
package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"
)

func main() {
	rounds := flag.Int("rounds", 5, "how many times to measure each figure")
	pattern := flag.String("run", "", "measure only the rows whose name matches `REGEXP`")
	flag.Parse()
	match, err := regexp.Compile(*pattern)
	if err != nil || *rounds < 1 {
		fmt.Fprintln(os.Stderr, "dispatch: -run must be a regular expression, and -rounds at least 1")
		os.Exit(2)
	}
	for _, r := range races {
		compare(os.Stdout, r.field, r.loads, match, *rounds)
	}
	if match.MatchString("pinned") {
		comparePinned(os.Stdout, *rounds)
	}
	if match.MatchString("idle pool") {
		measureIdle(os.Stdout)
	}
}

// compare prints a row for each workload that matches. The first of the field is Tidepool.
func compare(w io.Writer, field []contender, loads []workload, match *regexp.Regexp, rounds int) {
	loads = slices.DeleteFunc(slices.Clone(loads), func(load workload) bool { return !match.MatchString(load.name) })
	if len(loads) == 0 {
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "ns a task\t")
	for _, c := range field {
		fmt.Fprintf(table, "%s\t", c.name)
	}
	fmt.Fprintln(table, "best library / tidepool\ttidepool's allocations\t")
	for _, load := range loads {
		results := interleave(rounds, field, load)
		fmt.Fprintf(table, "%s\t", load.name)
		var libraries []float64
		for i, r := range results {
			fmt.Fprintf(table, "%.0f\t", r.nanos)
			if field[i].isLibrary {
				libraries = append(libraries, r.nanos)
			}
		}
		fmt.Fprintf(table, "%.2fx\t%.3f\t\n", slices.Min(libraries)/results[0].nanos, results[0].allocations)
	}
	must(table.Flush())
}

// A result is a cost for each task.
type result struct{ nanos, allocations float64 }

// interleave returns each contender's median result.
func interleave(rounds int, field []contender, load workload) []result {
	all := make([][]result, len(field))
	for round := range rounds {
		for turn := range field {
			i := (round + turn) % len(field)
			all[i] = append(all[i], measure(field[i], load))
		}
	}
	medians := make([]result, len(field))
	for i, results := range all {
		slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.nanos, b.nanos) })
		medians[i] = results[rounds/2]
	}
	return medians
}

func measure(c contender, load workload) result {
	submit, stop := c.start(load.size)
	defer stop()
	for began := time.Now(); time.Since(began) < load.warmUp; {
		load.run(submit, load.tasks/10)
	}
	runtime.GC()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	nanos := load.run(submit, load.tasks)
	runtime.ReadMemStats(&after)
	return result{nanos, float64(after.Mallocs-before.Mallocs) / float64(load.tasks)}
}

func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "dispatch:", err)
		os.Exit(1)
	}
}
