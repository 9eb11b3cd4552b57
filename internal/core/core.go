// Package core is what the pool and every wrapper have in common: a resizable number
// of slots, the queue in front of them, the counts, the settings and closing.
//
// A task arrives, may wait, takes a slot, starts and ends. Until it starts it may be
// rejected instead. By itself a [Core] is a gate, whose tasks run on their callers'
// goroutines. With a [Driver] they run on workers.
package core

import (
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/list"
	"github.com/tidepool/tidepool/internal/monitor"
	"github.com/tidepool/tidepool/internal/queue"
	"github.com/tidepool/tidepool/internal/stack"
	"github.com/tidepool/tidepool/record"
	"github.com/tidepool/tidepool/window"
)

const (
	// Unlimited stands for no bound on a count.
	Unlimited = math.MaxInt
	// DefaultQueueSize bounds the memory that waiting tasks hold, and absorbs an ordinary burst.
	DefaultQueueSize = 1024
)

// Options are the settings that never change.
type Options struct {
	QueueSize int
	MaxWait   time.Duration // the longest that a caller is blocked before its task starts; 0 is for ever
	Recorder  *record.Recorder
	// AssumedWait stands in for a MaxWait of 0 when a tentative limit must let a waiter in. It refuses nobody.
	AssumedWait time.Duration
	// OwnWorkers says that each task uses something of its worker, such as a connection.
	OwnWorkers bool
	// Unmarked says that no task runs inside [Core.Mark], so callers who wait need not be checked for it.
	Unmarked bool
	// Key is a function that names a task's key. A wrapper that has keys takes it, and MaxKeys, out of the options.
	Key     any
	MaxKeys int

	Before  func()
	After   func(error)
	OnPanic func(*PanicError)
}

// With returns the defaults o, changed by the options that a user gave.
func With[Option ~func(*Options)](o Options, opts []Option) Options {
	for _, apply := range opts {
		if apply != nil {
			apply(&o)
		}
	}
	return o
}

// Validate returns an error that names the option that is wrong.
func (o Options) Validate() error {
	switch {
	case o.QueueSize < 0:
		return Invalid("WithQueueSize is %d; it must be 0 or more", o.QueueSize)
	case o.MaxWait < 0:
		return Invalid("WithMaxWait is %v; it must be 0 or more", o.MaxWait)
	case o.Key != nil:
		return Invalid("WithKey was given a %T, which this kind of wrapper cannot call", o.Key)
	case o.MaxKeys != 0:
		return Invalid("WithMaxKeys is for a wrapper that has keys; add WithKey")
	}
	return nil
}

// A Target is a core together with whatever is sized to carry its limit.
type Target interface {
	controller.Target
	Stats() controller.Stats
	// Release stops applying decisions, and gives back the settings that Resize took over.
	Release(controller.Config)
}

// A Driver runs tasks on workers.
type Driver interface {
	// DispatchLocked finds workers for the tasks that may start. It may return a
	// channel, which is sent on once the lock has been released.
	DispatchLocked() (wake chan<- struct{})
	// OwnQueue counts the tasks that the driver accepted by itself, and those of them that still wait.
	OwnQueue() (accepted uint64, waiting int)
	// RecallLocked passes the jobs of w that wait in the driver's own queue to [Core.RequeueLocked]. A nil w means all its tasks.
	RecallLocked(w *Watch)
	// FinishedLocked reports whether a closed core that has no task left may stop.
	FinishedLocked() bool
	// RunHere runs t in place of the task that the calling goroutine is running.
	RunHere(t *Task)
}

// A Share is a gate's part of the slots that several gates have together.
type Share interface {
	// ClaimLocked says how many slots the gate holds, how many of its tasks have ended in time, and whether it wants
	// one more slot. It reports whether it gets that. If not, [Core.Dispatch] is called when it should ask again.
	ClaimLocked(held int, inTime uint64, more bool) bool
}

