package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/ranking"
)

// Verdict returns the answer in a sentence.
func (r Report) Verdict() string {
	res := r.Found
	switch best := res.Recommended; r.Found.Verdict {
	case evidence.UseTidepool:
		return fmt.Sprintf("Use Tidepool: %s, %s%s.", r.outcome(best), r.gain(), r.caveat())
	case evidence.NothingToSave:
		limit := "Any limit of %d or more meets"
		if ranking.Contended(res.Model) {
			limit = "Tasks slow each other, and a limit of %d meets"
		}
		return fmt.Sprintf("Resizing saves nothing here, since idle goroutines cost next to nothing. "+limit+" the goal%s.", res.FixedSize, r.caveat())
	case evidence.HiddenQueue:
		return fmt.Sprintf("The recorded durations hide a queue: only about %s ran at once, while up to %s were in flight.",
			plural(res.Queue.Served, "task"), count(res.Queue.InFlight))
	case evidence.UseFixed:
		verdict := fmt.Sprintf("A fixed size is as good: with %s, %s", plural(res.FixedSize, "worker"), r.outcome(best))
		if res.Current != nil {
			verdict += ", " + r.gain()
		}
		return verdict + r.caveat() + "."
	case evidence.KeepCurrent:
		return fmt.Sprintf("Keep what you have: %s, and no change would clearly save %s or more.", r.outcome(best), percent(evidence.WorthChanging))
	case evidence.Unreachable:
		return fmt.Sprintf("The goal cannot be met, because %s.", res.Because)
	default:
		return fmt.Sprintf("Not enough data: %s.", res.Because)
	}
}

// caveat ends a verdict that runs far more tasks at once than a recording ever did.
func (r Report) caveat() string {
	res := r.Found
	if res.Recording == nil || res.FixedSize <= evidence.FarBeyond*res.Recording.Peak {
		return ""
	}
	return fmt.Sprintf(", but only if the downstream can take that many at once: it was never seen with more than %d", res.Recording.Peak)
}

func (r Report) outcome(s *evidence.Score) string {
	return fmt.Sprintf("%s of tasks start within %s", r.share(s.WithinTarget), length(r.Found.Goal.TargetWait))
}

// gain says how the recommendation beats the reference.
func (r Report) gain() string {
	res := r.Found
	switch reference := res.Reference(); {
	case res.IdleIsFree():
		return "which no fixed limit achieves"
	case reference.Meets:
		return fmt.Sprintf("for %s than %s", costAgainst(res.Recommended, reference), r.referenceName())
	case reference == res.Current:
		return fmt.Sprintf("up from %s today, for %s", r.share(reference.WithinTarget), costAgainst(res.Recommended, reference))
	default:
		return "which no fixed size achieves"
	}
}

func (r Report) referenceName() string {
	if r.Found.Current != nil {
		return "today"
	}
	return "the best fixed size"
}

func costAgainst(s, reference *evidence.Score) string {
	change := s.TrafficSeconds/reference.TrafficSeconds - 1
	switch {
	case change >= 1:
		return fmt.Sprintf("%.1f times the worker time", 1+change)
	case change >= 0.005:
		return percent(change) + " more worker time"
	case change <= -0.005:
		return percent(min(-change, 0.99)) + " less worker time"
	default:
		return "the same worker time"
	}
}

// setting follows the verdict: what to set and for what, and how that does over time.
func (r Report) setting() section {
	code := r.Config()
	if r.Found.For != evidence.Scaler {
		code = "cfg := " + code
	}
	return section{First: true, Parts: []part{
		{Text: r.aboutConfig()}, {Code: code}, {Figure: &figure{"Pool size, load and waits over the whole trace", r.overview()}},
		{Text: r.aboutKind()}, {Text: r.aboutFixed()},
	}}
}

// aboutKind says what the figures hold for.
func (r Report) aboutKind() string {
	switch r.Found.For {
	case evidence.Pool:
		return "The figures are for pool.NewResourcePool, or pool.New with WithWorkerStart, which start workers ahead of need. " +
			"Wrapped ants or pond, a gate and the HTTP wrappers do not: for those, tune with --for gate."
	case evidence.Database:
		return "The figures are for a wrapped sql.DB. A worker is an open connection, and a task is one use of it. " +
			"A pgxpool, or a sql.DB with SetMaxIdleConns, keeps more idle connections, until its own idle time ends."
	case evidence.Scaler:
		return "The figures are for the scaler, and these are lines of its file."
	case evidence.Gate:
		return "The figures are for a gate, wrapped ants or pond, or an HTTP wrapper. Their use is to lower the limit if the downstream suffers."
	}
	return "Workers were taken for plain goroutines. If yours own a connection, a process or a pod, tune again with --start-delay, or with --price."
}

// advice says how sure the verdict is, and what could make it wrong.
func (r Report) advice() section {
	var parts []part
	for _, warning := range r.Warnings() {
		parts = append(parts, part{Warning: warning})
	}
	return section{Parts: append(parts, part{Text: r.aboutMoney()}, part{Text: r.aboutCertainty()}, part{Text: r.aboutGrowth()})}
}

