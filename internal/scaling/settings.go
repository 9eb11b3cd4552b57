package scaling

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tidepool/tidepool/controller"
)

// DefaultInterval is how often the HPA decides, and Prometheus commonly scrapes.
const DefaultInterval = 15 * time.Second

// Settings are a workload's bounds and goal.
type Settings struct {
	Min, Max int // replicas
	Slots    int // tasks that one replica runs at once

	// As in [controller.Config], but Interval is required.
	TargetWait  time.Duration
	TargetShare float64
	Interval    time.Duration

	// StartDelay stands until a start has been measured.
	StartDelay time.Duration
}

// FromConfig returns the settings that come nearest to cfg, whose bounds count workers.
func FromConfig(cfg controller.Config, slots int, startDelay time.Duration) Settings {
	least, most := Bounds(cfg, slots)
	return Settings{
		Min: least, Max: most, Slots: slots, StartDelay: startDelay,
		TargetWait: cfg.TargetWait, TargetShare: cfg.TargetShare, Interval: cmp.Or(cfg.Interval, DefaultInterval),
	}
}

// Bounds returns the fewest and the most replicas whose workers are within cfg's
// bounds. If no number is, both are the first that is above them.
func Bounds(cfg controller.Config, slots int) (least, most int) {
	least = Replicas(cfg.Min, slots)
	return least, max(1, least, cfg.Max/slots)
}

// Replicas returns how many replicas it takes to have so many workers.
func Replicas(workers, slots int) int { return (workers + slots - 1) / slots }

// YAML returns a file for the scaler with these settings. What they do not say is left for the user to change.
func (s Settings) YAML() string {
	return fmt.Sprintf(`prometheus: http://prometheus.monitoring.svc:9090 # change this
workloads:
  - name: worker # change these four
    namespace: default
    preset: celery
    selector: job="celery-exporter"
    minReplicas: %d
    maxReplicas: %d
    slots: %d
    targetWait: %v
    targetShare: %v
    interval: %v
    startDelay: %v`, s.Min, s.Max, s.Slots, s.TargetWait, s.TargetShare, s.Interval, s.StartDelay)
}

func (s Settings) config() controller.Config {
	return controller.Config{
		Min: s.Min * s.Slots, Max: s.Max * s.Slots,
		TargetWait: s.TargetWait, TargetShare: s.TargetShare, Interval: s.Interval,
		NoCeiling: true, // nothing here can hold a task back, so no limit can be tried
	}
}