// A Core must be started with [Core.Start]. It is safe for concurrent use.
type Core struct {
	// Share may be set before Start, for a gate.
	Share Share
	// Monitor may be set before Start, by an owner of several cores, who then starts and stops it.
	Monitor *monitor.Monitor

	// MustWaitLocked may be set before Start. It reports that the calling goroutine's task should lend its worker to no other.
	MustWaitLocked func() bool

	// Set by Start.
	Options
	Sampler      *window.Sampler
	Mark         *stack.Mark // is on the stack of each running task
	clock        window.Clock
	controller   *controller.Controller
	target       Target
	driver       Driver // nil for a gate
	stop         func()
	failedStarts atomic.Uint64
	callers      sync.Pool     // of *caller
	done         chan struct{} // closed when the core has closed and stopped

	// settingsMu orders changes of settings. It comes before the controller's lock, and that before the core's.
	settingsMu sync.Mutex
	detached   bool
	cfg        atomic.Pointer[controller.Config] // the controller's, for those who may not take its lock

	// The lock guards what follows. It is never held while a user's function runs.
	// After any change of state, release it with DispatchAndUnlock.
	sync.Mutex
	size    controller.Size
	limit   int // size.Limit, or 0 while paused
	held    int // slots; above the limit for a while after that is lowered
	paused  bool
	closed  bool
	stopped bool
	// Starved says that the driver cannot get a worker for a free slot, or that the Share allows no more.
	Starved bool
	// Cause, if set, is why tasks cannot start. It is added to the error of those that give up.
	Cause error
	// OnLoan is how many of the slots are held for another pool's tasks.
	OnLoan int

	waiting   queue.Queue[*Task]
	overdue   queue.Queue[*Task] // may start above a tentative limit
	blocked   list.List[*Task]   // those of the waiting for which there is no room yet
	timed     int                // those of the waiting whose turn depends on the time
	dueTimer  *time.Timer
	dueAt     time.Duration // when dueTimer fires; 0 if it is not set
	lastWatch *Watch
	spare     list.List[*Task]
	noYields  int // callers who are to queue at a full gate without yielding first
	nesting   nesting
	counts    counts
}

type counts struct {
	arrived, rejected, failed, overloaded, inTime uint64

	moved    uint64 // tasks that arrived here and went on to the driver's own queue
	reserved int    // tasks that hold a slot and have not started
	nested   int    // tasks running in the slot of one that waits for them
	dropped  int    // accepted tasks that Close gave up on

	// Tasks that run in a lender or in their submitter are demand, but say nothing
	// about this pool's workers. So the controller sees only their arrival.
	away      int
	endedAway uint64
}

// Start begins to measure target, and to size it unless cfg says to observe only.
// The driver is nil for a gate.
func (c *Core) Start(cfg controller.Config, o Options, target Target, driver Driver) (err error) {
	if err := o.Validate(); err != nil {
		return err
	}
	c.clock = window.RealTime()
	if c.controller, err = controller.New(cfg, target, c.clock); err != nil {
		return err
	}
	c.Options, c.target, c.driver = o, target, driver
	c.cfg.Store(&cfg)
	c.Sampler, c.Mark, c.done = c.controller.Sampler(), stack.NewMark(), make(chan struct{})
	c.callers.New = func() any { return &caller{verdict: make(chan error, 1)} }
	alone := c.Monitor == nil
	if alone {
		c.Monitor = monitor.New(c.Config)
	}
	c.SetSizeLocked(Fixed(Unlimited))
	if cfg.ObserveOnly {
		target.Release(cfg)
	} else if err := target.Resize(c.controller.Size()); err != nil {
		target.Release(cfg)
		return err
	}
	stop := c.controller.Start()
	if c.stop = stop; alone {
		c.Monitor.Start(func() (controller.Stats, map[string]controller.Stats) { return target.Stats(), nil })
		c.stop = func() { stop(); c.Monitor.Stop() }
	}
	return nil
}

// Config returns the one in force, which must not be changed. It takes no lock.
func (c *Core) Config() *controller.Config { return c.cfg.Load() }

// Fixed returns the size at which limit tasks run at once.
func Fixed(limit int) controller.Size { return controller.Size{Max: limit, Limit: limit} }

// Read returns the counts and state. Workers are the slots in use.
func (c *Core) Read() window.Reading {
	c.Lock()
	defer c.Unlock()
	return c.ReadLocked()
}

