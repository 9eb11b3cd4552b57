package report

import (
	"fmt"
	"slices"

	"github.com/tidepool/tidepool/sim"
)

// subject says what was tuned, and for what.
func (r Report) subject() string {
	res := r.Found
	return fmt.Sprintf("%s over %s. Goal: %s start within %s.",
		plural(res.Tasks, "task"), length(res.Span), exactPercent(res.Goal.TargetShare), length(res.Goal.TargetWait))
}

// Assumptions returns what the figures rest on, a sentence or two each.
func (r Report) Assumptions() []string {
	seed := fmt.Sprintf("Whatever is random comes from seed %d.", r.Found.Model.Seed)
	if r.Found.Recommended == nil {
		return slices.Concat(r.Notes, []string{seed})
	}
	return slices.Concat(r.aboutModel(), r.Notes, []string{seed})
}

func (r Report) aboutModel() []string {
	res := r.Found
	list := []string{"Future load looks like this trace, and callers do not retry or slow down when they wait.", r.aboutStarts(), r.aboutDownstream()}
	add := func(applies bool, format string, args ...any) {
		if applies {
			list = append(list, fmt.Sprintf(format, args...))
		}
	}
	model := res.Model
	add(model.Slots > 0, "The scaler sees totals every %s, and adds whole replicas of %s. Sizes here count workers; its file counts replicas.",
		length(res.Goal.Interval), plural(model.Slots, "worker"))
	add(model.QueueLimit == 0, "Tasks wait their turn in a queue with no limit.")
	add(model.QueueLimit > 0, "At most %s may wait. A rejected task counts as late.", plural(model.QueueLimit, "task"))
	add(model.Retries > 0, "A task that is rejected, overloaded or late is retried up to %d times.", model.Retries)
	add(model.Deadline > 0, "A task is given up %s after it arrives.", length(model.Deadline))
	add(model.Replicas > 1, "%d replicas share the tasks. Settings are for each one; figures are for them all.", model.Replicas)
	add(model.Warmup > 0, "The first %s is not scored.", length(model.Warmup))
	add(model.Warmup == 0, "Scoring begins with the first task, when only Min workers are ready. --warmup leaves that cold start out.")
	most := res.Adaptive.Best.Config.Max
	add(most < res.Goal.Max, "Max is chosen from this trace's load. Check that the downstream allows %d at once, and tune again when traffic grows.", most)
	if rec := res.Recording; rec != nil {
		add(rec.Overloads > 0, "The downstream refused %s as an overload. They are replayed as ordinary tasks.", plural(rec.Overloads, "task"))
		add(!rec.Whole, "The recorded tasks do not overlap as their concurrency column says, so the trace is not the whole of one pool's work.")
	}
	return list
}

func (r Report) assumptions() section {
	parts := []part{{List: r.Assumptions()}}
	if r.RunCommand != "" {
		parts = append(parts, part{Text: "This gives the recommendation's figures for the whole trace:"}, part{Code: r.RunCommand})
	}
	if r.TuneCommand != "" {
		parts = append(parts, part{Text: "This makes the report again:"}, part{Code: r.TuneCommand})
	}
	return section{Title: "Assumptions", Parts: parts}
}

func (r Report) aboutStarts() string {
	if delay := r.Found.Model.StartDelay; delay > 0 {
		return fmt.Sprintf("A new worker takes %s to start, and costs from the moment it is asked for.", length(delay))
	}
	return "A new worker is ready at once."
}

func (r Report) aboutDownstream() string {
	res := r.Found
	c := res.Model.Downstream.Conditions
	switch {
	case res.Recording != nil && (c.Alpha > 0 || c.Beta > 0):
		return fmt.Sprintf("Tasks slow each other, with α = %v and β = %v. That slowdown was first taken out of the recorded durations, so it counts once.", c.Alpha, c.Beta)
	case c.Alpha > 0 || c.Beta > 0:
		return fmt.Sprintf("Tasks slow each other, with α = %v and β = %v. The trace's durations are taken as those of tasks running alone.", c.Alpha, c.Beta)
	case c != sim.Conditions{} || len(res.Model.Downstream.Changes) > 0:
		return "The downstream behaves as the model that was given says."
	default:
		return "A task takes as long as the trace says, however many run at once."
	}
}
