package baseline

import (
	"math"
	"strconv"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/sim"
)

// jdk is Java's ThreadPoolExecutor. Above its core size it grows only when its
// queue is full, and at Max it then rejects. Its stock setting is the cached pool.
type jdk struct {
	core        int
	queue       capacity
	keepAlive   time.Duration
	coreTimeout bool
}

// A capacity is how many tasks a jdk queue holds.
type capacity int

// The two ends of the range.
const (
	handOff   capacity = 0
	unbounded capacity = math.MaxInt32
)

func (c capacity) String() string {
	if c == unbounded {
		return "unbounded"
	}
	return strconv.Itoa(int(c))
}

func parseCapacity(text string) (capacity, error) {
	if text == unbounded.String() {
		return unbounded, nil
	}
	n, err := strconv.Atoi(text)
	return capacity(n), err
}

func (*jdk) Name() string { return "jdk" }

func (j *jdk) knobs() []knob {
	queue := newKnob("queue", "`number` of tasks queued before growing past --core: 0 for direct hand-off, or unbounded",
		&j.queue, parseCapacity, "a whole number, or unbounded")
	return []knob{
		coreKnob(&j.core),
		within(queue, &j.queue, handOff, unbounded),
		keepAliveKnob(&j.keepAlive),
		switchKnob("core-timeout", "let core workers exit when idle too", &j.coreTimeout),
	}
}

func (j jdk) Policy(cfg controller.Config) sim.Policy {
	core := clamp(j.core, cfg.Min, cfg.Max)
	floor := core
	if j.coreTimeout {
		floor = cfg.Min
	}
	return checked(&j, cfg, func(p *sim.Pool) {
		p.Prestart(cfg.Min)
		p.OldestFirst = j.queue != handOff // only SynchronousQueue keeps its waiters on a stack
		p.Admit = func() bool {
			s := p.State()
			size := s.Workers + s.Starting
			// A task that a starting worker will take holds no place in the queue.
			queueFull := s.Demand()-size >= int(j.queue)
			grows := size < max(1, core) || queueFull && size < cfg.Max
			if p.Ahead = grows && s.Demand() > size; grows { // a new thread begins with the new task
				p.Grow(size + 1)
			}
			return grows || !queueFull
		}
		expireIdle(p, j.keepAlive, floor, nil)
	})
}

// grid keeps to direct hand-off: with a queue, the pool is at best Tomcat's.
func (*jdk) grid(s extent) []ladder { return keepAliveLadders(s, s.cores(), newJDK) }

func (j *jdk) nearby(s extent) []ladder { return keepAliveLadders(s, s.coresNear(j.core), newJDK) }

func newJDK(core int, keepAlive time.Duration) Rival { return &jdk{core: core, keepAlive: keepAlive} }

// tomcat is Apache Tomcat's executor. It starts a worker when a task would
// wait, and its idle workers take turns, so a trickle of tasks keeps many alive.
type tomcat struct {
	core      int // minSpareThreads
	keepAlive time.Duration
}

func (*tomcat) Name() string { return "tomcat" }

func (t *tomcat) knobs() []knob { return []knob{coreKnob(&t.core), keepAliveKnob(&t.keepAlive)} }

func (t tomcat) Policy(cfg controller.Config) sim.Policy {
	core := clamp(t.core, cfg.Min, cfg.Max)
	return checked(&t, cfg, func(p *sim.Pool) {
		p.Prestart(cfg.Min)
		p.Grow(core)
		p.OldestFirst = true
		p.OnQueued = func() { growToDemand(p, cfg.Max) }
		expireIdle(p, t.keepAlive, core, nil)
	})
}

func (*tomcat) grid(s extent) []ladder { return keepAliveLadders(s, s.cores(), newTomcat) }

func (t *tomcat) nearby(s extent) []ladder {
	return keepAliveLadders(s, s.coresNear(t.core), newTomcat)
}

func newTomcat(core int, keepAlive time.Duration) Rival {
	return &tomcat{core: core, keepAlive: keepAlive}
}
