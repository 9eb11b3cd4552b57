package pool

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/tidepool/tidepool/internal/core"
)

// reserveDivisor sets what a lender must have to spare: a tenth of its Max.
const reserveDivisor = 10

// borrowing is taken before a borrower's lock, and that before a lender's. With
// one borrower at a time, two pools cannot each wait for the other.
var borrowing sync.Mutex

// Share makes the pools a group that lend each other workers.
//
// A pool at Max with no worker idle tries the others, from a random one, before
// its queue. A pool lends only while it is open and below its ceiling, and has a
// tenth of its Max, and at least one, above both its suggested size and its
// running tasks. A pool that its ceiling holds below Max does not borrow.
//
// A borrowed task keeps its own pool's hooks, and that pool's Close waits for it.
func Share(pools ...*Pool) error {
	for i, p := range pools {
		if p == nil {
			return fmt.Errorf("tidepool: cannot share pools[%d]: it is nil", i)
		}
		if p.shared.OwnWorkers {
			return fmt.Errorf("tidepool: cannot share pools[%d]: its workers own a resource or a thread", i)
		}
	}
	for _, p := range pools {
		p.core.Lock()
		for _, other := range pools {
			if other != p && !slices.Contains(p.lenders, other) {
				p.lenders = append(p.lenders, other)
			}
		}
		p.core.DispatchAndUnlock()
	}
	return nil
}

// leaveLendersIfClosed takes the pool out of its groups, which would otherwise keep it for good.
func (p *Pool) leaveLendersIfClosed() {
	var others []*Pool
	p.core.Lock()
	if p.core.ClosedLocked() {
		others, p.lenders = p.lenders, nil
	}
	p.core.Unlock()
	for _, other := range others {
		other.core.Lock()
		other.lenders = slices.DeleteFunc(other.lenders, func(lender *Pool) bool { return lender == p })
		other.core.DispatchAndUnlock()
	}
}

func (p *Pool) mayBorrowLocked() bool {
	c := &p.core
	most := c.SizeLocked().Max
	return len(p.lenders) > 0 && !c.ClosedLocked() && c.LimitLocked() == most && c.HeldLocked()+p.queuedLocked() >= most
}

// borrow starts work on another pool's worker, and reports whether any would lend one.
func (p *Pool) borrow(work *core.Work) bool {
	borrowing.Lock()
	defer borrowing.Unlock()
	p.core.Lock()
	defer p.core.Unlock()
	if !p.mayBorrowLocked() {
		return false
	}
	first := rand.IntN(len(p.lenders))
	for i := range p.lenders {
		if w := p.lenders[(first+i)%len(p.lenders)].lend(); w != nil {
			p.borrowed++
			t := p.core.NewTaskLocked(work, false)
			p.core.SendAwayLocked(t)
			w.task = task{Entry: core.Entry{Plain: func() { (*driver)(p).RunHere(t) }}, lent: true}
			w.wake <- struct{}{}
			return true
		}
	}
	return false
}

// lend engages a worker, if one can be spared, and the caller must send it a loan. A loan
// is never queued, where it would wait behind the lender's tasks and be dropped by its Close.
func (p *Pool) lend() *worker {
	c := &p.core
	c.Lock()
	size, demand := c.SizeLocked(), c.HeldLocked()+p.queuedLocked()
	spare := size.Max - max(size.Suggested, demand)
	willing := !c.ClosedLocked() && demand < c.LimitLocked() && spare >= max(1, size.Max/reserveDivisor)
	if !willing || (len(p.idle) == 0 && (p.startsSlowly() || !p.startLocked())) {
		c.Unlock()
		return nil
	}
	defer c.DispatchAndUnlock()
	c.TakeSlotLocked(nil)
	c.OnLoan++
	p.lent++
	return p.engageLocked()
}
