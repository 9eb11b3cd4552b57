package wrap

import (
	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/keyed"
)

// NewKeyedGateForOneKey returns a gate that keeps no room for keys that have not come.
func NewKeyedGateForOneKey(cfg Config) (*KeyedGate, error) {
	gates, err := keyed.New(keyed.Implied, cfg, core.Options{QueueSize: core.Unlimited})
	return &KeyedGate{controller.NewControls(cfg, gates), byKey{gates}}, err
}

// Target returns a wrapper as its controller sees it.
func Target(wrapper any) controller.Target {
	switch w := wrapper.(type) {
	case *Gate:
		return w.core
	case *Pool:
		return (*poolDriver)(w)
	case *Handler:
		return w.gates.For("")
	case *Transport:
		return w.gates.For("host")
	case *KeyedGate:
		return w.gates.For("key")
	default:
		return wrapper.(*Database).pool
	}
}
