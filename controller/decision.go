package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/window"
)

// A Decision is the result of one step.
type Decision struct {
	Time  time.Time
	Key   string       // what it is for, in a wrapper that has a limit for each key
	State window.State // of the target, before it was resized
	estimator.Suggestion
	Observed bool  // the decision was not applied, because of Config.ObserveOnly
	Err      error // why the target could not be resized
}

// MarshalJSON uses the names that [Stats] has for the same numbers.
func (d Decision) MarshalJSON() ([]byte, error) {
	var failure string
	if d.Err != nil {
		failure = d.Err.Error()
	}
	return json.Marshal(struct {
		Time      time.Time `json:"time"`
		Key       string    `json:"key,omitempty"`
		Workers   int       `json:"workers"`
		Busy      int       `json:"busy"`
		Queued    int       `json:"queued"`
		Suggested int       `json:"suggested"`
		Limit     int       `json:"limit"`
		Wanted    int       `json:"wanted"`
		Reason    string    `json:"reason"`
		Observed  bool      `json:"observed,omitempty"`
		Error     string    `json:"error,omitempty"`
	}{
		d.Time, d.Key, d.State.Workers, d.State.Busy, d.State.Queued,
		d.SuggestedNumberOfWorkerThreads, d.Ceiling, d.Wanted, d.Reason.String(), d.Observed, failure,
	})
}

func (d *Decision) differsFrom(other *Decision) bool {
	return d.SuggestedNumberOfWorkerThreads != other.SuggestedNumberOfWorkerThreads ||
		d.Ceiling != other.Ceiling ||
		d.Reason.Constraint != other.Reason.Constraint ||
		(d.Err == nil) != (other.Err == nil)
}

const (
	// mostUnheard decisions wait for a slow listener. Beyond that it misses the oldest.
	mostUnheard = 64
	// listenerGrace is how long a stopped controller waits for a listener to return.
	listenerGrace = time.Second
)

// listeners are the log and the callback, which hear of each change of decision in
// order. Either may block, panic or call the controller, so the live loop only posts to them.
type listeners struct {
	config func() Config

	mu      sync.Mutex
	failing bool // the last decision announced had an error
	unheard []Decision
	heard   chan struct{} // closed when all have been announced; nil if they have been
}

func (l *listeners) post(d Decision) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.unheard) == mostUnheard {
		l.unheard = l.unheard[1:]
	}
	l.unheard = append(l.unheard, d)
	if l.heard == nil {
		l.heard = make(chan struct{})
		l.deliverLocked()
	}
}

// deliverLocked takes a new goroutine for each decision, since the callback may end it.
func (l *listeners) deliverLocked() {
	if len(l.unheard) == 0 {
		close(l.heard)
		l.heard = nil
		return
	}
	d := l.unheard[0]
	l.unheard = l.unheard[1:]
	go func() {
		defer func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.deliverLocked()
		}()
		l.announce(d)
	}()
}

func (l *listeners) wait() {
	l.mu.Lock()
	heard := l.heard
	l.mu.Unlock()
	if heard != nil {
		select {
		case <-heard:
		case <-time.After(listenerGrace):
		}
	}
}

func (l *listeners) warn(message string, store Store, err error) {
	defer ignoreLoggersPanic()
	cfg := l.config()
	logger := cmp.Or(cfg.Logger, slog.Default()).With("pool", cfg.Name)
	if path, ok := store.(file); ok {
		logger = logger.With("file", string(path))
	}
	logger.Warn(message, "error", err)
}

// ignoreLoggersPanic is for defer. There is nowhere to report such a panic.
func ignoreLoggersPanic() { _ = recover() }

func (l *listeners) announce(d Decision) {
	defer ignoreLoggersPanic()
	l.mu.Lock()
	newFailure := d.Err != nil && !l.failing
	l.failing = d.Err != nil
	l.mu.Unlock()

	cfg := l.config()
	logger := cmp.Or(cfg.Logger, slog.Default())
	defer func() {
		if value := recover(); value != nil {
			logger.Error("tidepool: OnDecision panicked", "pool", cfg.Name, "panic", value, "stack", string(debug.Stack()))
		}
	}()
	if newFailure {
		logger.Error("tidepool: cannot resize", "pool", cfg.Name, "error", d.Err)
	}
	if logger.Enabled(context.Background(), slog.LevelDebug) {
		logger.Debug("tidepool: decision",
			"pool", cfg.Name,
			"suggested", d.SuggestedNumberOfWorkerThreads,
			"limit", d.Ceiling,
			"workers", d.State.Workers,
			"applied", !d.Observed && d.Err == nil,
			"reason", d.Reason.String())
	}
	if cfg.OnDecision != nil {
		cfg.OnDecision(d)
	}
}
