package baseline

import (
	"math"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/scaling"
	"github.com/tidepool/tidepool/sim"
)

const (
	// A step up may always double the size, or else use these many pods.
	hpaStepPods = 4
	// hpaStepPeriod is how long one step lasts when there is a behavior field.
	hpaStepPeriod = 15 * time.Second
)

// hpa is the Kubernetes Horizontal Pod Autoscaler, with a worker for a pod unless the model has Slots.
type hpa struct {
	// busyOnly follows the share of workers that are busy, as one would follow
	// CPU. Otherwise it follows tasks running and waiting, as an external metric.
	busyOnly    bool
	utilization float64
	tick        time.Duration
	hold        time.Duration // the scale-down stabilisation window
	tolerance   float64
	// behavior takes the path of an autoscaler that has a behavior field, whose pace of growth differs.
	behavior bool
}

func (h *hpa) Name() string {
	if h.busyOnly {
		return "hpa-util"
	}
	return "hpa"
}

func (h *hpa) knobs() []knob {
	return []knob{
		utilizationKnob(&h.utilization),
		tickKnob(&h.tick),
		holdKnob(&h.hold),
		numberKnob("tolerance", "`share` by which the metric may miss its target without a change", &h.tolerance, 0, 1),
		switchKnob("behavior", "grow as with a behavior field: double or add 4, once in 15s", &h.behavior),
	}
}

func (h hpa) Policy(cfg controller.Config) sim.Policy {
	return checked(&h, cfg, func(p *sim.Pool) { h.attach(p, cfg, func() int { return 0 }) })
}

// attach sizes p, and keeps at least the workers that scheduled returns at each tick.
func (h *hpa) attach(p *sim.Pool, cfg controller.Config, scheduled func() int) {
	slots := max(1, p.Slots())
	floor, ceiling := scaling.Bounds(cfg, slots)
	floor = max(1, floor)
	size := clamp(scaling.Replicas(scheduled(), slots), floor, ceiling)
	p.Prestart(size * slots)
	metric, held := trailingMean{span: h.tick}, trailingMax{span: h.hold}
	negated := trailingMax{span: hpaStepPeriod} // of sizes, to find the smallest
	held.add(0, size)
	p.Every(h.tick, func() {
		now, t := p.Now(), p.Totals()
		var recommended int
		if h.busyOnly {
			recommended = h.fromBusy(metric.add(now, t.BusySeconds)/float64(slots), size, p.State().Workers/slots, p.State().Starting/slots)
		} else {
			recommended = h.recommend(metric.add(now, t.BusySeconds+t.QueuedSeconds)/float64(slots), size, size)
		}
		want, most := held.add(now, recommended), max(2*size, hpaStepPods)
		if h.behavior {
			base := -negated.add(now, -size)
			want, most = min(want, max(size, recommended)), max(size, 2*base, base+hpaStepPods)
		}
		size = clamp(max(min(want, most), scaling.Replicas(scheduled(), slots)), floor, ceiling)
		p.Resize(size * slots)
	})
}

// recommend returns the size that would bring load, now spread over some pods, to the target.
func (h *hpa) recommend(load float64, pods, size int) int {
	if math.Abs(load/(h.utilization*float64(pods))-1) <= h.tolerance+1e-9 {
		return size
	}
	return roundUp(load / h.utilization)
}

func (h *hpa) fromBusy(busy float64, size, ready, starting int) int {
	ready = clamp(ready, 1, size) // any above size are terminating
	busy = min(busy, float64(ready))
	if starting > 0 && busy > h.utilization*float64(ready) {
		// Pods that are not ready count as unused, which may cancel a rise but never reverses it.
		return max(size, h.recommend(busy, ready+starting, size))
	}
	return h.recommend(busy, ready, size)
}

func (h *hpa) grid(s extent) []ladder {
	var grid []ladder
	for _, lookBack := range s.lookBacks() {
		grid = append(grid, utilizationLadder(*h, func(h *hpa) { h.tick, h.hold, h.tolerance = s.interval, lookBack, 0 }))
	}
	return grid
}

func (h *hpa) nearby(s extent) []ladder {
	return []ladder{
		utilizationLadder(*h, func(h *hpa) { h.hold /= 2 }),
		utilizationLadder(*h, func(h *hpa) { h.hold = doubled(h.hold) }),
		utilizationLadder(*h, func(h *hpa) { h.tick = max(s.interval, h.tick/2) }),
		utilizationLadder(*h, func(h *hpa) { h.tick = doubled(doubled(h.tick)) }),
		utilizationLadder(*h, func(h *hpa) { h.tolerance = 0.1 }),
	}
}

func (h *hpa) setUtilization(u float64) { h.utilization = u }
