package grpcwrap

import (
	"context"
	"sync"
	"time"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/keyed"
)

const (
	// longStream is the age at which a stream is taken for a subscription, which lasts as long as its client likes.
	longStream = time.Second
	// mostMethods are remembered. A proxy is sent whatever names its clients choose.
	mostMethods = 1024
)

// streams learn which methods have short streams. Those are calls like any other, and hold a slot.
//
// In doubt a stream holds none. If each held one until it proved long, thousands of
// subscribers who came back after a restart would fill the queue and be refused.
type streams struct {
	mu      sync.Mutex
	methods map[string]*method
}

// A method is kept while it has open streams, or is short.
type method struct {
	name       string
	open, long int  // streams that are open, and those of them that have lasted long
	short      bool // the last stream that told anything succeeded in a short time
}

// A stream is one that has had its turn.
type stream struct {
	keyed.Slot
	all   *streams
	timer *time.Timer

	// Guarded by the lock of all.
	method      *method
	long, ended bool
}

// open waits for a stream's turn at the gate.
func (all *streams) open(ctx context.Context, gate *core.Core, name string) (*stream, error) {
	s := &stream{Slot: keyed.Slot{Gate: gate, Ctx: ctx}, all: all}
	if err := s.Take(); err != nil {
		return nil, refusal{err}
	}
	all.mu.Lock()
	m := all.methods[name]
	if m == nil {
		if all.methods == nil {
			all.methods = map[string]*method{}
		}
		m = &method{name: name}
		all.methods[name] = m
	}
	m.open++
	holds := m.short && m.long == 0
	s.method, s.timer = m, time.AfterFunc(longStream, s.provedLong)
	all.mu.Unlock()
	if !holds {
		s.Free(nil)
	}
	return s, nil
}

func (s *stream) provedLong() {
	s.all.mu.Lock()
	if !s.ended {
		s.long, s.method.short = true, false
		s.method.long++
	}
	s.all.mu.Unlock()
	s.Free(nil)
}

// end frees the slot, with the outcome that is to be counted. It may be called again.
func (s *stream) end(err, outcome error) {
	s.Free(outcome)
	s.all.mu.Lock()
	defer s.all.mu.Unlock()
	if s.ended {
		return
	}
	s.ended = true
	s.timer.Stop()
	m := s.method
	switch m.open--; {
	case s.long:
		m.long--
	case err == nil && s.Ctx.Err() == nil: // a subscription that fails, or is left, can end early too
		m.short = true
	}
	if m.open == 0 && (!m.short || len(s.all.methods) > mostMethods) {
		delete(s.all.methods, m.name)
	}
}
