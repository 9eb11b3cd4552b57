// Package keyed gives each key, such as a route, a host or a tenant, a gate of its own: a
// queue, a controller and a limit. Max bounds them all together; share.go says how.
package keyed

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/list"
	"github.com/tidepool/tidepool/internal/monitor"
)

const (
	// defaultMaxKeys is above the routes or methods of most services. Each key costs a goroutine.
	defaultMaxKeys = 256
	// sweepEvery is how long, and up to twice how long, a key has had no task when it is dropped.
	sweepEvery = 30 * time.Second
)

// A Mode says where keys come from.
type Mode uint8

const (
	// None means that there is one gate for all tasks.
	None Mode = iota
	// Implied keys were not asked for, so a key that is alone must be as free as under one gate.
	Implied
	// Given keys were asked for, so room is kept for those that have not come yet.
	Given
)

// Gates are safe for concurrent use.
type Gates struct {
	mode    Mode
	options core.Options
	maxKeys int
	whole   whole
	monitor *monitor.Monitor
	turn    chan struct{} // to call OnDecision; held for too long to be a mutex
	rest    *gate         // for the empty key, and for keys that find no gate free

	mu      sync.Mutex // comes before the locks of the gates
	cfg     controller.Config
	paused  bool
	closed  bool
	byKey   map[string]*gate
	byUse   list.List[*gate] // the least recently asked for first
	dropped controller.Stats // only its totals are set
	sweeper *time.Timer
}

// A gate is one key's.
type gate struct {
	core.Core
	whole *whole
	share
	key atomic.Pointer[string]

	// The lock of the Gates guards these.
	used   bool              // since the last sweep
	before *controller.Stats // the totals of the keys that had it earlier; nil if none did
	place  list.Link[*gate]
}

// New returns gates that have seen no key yet.
func New(mode Mode, cfg controller.Config, o core.Options) (g *Gates, err error) {
	switch {
	case o.MaxKeys < 0:
		return nil, core.Invalid("WithMaxKeys is %d; it must be 0 or more", o.MaxKeys)
	case cfg.Store != nil && mode != None:
		return nil, core.Invalid("Store is set, but it keeps one limit and this wrapper has one for each key or host; leave it nil")
	}
	g = &Gates{mode: mode, options: o, maxKeys: cmp.Or(o.MaxKeys, defaultMaxKeys), cfg: cfg, turn: make(chan struct{}, 1), byKey: map[string]*gate{}}
	if mode != None {
		g.options.MaxKeys = 0
	}
	g.describeWholeLocked()
	g.monitor = monitor.New(func() *controller.Config { return g.rest.Config() })
	if g.rest, err = g.startLocked(); err != nil {
		return nil, err
	}
	g.monitor.Start(g.snapshot)
	return g, nil
}

// TakeKey takes the key function out of o if it is an F, and returns the mode that follows. Any
// other is left for [New] to refuse.
func TakeKey[F any](o *core.Options) (key F, mode Mode) {
	key, ok := o.Key.(F)
	if !ok {
		return key, None
	}
	o.Key = nil
	return key, Given
}

