package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidepool/tidepool/internal/scaling"
)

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