func (r Report) schedule() section {
	found := r.Found.Adaptive.Best.Schedule
	if found == "" {
		return section{}
	}
	parts := []part{{Text: "Tidepool found load that follows the clock, and has workers ready before it:"}, {List: strings.Split(found, "\n")}}
	if r.Found.For != evidence.Scaler { // that reads its history again from Prometheus
		parts = append(parts, part{Text: "It must see each of these recur before it acts. Set Config.Store so that a restart does not forget them; simulate learn fills that from this trace."})
	}
	if r.Found.Model.Start.IsZero() {
		parts = append(parts, part{Aside: "The trace has no dates, so its first task is put at midnight on a Monday. --start gives the true time."})
	}
	return section{Title: "The schedule", Parts: parts}
}

// Warnings returns the reasons to doubt the verdict.
func (r Report) Warnings() []string {
	res := r.Found
	var warnings []string
	if res.Recommended != nil && res.Extrapolated(res.Recommended) {
		warnings = append(warnings, fmt.Sprintf(
			"This is extrapolated. It runs up to %d tasks at once, and the recording never ran more than %d. The downstream may do far worse there: raise the limit in steps, and record again.",
			res.Recommended.PeakBusy, res.Recording.Peak))
	}
	if rec := res.Recording; res.Recommended != nil && rec != nil && rec.Simulated && res.Model.Downstream.Speed(res.FixedSize) <= 0.5 {
		warnings = append(warnings, fmt.Sprintf(
			"With %d at once, tasks take %.1f times as long as alone. So most of their time is a queue downstream, which the goal does not count.",
			res.FixedSize, 1/res.Model.Downstream.Speed(res.FixedSize)))
	}
	if s := res.Silence; s.Length > 0 && !res.IdleIsFree() {
		warnings = append(warnings, fmt.Sprintf("Much of the trace is silent: no task arrives for %s, from %s. If that is a hole in the data, the saving is too high: tune each part, with --from and --to.",
			length(s.Length), elapsed(s.From.Round(time.Second))))
	}
	if s := res.SlowSpell; s.Length > 0 {
		warnings = append(warnings, fmt.Sprintf("Around %s tasks take over ten times as long as usual, and the sizes allow for that. If it was an outage, leave it out with --from and --to.",
			elapsed((s.From+s.Length/2).Round(time.Second))))
	}
	if rec := res.Recording; rec != nil && 10*rec.Errors > res.Tasks {
		warnings = append(warnings, fmt.Sprintf("%s failed, and are replayed as long as they took. If they failed quickly, more workers are needed once they succeed.", plural(rec.Errors, "task")))
	}
	if res.FromCounts && res.Recommended != nil {
		warnings = append(warnings, "The trace has only counts, so arrivals and durations were drawn. Bursts within an interval are missing, and the ranges do not allow for them.")
	}
	if res.Dropped > 0 {
		warnings = append(warnings, fmt.Sprintf("The recorder dropped %s. They are replayed as copies of the rows near them, so bursts among them are missing.", plural(res.Dropped, "row")))
	}
	if res.Recording != nil && res.Recording.Check != nil && !res.Recording.Check.Agrees() {
		warnings = append(warnings, `The simulation does not match the recorded waits, so treat these figures with care. See "Simulated against observed".`)
	}
	if s := res.Reference(); res.Recommended != nil && !res.IdleIsFree() && s.TrafficSeconds < (1-evidence.WorthChanging)*s.WorkerSeconds {
		warnings = append(warnings, fmt.Sprintf(
			"Tasks run on for %s after the last one arrives. The table's worker time includes that; the verdict and the savings leave it out.", length(s.End-res.Span)))
	}
	if res.Model.StartDelay == 0 && !res.IdleIsFree() && r.Found.Verdict == evidence.UseTidepool {
		warnings = append(warnings, "This assumes that a new worker is ready at once. If yours take time to start, the saving is smaller: tune again with --start-delay.")
	}
	return warnings
}

func (r Report) aboutConfig() string {
	res := r.Found
	adaptive := res.Adaptive.Best
	switch {
	case r.Found.Verdict == evidence.UseTidepool:
		return "Set this:"
	case !adaptive.Meets:
		return fmt.Sprintf("Tidepool misses the goal here: at best %s, with these settings:", r.outcome(adaptive))
	case res.IdleIsFree():
		return "To put Tidepool in front of this work all the same, set this:"
	case adaptive.TrafficSeconds <= (1-evidence.WorthChanging)*res.Recommended.TrafficSeconds:
		return fmt.Sprintf("Tidepool meets the goal for %s, but the saving varies too much within the trace to count on. To try it, set this:", costAgainst(adaptive, res.Recommended))
	default:
		return fmt.Sprintf("Tidepool meets the goal too, for %s. If you want the pool to follow the load when that changes, set this:", costAgainst(adaptive, res.Recommended))
	}
}

