// Package policies lists the policies of the simulate command: Tidepool's own, and its rivals.
package policies

import (
	"context"
	"errors"
	"flag"
	"slices"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
)

// Adaptive is [sim.Adaptive] as a [baseline.Rival]. It has nothing to tune.
var Adaptive baseline.Rival = adaptive{}

type adaptive struct{}

func (adaptive) Name() string                            { return "adaptive" }
func (adaptive) Policy(cfg controller.Config) sim.Policy { return sim.Adaptive(cfg) }

// For returns the policies that can run in a model, at their stock settings. Adaptive is first, and then the fixed size.
func For(model sim.Model) []baseline.Rival {
	return slices.DeleteFunc(append([]baseline.Rival{Adaptive}, baseline.Catalogue()...), func(r baseline.Rival) bool {
		_, err := sim.Run(context.Background(), nil, r.Policy(controller.Config{Max: 1}), sim.Model{Slots: model.Slots})
		return errors.Is(err, simrun.ErrNotAScaler)
	})
}

// Flags returns the arguments of "simulate run" that set r's knobs, leaving out those at their stock settings.
func Flags(r baseline.Rival) (args []string) {
	stock, _ := baseline.Parse(r.Name()) // it fails only for a rival with no knobs
	stockKnobs := baseline.Knobs(stock)
	for i, k := range baseline.Knobs(r) {
		switch value := k.Value.String(); {
		case i < len(stockKnobs) && value == stockKnobs[i].DefValue:
		case IsSwitch(k):
			args = append(args, "--"+k.Name+"="+value)
		default:
			args = append(args, "--"+k.Name, value)
		}
	}
	return args
}

// IsSwitch reports whether a knob is true or false.
func IsSwitch(knob *flag.Flag) bool {
	value, ok := knob.Value.(interface{ IsBoolFlag() bool })
	return ok && value.IsBoolFlag()
}
