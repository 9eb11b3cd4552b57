package wrap

import "github.com/tidepool/tidepool/controller"

// Target returns a wrapper as its controller sees it.
func Target(wrapper any) controller.Target {
	switch w := wrapper.(type) {
	case *Gate:
		return w.core
	case *Pool:
		return (*poolDriver)(w)
	case *Handler:
		return w.core
	case *Transport:
		return w.hosts.gates[0]
	default:
		return wrapper.(*Database).pool
	}
}
