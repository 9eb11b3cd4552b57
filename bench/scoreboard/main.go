// Scoreboard replays each case of a suite against Tidepool, untuned, and against
// every rival, tuned for that case with hindsight.
//
//	go run ./scoreboard [-cache FILE] [-rivals] SUITE.json
//
// A suite is a JSON list of cases, each with a name, a trace, start_delay_seconds,
// target_wait_seconds, interval_seconds, warmup_seconds and, if not 0.99, target_share.
// A case with slots is sized as the scaler would, in replicas of that many workers.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
)

func main() {
	cachePath := flag.String("cache", "", "keep the rivals' figures in `FILE`, so that later runs replay only Tidepool")
	everyRival := flag.Bool("rivals", false, "also list every rival at its best setting")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: scoreboard [-cache FILE] [-rivals] SUITE.json")
		os.Exit(2)
	}
	if err := run(context.Background(), os.Stdout, flag.Arg(0), *cachePath, *everyRival); err != nil {
		fmt.Fprintln(os.Stderr, "scoreboard:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, w io.Writer, suitePath, cachePath string, everyRival bool) error {
	cases, err := readSuite(suitePath)
	if err != nil {
		return err
	}
	known, err := readCache(cachePath)
	if err != nil {
		return err
	}
	rows := make([]row, len(cases))
	for i, c := range cases {
		fmt.Fprintf(os.Stderr, "%s (%d of %d)\n", c.Name, i+1, len(cases))
		if rows[i], err = score(ctx, c, known); err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
	}
	if everyRival {
		printRivals(w, rows)
	}
	printCases(w, rows)
	printMeasures(w, rows)
	return known.write(cachePath)
}
