package sqlpool

import (
	"sync"
	"sync/atomic"
	"time"
)

// waits shares out the waits inside database/sql, which counts them but does not say whose they
// were. Each caller that gets a connection claims one that has ended, if there is one. Those
// left over were given up. The sums are exact; waits that end together share their mean.
type waits struct {
	pool    *Pool
	holders atomic.Int64 // connections that have claimed, and are still out

	mu      sync.Mutex
	claimed atomic.Int64  // written under the lock
	time    time.Duration // of those claimed
}

// claim returns how long the caller of a connection has waited. Call release when it is back.
func (w *waits) claim() (waited time.Duration) {
	p := w.pool
	if _, ended := p.peek.Waiters(); ended == w.claimed.Load() {
		w.holders.Add(1)
		return 0
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.holders.Add(1)
	if waiting, ended := p.peek.Waiters(); ended > w.claimed.Load() {
		waited = w.nextLocked(ended)
		p.Sampler.Load(int(p.supply.out.Load()), waiting+1) // as it was a moment ago
	}
	return waited
}

func (w *waits) release() { w.holders.Add(-1) }

func (w *waits) nextLocked(ended int64) time.Duration {
	waited := (w.pool.DB.Stats().WaitDuration - w.time) / time.Duration(ended-w.claimed.Load())
	w.claimed.Add(1)
	w.time += waited
	return waited
}

// count rejects the callers who have given up, and returns how many others have yet to claim.
func (w *waits) count() (waiting int, rejected uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// In this order, a change between the readings can only make onTheirWay too high.
	out := w.pool.supply.out.Load()
	db := w.pool.peek.Read()
	out = max(out, w.pool.supply.out.Load())
	onTheirWay := max(0, out-int64(db.IdleConns)-w.holders.Load())
	for ; db.Waited-w.claimed.Load() > onTheirWay; rejected++ {
		w.pool.RejectAfter(w.nextLocked(db.Waited))
	}
	return db.Waiting + int(db.Waited-w.claimed.Load()), rejected
}
