package report

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats/scalar"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/internal/policies"
	"github.com/tidepool/tidepool/internal/scaling"
	"github.com/tidepool/tidepool/sim/baseline"
)

const day = 24 * time.Hour

func count(n int) string { return format.Grouped("%d", n) }

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return count(n) + " " + noun + "s"
}

func money(x float64) string {
	if x >= 1 && x < 100 {
		return fmt.Sprintf("%.2f", x)
	}
	return format.Amount(x)
}

func percent(share float64) string { return count(int(math.Round(100*share))) + "%" }

// exactPercent is for a share that someone chose.
func exactPercent(share float64) string {
	return strconv.FormatFloat(scalar.Round(100*share, 9), 'f', -1, 64) + "%"
}

// share gives a digit more than the goal has nines.
func (r Report) share(within float64) string {
	if within == 1 {
		return "100%"
	}
	return format.Share(within, max(1, int(math.Round(nines(r.Found.Goal.TargetShare)))))
}

func withInterval(e evidence.Estimate, text func(float64) string) string {
	if low, high := text(e.Low), text(e.High); low != high {
		return fmt.Sprintf("%s (%s to %s)", text(e.Value), low, high)
	}
	return text(e.Value)
}

// length gives a duration to three digits, in the unit that suits it.
func length(d time.Duration) string {
	for _, u := range []struct {
		from, size time.Duration
		name       string
	}{
		{2 * day, day, "days"}, {2 * time.Hour, time.Hour, "h"}, {2 * time.Minute, time.Minute, "min"},
		{time.Second, time.Second, "s"}, {time.Millisecond, time.Millisecond, "ms"}, {1, time.Microsecond, "µs"},
	} {
		if d >= u.from {
			return format.Amount(float64(d)/float64(u.size)) + " " + u.name
		}
	}
	return "0 s"
}

// elapsed gives a time since the beginning in full, such as 1d4h or 2m30s.
func elapsed(d time.Duration) string {
	if d < time.Second {
		return strings.Replace(d.String(), "0s", "0", 1)
	}
	var text strings.Builder
	for i, unit := range []time.Duration{day, time.Hour, time.Minute} {
		if d >= unit {
			fmt.Fprintf(&text, "%d%c", d/unit, "dhm"[i])
			d %= unit
		}
	}
	if d > 0 {
		text.WriteString(d.String())
	}
	return text.String()
}

// describe names a setting's policy, and the knobs that tell it from the policy's other settings.
func (r Report) describe(s evidence.Setting) (name, knobs string) {
	if fixed, isFixed := s.Rival.(*baseline.Fixed); isFixed {
		return "fixed", plural(fixed.Size, "worker")
	}
	if s.Rival != policies.Adaptive {
		flags := strings.TrimPrefix(strings.Join(policies.Flags(s.Rival), " "), "--")
		return s.Rival.Name(), cmp.Or(strings.NewReplacer(" --", ", ", " ", "=").Replace(flags), "stock settings")
	}
	knobs = fmt.Sprintf("Min %d, Max %d", s.Config.Min, s.Config.Max)
	if s.Config.TargetShare != r.Found.Goal.TargetShare {
		knobs += ", aiming at " + exactPercent(s.Config.TargetShare)
	}
	return "Tidepool", knobs
}

// Config returns Tidepool's best settings as a Go expression or, if the model
// has Slots, as the scaler's file. It returns "" if there was not enough data.
func (r Report) Config() string {
	best := r.Found.Adaptive.Best
	if best == nil {
		return ""
	}
	if model := r.Found.Model; model.Slots > 0 {
		return scaling.FromConfig(best.Config, model.Slots, model.StartDelay).YAML()
	}
	var b strings.Builder
	field := func(name, value string) { fmt.Fprintf(&b, "\t%-12s %s,\n", name+":", value) }
	cfg := best.Config
	field("Min", fmt.Sprint(cfg.Min))
	field("Max", fmt.Sprint(cfg.Max))
	field("TargetWait", goDuration(cfg.TargetWait))
	field("TargetShare", fmt.Sprint(cfg.TargetShare))
	field("Interval", goDuration(cfg.Interval))
	if cfg.InitialLimit > 0 { // these two are never recommended, but kept if they were given
		field("InitialLimit", fmt.Sprint(cfg.InitialLimit))
	}
	if cfg.NoCeiling {
		field("NoCeiling", "true")
	}
	return "controller.Config{\n" + b.String() + "}"
}

func goDuration(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{time.Minute, "Minute"}, {time.Second, "Second"}, {time.Millisecond, "Millisecond"}, {time.Microsecond, "Microsecond"}} {
		if d%unit.size == 0 {
			return fmt.Sprintf("%d * time.%s", d/unit.size, unit.name)
		}
	}
	return fmt.Sprintf("%d * time.Nanosecond", d)
}
