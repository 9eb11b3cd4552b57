// Package baseline holds the sizing policies that Tidepool is measured against,
// and finds the best setting of each for a trace.
//
// [Catalogue] lists them at their stock settings, and [Problem.Tune] searches.
// docs/internals.md gives the source of each, and how it maps onto the queue model.
package baseline

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/scaling"
	"github.com/tidepool/tidepool/sim"
)

// A Rival is a sizing policy at one setting of its knobs.
type Rival interface {
	// Name is the same for every setting.
	Name() string
	// Policy sizes a pool within cfg.Min and cfg.Max.
	Policy(cfg controller.Config) sim.Policy
}

// A tunable rival is one of this package's.
type tunable interface {
	// knobs read and change this very value.
	knobs() []knob
	// grid lists the settings that tuning searches, the most promising ladder first.
	grid(extent) []ladder
}

// Catalogue returns a new value of each rival, at its stock settings.
// [Fixed] has none, and cron has no floors: set them, or tune them.
func Catalogue() []Rival {
	return []Rival{
		&Fixed{},
		&KeepAlive{KeepAlive: time.Minute},
		&jdk{keepAlive: time.Minute},
		&tomcat{core: 25, keepAlive: time.Minute},
		&seda{tick: 2 * time.Second, threshold: 1000, keepAlive: time.Second},
		&dotNet{minThreads: 8, keepAlive: 20 * time.Second},
		&knative{utilization: 0.7, tick: 2 * time.Second, window: time.Minute, panicThreshold: 2},
		&hpa{utilization: 0.7, tick: 15 * time.Second, hold: 5 * time.Minute, tolerance: 0.1},
		&hpa{busyOnly: true, utilization: 0.8, tick: 15 * time.Second, hold: 5 * time.Minute, tolerance: 0.1},
		&cron{hpa: hpa{utilization: 0.7, tick: 15 * time.Second, hold: 5 * time.Minute, tolerance: 0.1}},
		&gradient2{limiter{minLimit: 20, maxLimit: 200, keepAlive: time.Minute}},
		&vegas{limiter{minLimit: 1, maxLimit: 1000, keepAlive: time.Minute}},
	}
}

// Parse reads the name of a rival in the [Catalogue], followed by any knobs that
// are not at their stock settings, as in "hpa,utilization=0.6,hold=10m".
func Parse(text string) (Rival, error) {
	fields := strings.Split(text, ",")
	all := Catalogue()
	i := slices.IndexFunc(all, func(r Rival) bool { return r.Name() == strings.TrimSpace(fields[0]) })
	if i < 0 {
		return nil, fmt.Errorf("there is no rival policy %q", fields[0])
	}
	r, knobs := all[i], knobsOf(all[i])
	for _, field := range fields[1:] {
		name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		i := slices.IndexFunc(knobs, func(k knob) bool { return k.name == name })
		if i < 0 {
			return nil, fmt.Errorf("%s has no knob %q", r.Name(), name)
		}
		if err := knobs[i].Set(value); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// checked returns a policy that refuses wrong knobs or bounds, and otherwise is setUp.
func checked(r tunable, cfg controller.Config, setUp func(*sim.Pool)) sim.Policy {
	err := cfg.Validate()
	for _, k := range r.knobs() {
		if err == nil {
			err = k.check()
		}
	}
	return func(p *sim.Pool) error {
		if err == nil {
			setUp(p)
		}
		return err
	}
}

// Fixed is [sim.Fixed] as a rival.
type Fixed struct{ Size int }

// Name implements [Rival].
func (*Fixed) Name() string { return "fixed" }

func (f *Fixed) knobs() []knob { return []knob{countKnob("size", "`number` of workers", &f.Size, 1)} }

// Policy implements [Rival]. The size overrides the bounds.
func (f *Fixed) Policy(controller.Config) sim.Policy { return sim.Fixed(f.Size) }

func (*Fixed) grid(s extent) []ladder {
	slots := max(1, s.slots)
	least, most := scaling.Bounds(controller.Config{Min: max(1, s.least), Max: s.most}, slots)
	return []ladder{{rungs: most - least + 1, rung: func(i int) Rival { return &Fixed{Size: (least + i) * slots} }}}
}
