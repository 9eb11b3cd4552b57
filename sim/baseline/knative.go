package baseline

import (
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/scaling"
	"github.com/tidepool/tidepool/sim"
)

const (
	knativePanicDivisor = 10 // the panic window is a tenth of the stable one
	knativeMaxUpRate    = 1000
	knativeMaxDownRate  = 2
	knativeZeroGrace    = 30 * time.Second // before the last worker goes
	knativeRarePanic    = 10               // a panic threshold that is seldom reached, which tuning nearly always prefers
)

// knative is the Knative Pod Autoscaler, with one task to a pod unless the model has Slots.
// It follows the mean number of tasks running and waiting, and panics when that leaps.
type knative struct {
	utilization    float64
	tick           time.Duration
	window         time.Duration // the stable window
	hold           time.Duration // the scale-down delay
	panicThreshold float64
}

func (*knative) Name() string { return "knative" }

func (k *knative) knobs() []knob {
	return []knob{
		utilizationKnob(&k.utilization),
		tickKnob(&k.tick),
		timeKnob("window", "`time` over which demand is averaged; the panic window is a tenth of it", &k.window, minTick),
		holdKnob(&k.hold),
		numberKnob("panic-threshold", "`ratio` of needed to ready workers at which to panic", &k.panicThreshold, 1, 1000),
	}
}

func (k knative) Policy(cfg controller.Config) sim.Policy {
	return checked(&k, cfg, func(p *sim.Pool) {
		slots := max(1, p.Slots())
		least, most := scaling.Bounds(cfg, slots)
		p.Prestart(least * slots)
		a := knativeScaler{
			knative: k,
			stable:  trailingMean{span: k.window},
			recent:  trailingMean{span: k.window / knativePanicDivisor},
			held:    trailingMax{span: k.hold},
			last:    trailingMax{span: knativeZeroGrace},
		}
		if least > 1 {
			a.panicPeak = least
		}
		p.Every(k.tick, func() {
			t := p.Totals()
			pods := a.decide(p.Now(), (t.BusySeconds+t.QueuedSeconds)/float64(slots), p.State().Workers/slots)
			p.Resize(clamp(pods, least, most) * slots)
		})
	})
}

type knativeScaler struct {
	knative
	stable, recent trailingMean
	held, last     trailingMax
	panicked       time.Duration // when the threshold was last crossed
	panicPeak      int           // 0 outside a panic
}

func (a *knativeScaler) decide(now time.Duration, demandSeconds float64, ready int) int {
	ready = max(1, ready)
	paced := func(n int) int { return clamp(n, ready/knativeMaxDownRate, ready*knativeMaxUpRate) }
	want := paced(roundUp(a.stable.add(now, demandSeconds) / a.utilization))
	urgent := roundUp(a.recent.add(now, demandSeconds) / a.utilization)

	if float64(urgent) >= a.panicThreshold*float64(ready) {
		a.panicked, a.panicPeak = now, max(1, a.panicPeak)
	} else if now > a.panicked+a.window {
		a.panicPeak = 0
	}
	if a.panicPeak > 0 {
		a.panicPeak = max(a.panicPeak, want, paced(urgent))
		want = a.panicPeak
	}
	want = a.held.add(now, want)
	return max(want, a.last.add(now, min(1, want)))
}

func (k *knative) grid(s extent) []ladder {
	eager := *k
	eager.tick, eager.panicThreshold = s.interval, knativeRarePanic
	var grid []ladder
	for _, lookBack := range s.lookBacks() {
		// There are two ways to remember: hold the peak of a short window, or take the mean of a long one.
		grid = append(grid, utilizationLadder(eager, func(k *knative) { k.window, k.hold = s.interval, lookBack }))
		if s.thorough {
			grid = append(grid, utilizationLadder(eager, func(k *knative) { k.window, k.hold = lookBack, 0 }))
		}
	}
	return grid
}

func (k *knative) nearby(s extent) []ladder {
	return []ladder{
		utilizationLadder(*k, func(k *knative) { k.window = max(k.tick, k.window/2) }),
		utilizationLadder(*k, func(k *knative) { k.window = doubled(k.window) }),
		utilizationLadder(*k, func(k *knative) { k.hold /= 2 }),
		utilizationLadder(*k, func(k *knative) { k.hold = doubled(max(k.hold, s.interval)) }),
		utilizationLadder(*k, func(k *knative) { k.panicThreshold = 2 }),
	}
}

func (k *knative) setUtilization(u float64) { k.utilization = u }
