// Subprocess keeps a pool of helper processes, each of which takes half a second to start, under
// a load that rises and falls. One is killed at random every second. It takes a minute, and then
// sets the time that the helpers lived beside that of the best fixed number of them.
//
//	go run ./examples/subprocess
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/tidepool/tidepool/pool"
)

const startDelay = 500 * time.Millisecond

// The goal is that 99% of calls start within 100 ms. The log would have a line for each kill.
var config = pool.Config{Min: 2, Max: 100, TargetWait: 100 * time.Millisecond, Logger: slog.New(slog.DiscardHandler)}

func main() {
	if len(os.Args) > 1 && os.Args[1] == "helper" {
		serve(os.Stdin, os.Stdout)
		return
	}
	s, err := demonstrate(context.Background(), os.Stdout, startHelper)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("\n%d calls; %.2f%% started within %v\n", s.calls, 100*s.withinTarget, config.TargetWait)
	fmt.Printf("%d helpers were killed; %d calls were cut off by that, and %d were lost to a dead idle helper\n", s.kills, s.cutOff, s.lost)
	fmt.Printf("helpers lived for %.0f s in all: %.2f of what the best fixed size, %d, needs\n", s.seconds, s.seconds/s.fixedSeconds, s.fixedSize)
}

func newPool(ctx context.Context, start func(context.Context) (*helper, error)) (*pool.ResourcePool[*helper], error) {
	helpers, err := pool.NewResourcePool(config, start, (*helper).stop, pool.WithHealthCheck(time.Second, ping))
	if err != nil {
		return nil, err
	}
	return helpers, helpers.WaitReady(ctx)
}
