package ceiling

import (
	"math"

	"github.com/tidepool/tidepool/window"
)

// leastRise is the first step, in tasks, after a rise was refused. It doubles with each
// trial until it is a whole task, so the edge is touched in one trial of six.
const leastRise = 1.0 / 32

// holding keeps the limit at an edge above which the downstream refuses tasks.
// Taking turns with a limit far past it would fail a great many.
type holding struct {
	first    result  // the trial at Max that led here
	clean    int     // the last limit that had no refusals
	refusals float64 // before the last cut, or 0 if there have been none since
	lag      float64 // seconds for which refusals from before a cut may come in
	rise     float64 // the next step up
}

// avoid cuts the limit to the number of tasks that the downstream accepted in the trial.
func (f *Finder) avoid(r result) move {
	h, t := &f.holding, &f.trial
	limit := max(t.accepted(), r.busy()/longestStep)
	raised := f.state == Holding && h.refusals == 0
	h.refusals, h.lag = r.refusals, 2*(t.Tasks.Total-t.Served.Total).Seconds()/float64(t.Overloads)
	switch {
	case f.state == Open:
		f.leaveMax(r.work)
		h.first, h.rise = r, (longestStep-1)*limit // refusals may also stop by themselves, as when an outage ends
	case raised:
		if h.rise = leastRise; limit < float64(h.clean) && h.clean < f.limit {
			limit, h.refusals = float64(h.clean), 0
		}
	}
	return move{Holding, limit}
}

// stepHolding cuts the limit while that halves the refusals, and raises it while there are none.
func (f *Finder) stepHolding(s *window.Sample) move {
	h, t := &f.holding, &f.trial
	if t.age-s.Length.Seconds() < h.lag {
		return move{}
	}
	t.add(s)
	r := f.result()
	tasks := max(r.busy(), 4*fewTasks)
	if h.rise >= longestStep && t.Overloads == 0 { // far past the edge they would have come at once
		tasks = max(r.busy(), fewTasks)
	}
	enough := float64(t.Completions) >= tasks || r.seconds > phaseLengths*f.pace.recent.length()*tasks/float64(f.limit)
	switch {
	case r.refusals > 0 && (h.refusals == 0 || enough && r.refusals < h.refusals/2) && f.bounded(t.accepted()) < f.limit:
		return f.avoid(r)
	case !enough:
		return move{}
	case r.refusals > 0 && r.refusals < h.first.refusals/2 && r.rate() > spread*h.first.rate() && s.Overloads > 0: // or an outage has just ended
		f.pace.restart(t)
		f.proven = true
		return f.compare(spread*float64(f.limit), s) // fewer at once helped, but there is no sharp edge
	case float64(t.Overloads) > strayShare*float64(t.Completions) && !f.proven, r.refusals > 0, !t.full() && s.Queued == 0, f.limit == f.bounds.Max:
		return f.giveUp()
	}
	f.pace.restart(t)
	f.open.failures = 0
	step := math.Floor(h.rise)
	*h, f.proven = holding{first: h.first, clean: f.limit, rise: max(2*h.rise, longestStep*step)}, true
	return move{Holding, float64(f.limit) + step}
}
