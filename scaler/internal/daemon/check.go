package daemon

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/tidepool/tidepool/internal/scaling"
	"github.com/tidepool/tidepool/scaler/internal/cluster"
	"github.com/tidepool/tidepool/scaler/internal/config"
	"github.com/tidepool/tidepool/scaler/internal/source"
)

// seriesShown is how many of a query's series a check lists.
const seriesShown = 3

// Check prints what each query returns and, unless c is nil, the state of each
// target. It changes nothing, and fails if a tick would meet a problem.
func Check(ctx context.Context, out io.Writer, file *config.File, prometheus v1.API, c *cluster.Cluster) error {
	failed := 0
	for i := range file.Workloads {
		k := checker{Workload: &file.Workloads[i], out: out, prometheus: prometheus}
		if k.check(ctx, c); k.failed {
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d workloads have a problem", failed, len(file.Workloads))
	}
	return nil
}

// A checker checks one workload.
type checker struct {
	*config.Workload
	out        io.Writer
	prometheus v1.API
	failed     bool
}

func (k *checker) say(label, format string, args ...any) {
	fmt.Fprintf(k.out, "  %-10s %s\n", label, fmt.Sprintf(format, args...))
}

func (k *checker) complain(message string) {
	if message != "" {
		k.say("PROBLEM", "%s", message)
		k.failed = true
	}
}

func (k *checker) check(ctx context.Context, c *cluster.Cluster) {
	fmt.Fprintf(k.out, "%s %s\n", k.Kind, k.ID())
	defer fmt.Fprintln(k.out)
	k.showQuery(ctx, "running", k.Running)
	k.showQuery(ctx, "waiting", k.Waiting)
	k.showQuery(ctx, "completed", k.Completed)
	queriesWork := !k.failed

	// Without the cluster, suppose the fewest replicas that there may be.
	state := cluster.State{Replicas: min(1, k.MinReplicas), Ready: make([]cluster.Pod, min(1, k.MinReplicas))}
	found := false
	if c != nil {
		state, found = k.showTarget(ctx, c.Target(ctx, k.Target), state)
	}
	if !queriesWork {
		return
	}
	if o := k.showTotals(ctx, state); found {
		k.complain(mismatch(k.Workload, o).message)
	}
}

func (k *checker) showQuery(ctx context.Context, name, query string) {
	k.say(name, "%s", strings.Join(strings.Fields(query), " "))
	value, err := within(ctx, func(ctx context.Context) (model.Value, error) {
		value, _, _, err := k.prometheus.Query(ctx, query, time.Time{})
		return value, err
	})
	vector, isVector := value.(model.Vector)
	switch {
	case err != nil:
		k.complain(err.Error())
	case !isVector:
		k.complain(name + " must give series with one value each; for a constant, write vector(0)")
	case len(vector) == 0:
		k.say("", "no series")
	}
	for _, sample := range vector[:min(len(vector), seriesShown)] {
		k.say("", "%8v  %v", sample.Value, sample.Metric)
	}
	if len(vector) > seriesShown {
		k.say("", "and %d more", len(vector)-seriesShown)
	}
}

func (k *checker) showTarget(ctx context.Context, target *cluster.Target, supposed cluster.State) (_ cluster.State, found bool) {
	state, err := within(ctx, target.Look)
	if err != nil {
		k.complain(err.Error())
		return supposed, false
	}
	delay := fmt.Sprintf("no start to measure, so startDelay (%v) stands", k.StartDelay)
	if took, shown := guessStart(state.Ready, k.StartDelay); shown {
		delay = fmt.Sprintf("a pod starts in %v", took)
	}
	k.say("replicas", "%d, with %d ready; %s", state.Replicas, len(state.Ready), delay)
	k.complain(obstacle(k.Workload, state, nil).message)
	if !k.ObserveOnly {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		if err := target.TryScale(ctx); err != nil {
			k.complain(err.Error())
		}
	}
	return state, true
}

func (k *checker) showTotals(ctx context.Context, state cluster.State) (o scaling.Observation) {
	loop, err := scaling.New(k.Settings())
	if err != nil {
		k.complain(err.Error())
		return o
	}
	s := source.New(k.prometheus, k.Workload)
	r, err := within(ctx, func(ctx context.Context) (source.Reading, error) { return s.Read(ctx, s.Tick(time.Now())) })
	k.say("totals", "%s in the last %v; scraped %v before", describeTotals(r.Totals), k.Interval, r.Time.Sub(r.Scraped).Round(time.Second))
	o = observe(r, state)
	k.complain(doubt(k.Workload, loop.Step(o), o, r, err).message)
	return o
}
