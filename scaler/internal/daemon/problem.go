package daemon

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tidepool/tidepool/internal/scaling"
	"github.com/tidepool/tidepool/scaler/internal/cluster"
	"github.com/tidepool/tidepool/scaler/internal/config"
	"github.com/tidepool/tidepool/scaler/internal/source"
)

// The causes that are not the loop's own.
const (
	causeUnreadable = "unreadable"
	causeHPA        = "hpa"
	causePaused     = "paused"
	causeFailed     = "failed"
)

// A problem is something that a person should know of. The zero value is none.
type problem struct {
	cause, message string
	// usual means that each new pod causes it, until the pod has been found and scraped.
	usual bool
}

// blocks reports whether the replicas must be left alone.
func (p problem) blocks() bool {
	return p.cause == causeUnreadable || p.cause == causeHPA || p.cause == causePaused
}

// obstacle returns what keeps the scaler from changing a target.
func obstacle(w *config.Workload, state cluster.State, err error) problem {
	switch {
	case err != nil:
		return problem{cause: causeUnreadable, message: err.Error()}
	case w.ObserveOnly:
		return problem{}
	case state.HPA != "":
		return problem{cause: causeHPA, message: fmt.Sprintf("the HorizontalPodAutoscaler %q scales this %s; delete it, or set observeOnly", state.HPA, w.Kind)}
	case state.Replicas == 0 && w.MinReplicas > 0:
		return problem{cause: causePaused, message: "someone has scaled it to 0, which pauses the scaler as it does an HPA; scale it to 1 to go on"}
	default:
		return problem{}
	}
}

// doubt returns what is wrong with the metrics or the pods behind a decision.
func doubt(w *config.Workload, d scaling.Decision, o scaling.Observation, r source.Reading, err error) problem {
	var detail string
	switch {
	case err != nil:
		detail = err.Error()
	case d.Stuck:
		return problem{cause: d.Cause(), message: fmt.Sprintf("%s: %d of %d are", d.Reason(), o.Ready, o.Replicas)}
	case o.Ready == 0 && d.Hold == scaling.Missing && r.Waiting >= 0: // the first pods are starting
		return problem{}
	case d.Hold == scaling.Missing:
		detail = fmt.Sprintf("running is %v, waiting %v and completed %v", r.Running, r.Waiting, r.Completed)
	case d.Hold == scaling.Stale:
		detail = fmt.Sprintf("the oldest were scraped at %s", r.Scraped.UTC().Format(time.RFC3339))
	case d.Hold == scaling.Partial && o.Silent > 0:
		detail = fmt.Sprintf("%d pods are ready, but running has series for %v, going by podLabels %v; if it has no series for each pod, set podLabels: []",
			o.Ready, r.Reporting, w.PodLabels)
	case d.Hold == scaling.Partial:
		detail = "Prometheus warns: " + strings.Join(r.Warnings, "; ")
	default:
		return problem{}
	}
	return problem{
		cause: d.Hold.String(), message: "cannot scale down, since " + d.Hold.Explain() + ": " + detail,
		usual: o.Silent > 0 || d.Hold == scaling.Missing && r.Waiting >= 0,
	}
}

// remindEvery repeats a warning before its event expires, after an hour.
const remindEvery = 30 * time.Minute

// An alarm keeps a problem that lasts, or comes and goes, from flooding the log and the events.
type alarm struct {
	cause    string
	since    time.Time
	raised   bool
	recorded map[string]time.Time // by cause
}

// raise makes p known, and returns it unless it is too early to tell.
func (w *workload) raise(ctx context.Context, p problem, now time.Time) problem {
	a := &w.alarm
	if ctx.Err() != nil {
		return problem{} // the scaler is stopping, which is what failed
	}
	if p.cause != a.cause {
		if a.raised && p.cause == "" {
			w.log.Info("the problem has passed", "cause", a.cause)
		}
		a.cause, a.since, a.raised = p.cause, now, false
	}
	if p.cause == "" || p.usual && now.Sub(a.since) < scaling.MaxAge {
		return problem{}
	}
	if !a.raised {
		w.log.Warn(p.message, "cause", p.cause)
		a.raised = true
	}
	if !w.ObserveOnly && p.cause != causeUnreadable && now.Sub(a.recorded[p.cause]) >= remindEvery && w.daemon.leads() {
		w.record(ctx, corev1.EventTypeWarning, "ScalingLimited", p.message)
		a.recorded[p.cause] = now
	}
	return p
}