// ReadLocked leaves out the work that is done for other pools, which would inflate the estimate.
func (c *Core) ReadLocked() window.Reading {
	accepted, waiting := c.ownQueue()
	r := window.Reading{Arrivals: c.counts.arrived + accepted - c.counts.moved, Rejections: c.counts.rejected}
	r.Workers, r.Busy = c.busyLocked(), c.busyLocked()
	r.Queued = waiting + c.BacklogLocked() + c.counts.reserved
	if c.size.Limit != Unlimited {
		r.Limit = c.size.Limit
	}
	// Every task that is nowhere else has completed, so workers need not count.
	r.Completions = r.Arrivals - r.Rejections - uint64(r.Demand()+c.counts.nested+c.counts.away) - c.counts.endedAway
	return r
}

// Resize starts waiting tasks at once if there is now room. It never interrupts one.
func (c *Core) Resize(size controller.Size) error {
	c.Lock()
	defer c.DispatchAndUnlock()
	c.SetSizeLocked(size)
	return nil
}

// Release lifts the limit.
func (c *Core) Release(controller.Config) { _ = c.Resize(Fixed(Unlimited)) }

// SetSizeLocked puts size in force.
func (c *Core) SetSizeLocked(size controller.Size) {
	limit := size.Limit
	if c.paused {
		limit = 0
	}
	if limit != c.limit || c.Starved {
		c.nesting.wake()
	}
	c.size, c.limit = size, limit
	if c.Starved { // those are all the slots that there are for now
		limit = min(limit, c.held)
	}
	c.waiting.SetPace(size.RunTimes, limit, size.Limit < size.Max)
}

// SizeLocked returns the size in force.
func (c *Core) SizeLocked() *controller.Size { return &c.size }

// LimitLocked is how many slots there are: none while paused.
func (c *Core) LimitLocked() int { return c.limit }

// HeldLocked is how many slots are in use.
func (c *Core) HeldLocked() int { return c.held }

// BacklogLocked is how many tasks wait in the core's queue, those of blocked submitters included.
func (c *Core) BacklogLocked() int { return c.waiting.Len() + c.overdue.Len() }

// QueuedLocked is how many tasks wait for a slot, in the core's queue or the driver's.
func (c *Core) QueuedLocked() int {
	_, waiting := c.ownQueue()
	return waiting + c.BacklogLocked()
}

// BlockedLocked is how many submitters wait for room.
func (c *Core) BlockedLocked() int { return c.blocked.Len() }

// ClosedLocked reports whether Close has been called.
func (c *Core) ClosedLocked() bool { return c.closed }

// FreeLocked is how many more tasks may start now.
func (c *Core) FreeLocked() int {
	if c.overdue.Len() > 0 && !c.paused {
		return max(0, c.limit-c.held, min(c.overdue.Len(), c.size.Max-c.held))
	}
	return max(0, c.limit-c.held)
}

func (c *Core) busyLocked() int { return c.held - c.OnLoan - c.counts.reserved }

func (c *Core) ownQueue() (accepted uint64, waiting int) {
	if c.driver == nil {
		return 0, 0
	}
	return c.driver.OwnQueue()
}

// DispatchAndUnlock does whatever the state now calls for, and releases the lock.
func (c *Core) DispatchAndUnlock() {
	c.acceptBlockedLocked()
	c.findOverdueLocked()
	var wake chan<- struct{}
	if c.driver == nil {
		c.openGateLocked()
	} else {
		wake = c.driver.DispatchLocked()
	}
	c.Sampler.Load(c.busyLocked(), c.QueuedLocked()+c.counts.reserved)
	if c.closed {
		c.stopIfDrainedLocked()
	}
	c.Unlock()
	if wake != nil {
		wake <- struct{}{}
	}
}

// Dispatch is for a change of state that was made without the lock.
func (c *Core) Dispatch() {
	c.Lock()
	c.DispatchAndUnlock()
}

// Log reports a problem that no caller can be told of. Below the level of an error, repeats are left out.
func (c *Core) Log(level slog.Level, message string, args ...any) {
	c.Monitor.Log(level, message, args...)
}

// StartFailed counts and logs a failed attempt to start a worker or to open a connection. No lock may be held.
func (c *Core) StartFailed(err error) {
	c.failedStarts.Add(1)
	c.Monitor.StartFailed(err)
}
