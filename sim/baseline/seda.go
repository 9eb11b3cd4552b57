package baseline

import (
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/sim"
)

const (
	sedaGrowEvery  = 4   // ticks between looks at the queue
	sedaJudgeEvery = 10  // ticks between looks at throughput
	sedaSmoothing  = 0.3 // weight of the latest throughput
	sedaMaxJitter  = 3   // workers below the best size to which it may fall back
)

// seda is the thread pool controller of the staged event-driven architecture.
// Every fourth tick it adds one worker if the queue is long.
type seda struct {
	tick            time.Duration
	threshold       int
	keepAlive       time.Duration
	detectThrashing bool
}

func (*seda) Name() string { return "seda" }

func (s *seda) knobs() []knob {
	return []knob{
		tickKnob(&s.tick),
		countKnob("threshold", "`number` of queued tasks at which to add a worker", &s.threshold, 1),
		keepAliveKnob(&s.keepAlive),
		switchKnob("detect-thrashing", "fall back to the size that had the best throughput", &s.detectThrashing),
	}
}

func (s seda) Policy(cfg controller.Config) sim.Policy {
	floor := max(1, cfg.Min) // with none, a short queue would wait for ever
	return checked(&s, cfg, func(p *sim.Pool) {
		p.Prestart(floor)
		expireIdle(p, s.keepAlive, floor, nil)
		p.Every(sedaGrowEvery*s.tick, func() {
			if now := p.State(); now.Queued >= s.threshold {
				p.Resize(min(cfg.Max, now.Workers+now.Starting+1))
			}
		})
		if s.detectThrashing {
			s.fallBackWhenThrashing(p, floor)
		}
	})
}

func (s *seda) fallBackWhenThrashing(p *sim.Pool, floor int) {
	var ticks, completed, bestSize int
	var throughput, best float64
	p.Every(s.tick, func() {
		total := p.Totals().Completions
		throughput += sedaSmoothing * (float64(total-completed) - throughput)
		completed = total
		if ticks++; ticks%sedaJudgeEvery != 0 {
			return
		}
		now := p.State()
		if size := now.Workers + now.Starting; throughput >= best {
			best, bestSize = throughput, size
		} else if size != bestSize {
			p.Resize(max(floor, bestSize-p.Random().IntN(sedaMaxJitter+1)))
		}
	})
}

// grid looks at the queue once an interval, or less often.
func (*seda) grid(s extent) []ladder {
	once := s.interval / sedaGrowEvery
	return keepAliveLadders(s, []time.Duration{once, 4 * once}, newSEDA)
}

func (s *seda) nearby(sc extent) []ladder {
	faster := max(s.tick/2, sc.interval/sedaGrowEvery)
	return keepAliveLadders(sc, []time.Duration{faster, doubled(s.tick)}, newSEDA)
}

func newSEDA(tick, keepAlive time.Duration) Rival {
	return &seda{tick: max(minTick, tick), threshold: 1, keepAlive: keepAlive}
}
