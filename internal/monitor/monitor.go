// Package monitor tells an operator what a live pool or wrapper is doing. Every two seconds it takes
// a snapshot, logs the troubles that have begun or ended and, for the debug page, adds to a history.
//
// A wrapper with keys has one monitor for all of them. The simulator has none.
package monitor

import (
	"runtime"
	"sync"
	"time"

	"github.com/tidepool/tidepool/controller"
)

const (
	// Period is the time between snapshots. An idle pool's controller wakes about as often.
	Period = 2 * time.Second
	// offset puts a snapshot between two ticks of the controller, so that each period has as many.
	offset = 50 * time.Millisecond
	// loggerGrace is how long a stopped monitor waits for a logger to return.
	loggerGrace = time.Second
)

// A Source takes a snapshot of a pool, and of each of its keys. The map is nil if it cannot have any.
type Source func() (whole controller.Stats, byKey map[string]controller.Stats)

// A Monitor follows one pool. It is safe for concurrent use.
type Monitor struct {
	config func() *controller.Config
	source Source
	listing

	// mu is never held while the source or the logger is called.
	mu       sync.Mutex
	timer    *time.Timer
	stopped  chan struct{} // made by Stop, and closed by the look that it was too late for
	whole    gauge
	keys     map[string]*gauge
	episodes [len(troubles)]episode
	told     *controller.Config // as the log last had it
	paces    map[string]*pace
	history
}

// New returns a monitor that can log, and looks at nothing yet. The function gives the Config in force, and must take no lock.
func New(config func() *controller.Config) *Monitor {
	m := &Monitor{config: config, paces: map[string]*pace{}}
	runtime.Callers(1, m.callers[:])
	return m
}

// Start calls source now, and then every [Period] until [Monitor.Stop].
func (m *Monitor) Start(source Source) {
	m.source = source
	whole, byKey := source()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readLocked(&whole, byKey)
	m.told = m.whole.cfg
	m.timer = time.AfterFunc(untilLook(), m.look)
	m.enlist()
}

// untilLook follows the wall clock, so that a process wakes once for all of its pools.
// It skips a look that would come too soon for its rates to mean anything.
func untilLook() time.Duration {
	const least = Period / 4
	return least + Period - time.Duration(time.Now().Add(least-offset).UnixNano())%Period
}

// Stop takes the pool off the debug page, and waits briefly for lines that are being logged. It may be called again.
func (m *Monitor) Stop() {
	m.mu.Lock()
	if m.stopped != nil {
		m.mu.Unlock()
		return
	}
	m.stopped = make(chan struct{})
	looking := !m.timer.Stop()
	m.delist()
	m.mu.Unlock()
	if looking {
		select {
		case <-m.stopped:
		case <-time.After(loggerGrace):
		}
	}
}

// look sets the timer only when it is done, so a logger that blocks holds up one goroutine and nothing else.
func (m *Monitor) look() {
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.stopped != nil {
			close(m.stopped)
		} else {
			m.timer.Reset(untilLook())
		}
	}()
	whole, byKey := m.source()
	m.mu.Lock()
	m.readLocked(&whole, byKey)
	m.recordLocked()
	lines := m.configChangeLocked()
	for i := range troubles {
		if l, due := m.judgeLocked(&troubles[i], &m.episodes[i]); due {
			lines = append(lines, l)
		}
	}
	m.mu.Unlock()
	for _, l := range lines {
		m.write(l)
	}
}

func (m *Monitor) readLocked(whole *controller.Stats, byKey map[string]controller.Stats) {
	now, cfg := time.Now(), m.config().WithDefaults()
	m.whole.read(now, whole, &cfg)
	if byKey != nil && m.keys == nil {
		m.keys = map[string]*gauge{}
	}
	for key := range m.keys {
		if _, ok := byKey[key]; !ok {
			delete(m.keys, key)
		}
	}
	for key, stats := range byKey {
		g := m.keys[key]
		if g == nil || stats.Submitted < g.stats.Submitted { // the key may have been dropped, and come back
			g = &gauge{key: key, keyed: true, at: now.Add(-m.whole.span)}
			m.keys[key] = g
		}
		g.read(now, &stats, &cfg)
	}
}
