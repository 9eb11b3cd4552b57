package daemon

import (
	"context"
	"time"

	"github.com/tidepool/tidepool/internal/scaling"
	"github.com/tidepool/tidepool/scaler/internal/source"
)

const (
	// historyTimeout is Prometheus's own for a query.
	historyTimeout = 2 * time.Minute
	// longestPause bounds the wait before history is asked for again, which doubles with each failure.
	longestPause = 5 * time.Minute
)

// startLearning teaches a second loop the workload's history, and sends it on w.learnt. The first goes on scaling meanwhile.
func (w *workload) startLearning(ctx context.Context, settings scaling.Settings) error {
	loop, err := scaling.New(settings)
	if err != nil {
		return err
	}
	learnt := make(chan *scaling.Loop, 1)
	w.learnt = learnt
	w.learner.Go(func() {
		from := w.source.Tick(time.Now().Add(-w.daemon.file.History()))
		for pause := w.Interval; ; pause = min(2*pause, longestPause) {
			var err error
			if from, err = w.learn(ctx, loop, from); err == nil {
				w.log.Info("learnt the history", "seen", loop.Seen())
				learnt <- loop
				return
			}
			if ctx.Err() == nil {
				w.log.Warn("cannot read the history yet", "error", err)
			}
			if !sleep(ctx, pause) {
				return
			}
		}
	})
	return nil
}

// learn goes from a tick to the present, and returns how far it came.
func (w *workload) learn(ctx context.Context, loop *scaling.Loop, from time.Time) (time.Time, error) {
	if err := w.daemon.learning.Acquire(ctx, 1); err != nil {
		return from, err
	}
	defer w.daemon.learning.Release(1)
	for to := w.source.Tick(time.Now()); !from.After(to); {
		request, cancel := context.WithTimeout(ctx, historyTimeout)
		readings, next, err := w.source.History(request, from, to)
		cancel()
		if source.Refused(err) {
			w.log.Warn("skipping some history", "from", from, "error", err)
		} else if err != nil {
			return from, err
		}
		for _, r := range readings {
			loop.Learn(r.Totals)
		}
		from = next
	}
	return from, nil
}
