package scaling

import (
	"fmt"

	"github.com/tidepool/tidepool/estimator"
)

// A Decision is the result of one step.
type Decision struct {
	Replicas int
	// Hold says why there may be no fewer replicas than there are.
	Hold Hold
	// Stuck says that most replicas are failing to become ready, so few are added.
	Stuck bool

	cause            cause
	workers          int // wanted, before rounding to replicas
	running, waiting float64
	plan             estimator.Reason
}

// A cause is what decided the replicas.
type cause string

const (
	byDemand  cause = "demand"
	byBacklog cause = "backlog"
	byMin     cause = "min"
	byMax     cause = "max"
	byStuck   cause = "stuck"
)

// Cause names what decided the replicas, in one word. It may be the hold.
func (d Decision) Cause() string { return string(d.cause) }

// Reason explains the decision in one line.
func (d Decision) Reason() string {
	load := fmt.Sprintf("%.0f tasks are running and %.0f waiting", d.running, d.waiting)
	switch d.cause {
	case byStuck:
		return "adding few replicas, since most are not becoming ready"
	case byMin:
		return "held by minReplicas; " + load
	case byMax:
		return "held by maxReplicas; " + load
	case byBacklog:
		return fmt.Sprintf("%d slots are wanted to work off the queue; %s", d.workers, load)
	case byDemand:
		if d.plan.Constraint == estimator.Demand { // or else it speaks of bounds that it takes the queue to need
			load += " (" + d.plan.String() + ")"
		}
		return fmt.Sprintf("%d slots are wanted; %s", d.workers, load)
	default:
		return "not scaling down, since " + d.Hold.Explain()
	}
}
