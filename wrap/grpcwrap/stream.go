package grpcwrap

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tidepool/tidepool/internal/keyed"
)

const (
	// longStream is the age at which a stream is taken for a subscription, which lasts as long as its client likes.
	longStream = time.Second
	// shortInARow show that a method's streams are short, and as many again outweigh each long one that is open.
	shortInARow = 10
	// mostMethods are remembered. A proxy is sent whatever names its clients choose.
	mostMethods = 1024
)

// streams learn which methods have short streams. Those are calls like any other, and hold a slot.
//
// In doubt a stream passes the gate by. If each held a slot until it proved long, thousands of
// subscribers who came back after a restart would fill the queue and be refused.
type streams struct {
	mu      sync.Mutex
	methods map[string]*method
}

// A method is kept while it has open streams, or its last was short.
type method struct {
	name       string
	open, long int // streams that are open, and those of them that have lasted long
	short      int // streams that have succeeded in a short time, since one last proved long
}

// A stream is one that has been let in.
type stream struct {
	slot  *keyed.Slot // nil if it holds none
	ctx   context.Context
	all   *streams
	timer *time.Timer

	// Guarded by the lock of all.
	method      *method
	long, ended bool
}

// isShort reports whether the named method's streams are to hold a slot.
func (all *streams) isShort(name string) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	m := all.methods[name]
	return m != nil && m.short >= shortInARow*(1+m.long)
}

// openStream waits for a slot, if the stream is to hold one.
func (w *interceptors) openStream(ctx context.Context, name string) (*stream, error) {
	all := &w.streams
	s := &stream{ctx: ctx, all: all}
	if all.isShort(name) {
		s.slot = &keyed.Slot{Gate: w.gate(ctx, name), Ctx: ctx}
		if err := s.slot.Take(); err != nil {
			return nil, refusal{err}
		}
		if !all.isShort(name) { // one proved long while it waited
			s.slot.Free(nil)
		}
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if s.method = all.methods[name]; s.method == nil {
		s.method = &method{name: name}
		all.methods[name] = s.method
	}
	s.method.open++
	s.timer = time.AfterFunc(longStream, s.provedLong)
	return s, nil
}

func (s *stream) provedLong() {
	s.all.mu.Lock()
	if !s.ended {
		s.long, s.method.short = true, 0
		s.method.long++
	}
	s.all.mu.Unlock()
	s.free(nil)
}

func (s *stream) free(outcome error) {
	if s.slot != nil {
		s.slot.Free(outcome)
	}
}

// end frees the slot, with the outcome that is to be counted. It may be called again.
func (s *stream) end(err, outcome error) {
	if errors.Is(outcome, context.Canceled) { // which is how a client ends a stream that it has had enough of
		outcome = nil
	}
	s.free(outcome)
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
	case err == nil && s.ctx.Err() == nil: // a subscription that fails, or is left, can end early too
		m.short++
	}
	if m.open == 0 && (m.short == 0 || len(s.all.methods) > mostMethods) {
		delete(s.all.methods, m.name)
	}
}
