package grpcwrap

import "github.com/tidepool/tidepool/controller"

// Resize applies a size as the controller would.
func (w *interceptors) Resize(size controller.Size) error { return w.gates.For("").Resize(size) }
