// Package daemon runs a loop for each workload, between Prometheus and the cluster.
package daemon

import (
	"context"
	"log/slog"
	"sync"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"golang.org/x/sync/semaphore"

	"github.com/tidepool/tidepool/scaler/internal/cluster"
	"github.com/tidepool/tidepool/scaler/internal/config"
)

const (
	// requestTimeout bounds a request, from when it has its turn.
	requestTimeout = 10 * time.Second
	// ticksAtOnce bounds the requests that the servers get together, since all workloads tick on the same grid.
	ticksAtOnce = 16
	// learnersAtOnce is few because weeks of history are heavy for Prometheus.
	learnersAtOnce = 2
)

// A Daemon scales the workloads of one file.
type Daemon struct {
	file       *config.File
	prometheus v1.API
	cluster    *cluster.Cluster
	lease      *cluster.Lease // nil if there is no election
	log        *slog.Logger

	ticking, learning *semaphore.Weighted
	board             board
}

// New returns a daemon. With a lease, it changes replicas only while it holds that.
// It follows the workloads all the same, so that it can take over at once.
func New(file *config.File, prometheus v1.API, c *cluster.Cluster, lease *cluster.Lease, log *slog.Logger) *Daemon {
	return &Daemon{
		file: file, prometheus: prometheus, cluster: c, lease: lease, log: log,
		ticking: semaphore.NewWeighted(ticksAtOnce), learning: semaphore.NewWeighted(learnersAtOnce),
		board: board{statuses: make([]status, len(file.Workloads))},
	}
}

// Run returns once ctx has ended, and all that it started has too.
func (d *Daemon) Run(ctx context.Context) {
	var group sync.WaitGroup
	if d.lease != nil {
		group.Go(func() { d.lease.Run(ctx, d.log) })
	}
	for i := range d.file.Workloads {
		group.Go(func() { d.follow(ctx, i) })
	}
	group.Wait()
	d.cluster.Wait()
}

func (d *Daemon) leads() bool { return d.lease == nil || d.lease.Held() }

// follow ticks one workload until ctx ends.
func (d *Daemon) follow(ctx context.Context, index int) {
	w := d.newWorkload(ctx, &d.file.Workloads[index])
	defer w.learner.Wait()
	for d.ticking.Acquire(ctx, 1) == nil {
		tick := w.source.Tick(time.Now())
		status := w.tick(ctx, tick)
		d.ticking.Release(1)
		d.board.post(index, status)
		if !sleep(ctx, time.Until(tick.Add(w.Interval))) {
			return
		}
	}
}

// sleep reports whether it lasted.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
