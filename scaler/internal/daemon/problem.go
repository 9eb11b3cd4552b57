package daemon

import (
	"context"
	"fmt"
	"math"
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
	causeMismatch   = "mismatch"
	causeFailed     = "failed"
)

// A problem is something that a person should know of. The zero value is none.
type problem struct {
	cause, message string
	// usual means that it comes and goes with pods, which are scraped some time after they start and stop.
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
		detail = describeTotals(r.Totals)
	case d.Hold == scaling.Stale:
		detail = fmt.Sprintf("the oldest were scraped at %s", r.Scraped.UTC().Format(time.RFC3339))
	case d.Hold == scaling.Partial && o.Silent > 0:
		detail = fmt.Sprintf("%d pods are ready, but running has series for %v, going by podLabels %v; "+
			"each pod must be scraped and not added up, unless one exporter counts for them all: then set podLabels: []",
			o.Ready, r.Reporting, w.PodLabels)
	case d.Hold == scaling.Partial && r.HasNaN:
		detail = "some series is NaN"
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

func describeTotals(t scaling.Totals) string {
	describe := func(total float64, name string) string {
		if math.IsNaN(total) {
			return "no series with a number for " + name
		}
		return fmt.Sprint(total, " ", name)
	}
	return describe(t.Running, "running") + ", " + describe(t.Waiting, "waiting") + ", " + describe(t.Completed, "completed")
}

// mismatch returns a problem if the totals do not look like those of the target's pods.
func mismatch(w *config.Workload, o scaling.Observation) problem {
	var message string
	switch slots := float64(o.Ready * w.Slots); {
	case o.Ready > 0 && o.Running > 1.5*slots: // pods that are draining run some
		message = fmt.Sprintf("%v tasks are running in %v slots: slots is too low, or running counts tasks twice, or those of other workloads", o.Running, slots)
	case o.Running < slots/2 && o.Waiting > slots/2:
		message = fmt.Sprintf("%v tasks are waiting while only %v of %v slots are busy: slots is too high, or waiting counts a queue that these pods do not serve", o.Waiting, o.Running, slots)
	default:
		return problem{}
	}
	return problem{cause: causeMismatch, message: message, usual: true}
}

// remindEvery repeats a warning before its event expires, after an hour.
const remindEvery = 30 * time.Minute

// An alarm keeps a problem that lasts, or comes and goes, from flooding the log and the events.
type alarm struct {
	cause    string
	since    time.Time // there has been some problem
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
		if a.cause == "" {
			a.since = now
		}
		a.cause, a.raised = p.cause, false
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
