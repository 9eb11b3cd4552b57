package keyed

import (
	"context"
	"sync/atomic"

	"github.com/tidepool/tidepool/internal/core"
)

// A Slot is a request's place at a gate, in a client or a server. Whichever of several events comes first frees it.
type Slot struct {
	Gate *core.Core
	Ctx  context.Context

	pass  core.Pass
	freed atomic.Bool
}

// Take waits for the slot.
func (s *Slot) Take() error { return s.Gate.Enter(s.Ctx, &s.pass) }

// Free ends the request with err, unless it has ended.
func (s *Slot) Free(err error) {
	if !s.freed.Swap(true) {
		s.Gate.Leave(s.Ctx, &s.pass, err)
	}
}
