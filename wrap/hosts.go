package wrap

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/tidepool/tidepool/internal/core"
)

const (
	// mostHosts have a gate of their own, each with a goroutine. All others share one, as a crawler's would.
	mostHosts = 64
	// hostUnusedFor is how long a host must have had no request before its gate may go to another.
	hostUnusedFor = time.Minute
)

// hosts are the gates of a [Transport]. A gate is reassigned and never dropped, so sums over them only grow.
type hosts struct {
	began time.Time

	mu     sync.Mutex
	closed bool
	gates  []*hostGate // one beyond mostHosts is for all hosts that have none
	byHost map[string]*hostGate
}

type hostGate struct {
	*core.Core
	host string
	used time.Duration // when it was last asked for, since began
}

func newHosts(cfg Config, o core.Options) (*hosts, error) {
	if onDecision := cfg.OnDecision; onDecision != nil {
		turn := make(chan struct{}, 1) // held for too long to be a mutex
		cfg.OnDecision = func(d Decision) {
			turn <- struct{}{}
			defer func() { <-turn }()
			onDecision(d)
		}
	}
	first, err := core.NewGate(cfg, o)
	if err != nil {
		return nil, err
	}
	return &hosts{began: time.Now(), gates: []*hostGate{{Core: first}}, byHost: map[string]*hostGate{}}, nil
}

// gate returns the gate for a request to host.
func (h *hosts) gate(host string) *core.Core {
	now := time.Since(h.began)
	h.mu.Lock()
	defer h.mu.Unlock()
	g := h.byHost[host]
	if g == nil {
		if g = h.vacantLocked(now); g == nil {
			return h.gates[len(h.gates)-1].Core
		}
		g.host, h.byHost[host] = host, g
	}
	g.used = now
	return g.Core
}

// vacantLocked returns a gate that no host is using, or nil if the last gate is to be shared.
func (h *hosts) vacantLocked(now time.Duration) *hostGate {
	if len(h.byHost) == 0 {
		return h.gates[0]
	}
	for _, g := range h.gates[:len(h.byHost)] {
		if now-g.used >= hostUnusedFor && !g.Full() {
			delete(h.byHost, g.host)
			return g
		}
	}
	if h.closed || len(h.gates) > mostHosts {
		return nil
	}
	if h.gates = append(h.gates, &hostGate{Core: h.gates[0].CloneGate()}); len(h.gates) > mostHosts {
		return nil
	}
	return h.gates[len(h.gates)-1]
}

func (h *hosts) all() []*hostGate {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clip(h.gates)
}

func (h *hosts) Stats() Stats {
	var all []Stats
	busiest := 0
	for i, g := range h.all() {
		all = append(all, g.Stats())
		if s, most := &all[i], &all[busiest]; cmp.Or(cmp.Compare(s.Busy+s.Queued, most.Busy+most.Queued), cmp.Compare(s.ArrivalRate, most.ArrivalRate)) > 0 {
			busiest = i
		}
	}
	sum := all[busiest]
	for _, s := range slices.Delete(all, busiest, busiest+1) {
		sum.Workers += s.Workers
		sum.Busy += s.Busy
		sum.Queued += s.Queued
		sum.ArrivalRate += s.ArrivalRate
		sum.Throughput += s.Throughput
		sum.Submitted += s.Submitted
		sum.Completed += s.Completed
		sum.Failed += s.Failed
		sum.Overloaded += s.Overloaded
		sum.Rejected += s.Rejected
		sum.Late += s.Late
		sum.BusySeconds += s.BusySeconds
		sum.WaitSeconds += s.WaitSeconds
	}
	return sum
}

func (h *hosts) SetBounds(minWorkers, maxWorkers int) error {
	return h.change(func(c *core.Core) error { return c.SetBounds(minWorkers, maxWorkers) })
}

func (h *hosts) SetTarget(wait time.Duration, share float64) error {
	return h.change(func(c *core.Core) error { return c.SetTarget(wait, share) })
}

func (h *hosts) SetObserveOnly(observe bool) error {
	return h.change(func(c *core.Core) error { return c.SetObserveOnly(observe) })
}

func (h *hosts) SetPaused(paused bool) error {
	return h.change(func(c *core.Core) error { return c.SetPaused(paused) })
}

// change applies a setting to every gate. They are alike, so all refuse it or none does.
func (h *hosts) change(apply func(*core.Core) error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return ErrClosed
	}
	for _, g := range h.gates {
		if err := apply(g.Core); err != nil {
			return err
		}
	}
	return nil
}

func (h *hosts) detach() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	var detaching sync.WaitGroup
	for _, g := range h.all() {
		detaching.Go(g.Detach) // together, since each may wait for OnDecision
	}
	detaching.Wait()
}
