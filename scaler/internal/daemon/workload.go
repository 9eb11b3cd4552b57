package daemon

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tidepool/tidepool/internal/scaling"
	"github.com/tidepool/tidepool/scaler/internal/cluster"
	"github.com/tidepool/tidepool/scaler/internal/config"
	"github.com/tidepool/tidepool/scaler/internal/source"
)

// A workload belongs to the goroutine that ticks it.
type workload struct {
	*config.Workload
	daemon *Daemon
	log    *slog.Logger
	source *source.Source
	target *cluster.Target

	// Until the cluster has answered, there is no loop.
	loop    *scaling.Loop
	state   cluster.State // the last that was read
	starts  starts
	alarm   alarm
	learner sync.WaitGroup
	learnt  chan *scaling.Loop // nil unless history is being learnt
}

func (d *Daemon) newWorkload(ctx context.Context, w *config.Workload) *workload {
	return &workload{
		Workload: w, daemon: d, log: d.log.With("workload", w.ID()),
		source: source.New(d.prometheus, w), target: d.cluster.Target(ctx, w.Target),
		starts: starts{}, alarm: alarm{recorded: map[string]time.Time{}},
	}
}

// tick decides, acts, and returns the outcome. A tick that fails leaves the replicas as they are.
func (w *workload) tick(ctx context.Context, at time.Time) status {
	s, trouble := w.decide(ctx, at)
	if trouble.blocks() {
		s.Cause, s.Reason = trouble.cause, trouble.message
	} else if !w.ObserveOnly && s.Wanted != s.Replicas && w.daemon.leads() {
		trouble = cmp.Or(w.scale(ctx, &s), trouble)
	}
	s.Problem = w.raise(ctx, trouble, at).message
	return s
}

func (w *workload) decide(ctx context.Context, at time.Time) (status, problem) {
	s := status{Workload: w.ID(), Time: at, interval: w.Interval}
	reading, readErr := within(ctx, func(ctx context.Context) (source.Reading, error) { return w.source.Read(ctx, at) })
	state, err := within(ctx, w.target.Look)
	if err == nil {
		w.state, err = state, w.prepareLoop(ctx, state.Ready)
	}
	trouble := obstacle(w.Workload, w.state, err)
	if w.loop == nil {
		return s, trouble
	}
	// With the API server down the loop still learns, and a follower of its metric still hears from it.
	o := observe(reading, w.state)
	o.ObserveOnly = w.ObserveOnly || trouble.blocks()
	d := w.loop.Step(o)
	s.decided, s.Learning, s.Schedule = true, w.learnt != nil, w.loop.Controller().Stats().Schedule
	s.Replicas, s.Ready, s.Wanted = o.Replicas, o.Ready, d.Replicas
	s.Cause, s.Reason, s.StartDelay = d.Cause(), d.Reason(), w.loop.StartDelay().Seconds()
	return s, cmp.Or(trouble, doubt(w.Workload, d, o, reading, readErr), mismatch(w.Workload, o))
}

func observe(r source.Reading, state cluster.State) scaling.Observation {
	o := scaling.Observation{Totals: r.Totals, Incomplete: len(r.Warnings) > 0 || r.HasNaN, Replicas: state.Replicas, Ready: len(state.Ready)}
	// Other pods may match the selector, such as one that only schedules tasks.
	if expected := min(o.Ready, o.Replicas); r.Reporting < float64(expected) { // false for NaN
		o.Silent = expected - int(r.Reporting)
	}
	return o
}

// prepareLoop tells the loop of new pods, and of the history once that has been learnt.
func (w *workload) prepareLoop(ctx context.Context, ready []cluster.Pod) (err error) {
	started := w.starts.update(ready)
	if w.loop == nil {
		settings := w.Settings()
		settings.StartDelay, _ = guessStart(ready, settings.StartDelay)
		if w.loop, err = scaling.New(settings); err != nil || w.daemon.file.HistoryDays == 0 {
			return err
		}
		return w.startLearning(ctx, settings)
	}
	for _, took := range started {
		w.loop.Started(took)
	}
	select {
	case learnt := <-w.learnt:
		w.loop.Adopt(learnt)
		w.learnt = nil
	default:
	}
	return nil
}

func (w *workload) scale(ctx context.Context, s *status) problem {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := w.target.Scale(ctx, s.Wanted); err != nil {
		return problem{cause: causeFailed, message: err.Error()}
	}
	w.log.Info("scaled", "from", s.Replicas, "to", s.Wanted, "reason", s.Reason)
	w.record(ctx, corev1.EventTypeNormal, "Scaled", fmt.Sprintf("From %d to %d replicas: %s", s.Replicas, s.Wanted, s.Reason))
	s.Replicas, w.state.Replicas = s.Wanted, s.Wanted
	return problem{}
}

func (w *workload) record(ctx context.Context, kind, reason, message string) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := w.target.Record(ctx, kind, reason, message); err != nil {
		w.log.Warn("cannot record an event", "error", err)
	}
}

// within gives one request its time, so that a server which hangs does not use up the other's.
func within[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request(ctx)
}