func (r Report) aboutFixed() string {
	fixed, workers := r.Found.Fixed.Best, plural(r.Found.FixedSize, "worker")
	switch {
	case r.Found.Verdict == evidence.UseFixed || r.Found.Verdict == evidence.NothingToSave:
		return "" // the verdict has said it
	case fixed.Meets:
		return fmt.Sprintf("Without a controller, the best fixed size is %s.", workers)
	default:
		return fmt.Sprintf("No fixed size up to %d meets the goal. The best is %s, with which %s.", r.Found.Goal.Max, workers, r.outcome(fixed))
	}
}

func (r Report) aboutMoney() string {
	res := r.Found
	if r.Price == 0 || res.Saving == nil {
		return ""
	}
	traces := float64(30*day) / float64(res.Span-res.Model.Warmup)
	saved, verb := traces*r.Cost(res.Reference().TrafficSeconds-res.Recommended.TrafficSeconds), "saves"
	if saved < 0 {
		verb = "adds"
	}
	return fmt.Sprintf("At %v a worker-hour, that %s about %s in 30 days of this load, against %s.", r.Price, verb, money(math.Abs(saved)), r.referenceName())
}

func (r Report) aboutCertainty() string {
	res := r.Found
	best, goal := res.Recommended, res.Goal.TargetShare
	if r.Found.Verdict == evidence.Unreachable || r.Found.Verdict == evidence.NothingToSave {
		return ""
	}
	within, where := best.HeldOut, "on the held-out half of the trace"
	if res.Hindsight(best) {
		within, where = best.Whole, "it took the whole trace to find this setting, so it has had no fair test. There"
	}
	text := fmt.Sprintf("How sure the verdict is: %s, %s of tasks start in time", where, withInterval(within, r.share))
	if res.Saving != nil && res.Saving.Value > 0 && !res.Hindsight(best) {
		text += " and the saving is " + withInterval(*res.Saving, percent)
	}
	if text += "."; strings.Contains(text, "(") {
		text += fmt.Sprintf(" Ranges are %s intervals.", percent(evidence.Confidence))
	}
	if within.Low < goal {
		text += fmt.Sprintf(" Expect some days like this one to fall short of %s; for a margin, tune with a higher --target-share.", exactPercent(goal))
	}
	return text
}

// aboutGrowth warns if the recommendation does worse than Tidepool at double the traffic.
func (r Report) aboutGrowth() string {
	res := r.Found
	doubled := res.Stresses[slices.IndexFunc(res.Stresses, func(s evidence.Stress) bool { return s.Trouble == evidence.Traffic })].Scores
	adaptive, recommended := doubled[0], doubled[1]
	if r.Found.Verdict == evidence.KeepCurrent {
		recommended = doubled[2]
	}
	if r.Found.Verdict != evidence.UseFixed && r.Found.Verdict != evidence.KeepCurrent || recommended.Meets || adaptive.WithinTarget <= recommended.WithinTarget {
		return ""
	}
	return fmt.Sprintf("The recommendation does not carry growth: at double the traffic %s of tasks start in time, against %s with Tidepool.",
		r.share(recommended.WithinTarget), r.share(adaptive.WithinTarget))
}

// tooLittleData replaces the other sections when there is not enough data.
func (r Report) tooLittleData() section {
	parts := []part{{Text: "Nothing is recommended. Tune a longer trace, one that covers the busiest time and some quiet."}}
	if fixed := r.Found.Fixed.Best; fixed != nil && fixed.Meets {
		parts = append(parts, part{Text: fmt.Sprintf("For these very tasks, the smallest fixed size that meets the goal is %s.", plural(r.Found.FixedSize, "worker"))})
	}
	return section{Parts: parts}
}

// hiddenQueue replaces the other sections when the durations include waiting.
func (r Report) hiddenQueue() section {
	res := r.Found
	without := fmt.Sprintf("With that waiting taken out, about %s would meet the goal", plural(res.FixedSize, "worker"))
	if !res.Fixed.Best.Meets {
		without = fmt.Sprintf("Even with that waiting taken out, no size up to %d would meet the goal", res.Goal.Max)
	}
	return section{Parts: []part{
		{Text: "Something behind the place where tasks were timed held them back, such as a full connection pool or a server's own queue. " +
			"Nothing is recommended, since more workers in front of it would only wait there."},
		{Text: fmt.Sprintf("%s. Nothing in the trace shows whether the downstream can serve more than %d at once.", without, res.Queue.Served)},
		{List: []string{
			"If the queue is a pool's, such as pgxpool's, wrap that pool itself, so that its waits are recorded as waits. Or raise its size in steps. Then record again.",
			fmt.Sprintf("If the downstream itself is full, a Max of about %d gets as much done, and keeps the queue where it can be seen.", res.Queue.Served),
			"If you know that nothing queued, tune again with --trust-durations.",
		}},
	}}
}