// For returns the gate for a task that is about to enter it.
func (g *Gates) For(key string) *core.Core {
	if key == "" {
		return &g.rest.Core
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	k := g.byKey[key]
	switch {
	case g.closed:
		return &g.rest.Core
	case k != nil:
		k.place.Remove()
		g.byUse.Push(&k.place, k)
	default:
		if k = g.vacantLocked(); k == nil {
			return &g.rest.Core
		}
		own := strings.Clone(key) // it may be a small part of a large request
		k.key.Store(&own)
		g.byKey[own] = k
	}
	k.used = true
	return &k.Core
}

// vacantLocked returns a gate for a new key. Beyond maxKeys that is the least recently
// used one, unless it is still needed. To make a gate costs far more.
func (g *Gates) vacantLocked() *gate {
	if g.byUse.Len() < g.maxKeys {
		return g.addLocked()
	}
	k := g.byUse.Front()
	k.place.Remove()
	g.byUse.Push(&k.place, k)
	s := k.Stats()
	if s.Busy+s.Queued > 0 || g.hasLearntLocked(&s) {
		return nil
	}
	delete(g.byKey, *k.key.Load())
	k.before = &s
	return k
}

func (g *Gates) hasLearntLocked(s *controller.Stats) bool {
	return s.Limit != min(g.cfg.Max, max(g.cfg.Min, cmp.Or(g.cfg.InitialLimit, g.cfg.Max)))
}

func (g *Gates) addLocked() *gate {
	k, _ := g.startLocked() // the settings were valid for the other gates
	k.Mark = g.rest.Mark    // so that a task may wait for one of another key
	if g.paused {
		_ = k.SetPaused(true) // it is not closed
	}
	g.byUse.Push(&k.place, k)
	g.describeWholeLocked()
	if g.sweeper == nil {
		g.sweeper = time.AfterFunc(sweepEvery, g.sweep)
	}
	return k
}

func (g *Gates) startLocked() (*gate, error) {
	k := &gate{whole: &g.whole}
	k.key.Store(new(string))
	k.Monitor = g.monitor
	if g.mode != None {
		k.Share = k
	}
	return k, k.Start(g.configFor(k, g.cfg), g.options, k, nil)
}

// configFor makes the gates call OnDecision in turn, each with its key.
func (g *Gates) configFor(k *gate, cfg controller.Config) controller.Config {
	if onDecision := cfg.OnDecision; onDecision != nil {
		cfg.OnDecision = func(d controller.Decision) {
			d.Key = *k.key.Load()
			g.turn <- struct{}{}
			defer func() { <-g.turn }()
			onDecision(d)
		}
	}
	return cfg
}

// sweep drops the idle keys. One that has learnt a limit stays for as long as there is room for it.
func (g *Gates) sweep() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return
	}
	crowded := len(g.byKey) >= g.maxKeys
	for key, k := range g.byKey {
		s := k.Stats()
		if busy := s.Busy+s.Queued > 0; k.used || busy || g.hasLearntLocked(&s) && !crowded {
			k.used = busy
			continue
		}
		delete(g.byKey, key)
		k.place.Remove()
		addTotals(&g.dropped, &s, 1)
		go k.Detach() // it may wait for OnDecision, and that for this lock
	}
	g.describeWholeLocked()
	if g.sweeper = nil; len(g.byKey) > 0 {
		g.sweeper = time.AfterFunc(sweepEvery, g.sweep)
	}
}

func (g *Gates) describeWholeLocked() {
	most := g.cfg.Max
	if g.cfg.ObserveOnly {
		most = core.Unlimited
	}
	g.whole.set(most, g.byUse.Len(), g.mode)
}

func (g *Gates) allLocked() []*gate {
	return slices.AppendSeq([]*gate{g.rest}, maps.Values(g.byKey))
}

// Reconfigure puts cfg in force. Its Min is for each key, and its Max for all together.
func (g *Gates) Reconfigure(cfg controller.Config) error {
	return g.change(func(k *gate) error { return k.Reconfigure(g.configFor(k, cfg)) }, func() { g.cfg = cfg })
}

// SetPaused stops or resumes the starting of tasks.
func (g *Gates) SetPaused(paused bool) error {
	return g.change(func(k *gate) error { return k.SetPaused(paused) }, func() { g.paused = paused })
}

// change applies a setting to every gate, and keeps it for later ones. They are alike, so all refuse it or none does.
func (g *Gates) change(apply func(*gate) error, keep func()) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return core.ErrClosed
	}
	for _, k := range g.allLocked() {
		if err := apply(k); err != nil {
			return err
		}
	}
	keep()
	g.describeWholeLocked()
	return nil
}

// stop makes no more gates, and returns those there are. From now on each task goes to the first.
func (g *Gates) stop() []*gate {
	_ = g.SetPaused(false) // fails if they have been stopped before
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed = true; g.sweeper != nil {
		g.sweeper.Stop()
	}
	return g.allLocked()
}

// Detach stops the controllers for good, and lets all tasks through.
func (g *Gates) Detach() {
	defer g.monitor.Stop()
	all := g.stop()
	g.whole.set(core.Unlimited, 0, g.mode)
	var detaching sync.WaitGroup
	for _, k := range all {
		detaching.Go(k.Detach) // together, since each may wait for OnDecision
	}
	detaching.Wait()
}

// Close is [core.Core.Close] for all gates.
func (g *Gates) Close(ctx context.Context) error {
	defer g.monitor.Stop()
	var sum *core.CloseError
	for _, k := range g.stop() {
		switch e, failed := errors.AsType[*core.CloseError](k.Close(ctx)); {
		case failed && sum == nil:
			sum = e
		case failed:
			sum.NotRun += e.NotRun
			sum.Running += e.Running
		}
	}
	if sum == nil {
		return nil
	}
	return sum
}
