package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/sim/tune"
)

// Verdict returns the answer in a sentence.
func (r Report) Verdict() string {
	res := r.found()
	switch best := res.Recommended; r.Result.Verdict {
	case tune.UseTidepool:
		return fmt.Sprintf("Use Tidepool: %s, %s.", r.outcome(best), r.gain())
	case tune.UseFixed:
		verdict := fmt.Sprintf("A fixed size is as good: with %s, %s", plural(res.FixedSize, "worker"), r.outcome(best))
		if res.Current != nil {
			verdict += ", " + r.gain()
		}
		return verdict + "."
	case tune.KeepCurrent:
		return fmt.Sprintf("Keep what you have: %s, and no change would clearly save %s or more.", r.outcome(best), percent(evidence.WorthChanging))
	case tune.Unreachable:
		return fmt.Sprintf("The goal cannot be met, because %s.", res.Because)
	default:
		return fmt.Sprintf("Not enough data: %s.", res.Because)
	}
}

func (r Report) outcome(s *evidence.Score) string {
	return fmt.Sprintf("%s of tasks start within %s", r.share(s.WithinTarget), length(r.found().Goal.TargetWait))
}

// gain says how the recommendation beats the reference.
func (r Report) gain() string {
	res := r.found()
	switch reference := res.Reference(); {
	case reference.Meets:
		return fmt.Sprintf("for %s than %s", costAgainst(res.Recommended, reference), r.referenceName())
	case reference == res.Current:
		return fmt.Sprintf("up from %s today, for %s", r.share(reference.WithinTarget), costAgainst(res.Recommended, reference))
	default:
		return "which no fixed size achieves"
	}
}

func (r Report) referenceName() string {
	if r.found().Current != nil {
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

// advice follows the verdict: what to set, how sure that is, and what could make it wrong.
func (r Report) advice() section {
	code := r.Config()
	if r.found().Model.Slots == 0 {
		code = "cfg := " + code
	}
	settings := []part{{Text: r.aboutConfig()}, {Code: code}, {Text: r.aboutFixed()}}
	worth := []part{{Text: r.aboutMoney()}, {Text: r.aboutCertainty()}, {Text: r.aboutGrowth()}}
	parts := slices.Concat(worth, settings) // so that the figures are not taken for the Config's
	if r.Result.Verdict == tune.UseTidepool {
		parts = slices.Concat(settings, worth)
	}
	for _, warning := range r.Warnings() {
		parts = append(parts, part{Warning: warning})
	}
	return section{Parts: parts}
}

// Warnings returns the reasons to doubt the verdict.
func (r Report) Warnings() []string {
	res := r.found()
	var warnings []string
	if res.Recommended != nil && res.Extrapolated(res.Recommended) {
		warnings = append(warnings, fmt.Sprintf(
			"This is extrapolated. It runs up to %d tasks at once, and the recording never ran more than %d. The downstream may do far worse there: raise the limit in steps, and record again.",
			res.Recommended.PeakBusy, res.Recording.Peak))
	}
	if res.Recording != nil && res.Recording.Check != nil && !res.Recording.Check.Agrees() {
		warnings = append(warnings, `The simulation does not match the recorded waits, so treat these figures with care. See "Simulated against observed".`)
	}
	if s := res.Reference(); res.Recommended != nil && s.TrafficSeconds < (1-evidence.WorthChanging)*s.WorkerSeconds {
		warnings = append(warnings, fmt.Sprintf(
			"Tasks run on for %s after the last one arrives. The table's worker time includes that; the verdict and the savings leave it out.", length(s.End-res.Span)))
	}
	if res.Model.StartDelay == 0 && r.Result.Verdict == tune.UseTidepool {
		warnings = append(warnings, "This assumes that a new worker is ready at once. If yours take time to start, the saving is smaller: tune again with --start-delay.")
	}
	return warnings
}

func (r Report) aboutConfig() string {
	res := r.found()
	adaptive := res.Adaptive.Best
	switch {
	case r.Result.Verdict == tune.UseTidepool:
		return "Set this:"
	case !adaptive.Meets:
		return fmt.Sprintf("Tidepool misses the goal here: at best %s, with these settings:", r.outcome(adaptive))
	case adaptive.TrafficSeconds <= (1-evidence.WorthChanging)*res.Recommended.TrafficSeconds:
		return fmt.Sprintf("Tidepool meets the goal for %s, but the saving varies too much within the trace to count on. To try it, set this:", costAgainst(adaptive, res.Recommended))
	default:
		return fmt.Sprintf("Tidepool meets the goal too, for %s. If you want the pool to follow the load when that changes, set this:", costAgainst(adaptive, res.Recommended))
	}
}

func (r Report) aboutFixed() string {
	fixed, workers := r.found().Fixed.Best, plural(r.found().FixedSize, "worker")
	switch {
	case r.Result.Verdict == tune.UseFixed:
		return "" // the verdict has said it
	case fixed.Meets:
		return fmt.Sprintf("Without a controller, the best fixed size is %s.", workers)
	default:
		return fmt.Sprintf("No fixed size up to %d meets the goal. The best is %s, with which %s.", r.found().Goal.Max, workers, r.outcome(fixed))
	}
}

func (r Report) aboutMoney() string {
	res := r.found()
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
	res := r.found()
	best, goal := res.Recommended, res.Goal.TargetShare
	if r.Result.Verdict == tune.Unreachable {
		return ""
	}
	within, where := best.HeldOut, "on the held-out half of the trace"
	if res.Hindsight(best) {
		within, where = best.Whole, "it took the whole trace to find this setting, so it has had no fair test. There"
	}
	text := fmt.Sprintf("How sure: %s, %s of tasks start in time", where, withInterval(within, r.share))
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
	res := r.found()
	doubled := res.Stresses[slices.IndexFunc(res.Stresses, func(s evidence.Stress) bool { return s.Trouble == evidence.Traffic })].Scores
	adaptive, recommended := doubled[0], doubled[1]
	if r.Result.Verdict == tune.KeepCurrent {
		recommended = doubled[2]
	}
	if r.Result.Verdict != tune.UseFixed && r.Result.Verdict != tune.KeepCurrent || recommended.Meets || adaptive.WithinTarget <= recommended.WithinTarget {
		return ""
	}
	return fmt.Sprintf("It does not carry growth: at double the traffic %s of tasks start in time, against %s with Tidepool.",
		r.share(recommended.WithinTarget), r.share(adaptive.WithinTarget))
}

// tooLittleData replaces the other sections when there is not enough data.
func (r Report) tooLittleData() section {
	parts := []part{{Text: "Nothing is recommended. Tune a longer trace, one that covers the busiest time and some quiet."}}
	if fixed := r.found().Fixed.Best; fixed != nil && fixed.Meets {
		parts = append(parts, part{Text: fmt.Sprintf("For these very tasks, the smallest fixed size that meets the goal is %s.", plural(r.found().FixedSize, "worker"))})
	}
	return section{Parts: parts}
}
