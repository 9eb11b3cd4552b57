package baseline

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/window"
)

const (
	initialLimit = 20 // where Netflix's limiters start
	// A window ignores shorter tasks, and is dropped if it has fewer.
	windowShortest = 100 * time.Microsecond
	windowFewest   = 10
)

// A limiter holds the settings that gradient2 and vegas share. They cap the
// tasks that run at once and do not size a pool, so each is put in front of a
// [KeepAlive] pool, and told how long every task ran, without its wait.
type limiter struct {
	minLimit, maxLimit int
	keepAlive          time.Duration
	// batch, if set, gives the limiter one summary of the tasks in each such time, as WindowedLimit does.
	batch time.Duration
}

func (l *limiter) knobs() []knob {
	return []knob{
		countKnob("min-limit", "lowest `number` of tasks at once that a limiter allows", &l.minLimit, 1),
		countKnob("max-limit", "highest `number` of tasks at once that a limiter allows", &l.maxLimit, 1),
		keepAliveKnob(&l.keepAlive),
		timeKnob("batch", "`time` over which a limiter averages task lengths; 0 for each task alone", &l.batch, 0),
	}
}

// A limitRule returns the next limit, after the end of a task that started among inFlight.
type limitRule func(limit float64, inFlight int, c sim.Completion) float64

func (l limiter) attach(p *sim.Pool, cfg controller.Config, next limitRule) {
	if l.batch > 0 {
		next = batched(next, p, l.batch)
	}
	most := min(l.maxLimit, cfg.Max)
	var limit float64
	grow := func() { growToDemand(p, int(limit)) }
	set := func(to float64) {
		limit = min(max(to, float64(l.minLimit)), float64(most))
		p.SetLimit(int(limit))
		grow()
	}
	p.Prestart(cfg.Min)
	set(initialLimit)
	p.OnQueued = grow
	p.OnCompletion = func(c sim.Completion) {
		c.Ran = max(c.Ran, 1) // the rules divide by it
		set(next(limit, c.Among, c))
	}
	expireIdle(p, l.keepAlive, cfg.Min, nil)
}

// batched applies next once a period, to the mean length, the peak in flight, and any overload.
func batched(next limitRule, p *sim.Pool, period time.Duration) limitRule {
	var sum sim.Completion
	var count, peak int
	due := period
	return func(limit float64, inFlight int, c sim.Completion) float64 {
		if c.Ran < windowShortest {
			return limit
		}
		sum.Ran, sum.Outcome = sum.Ran+c.Ran, max(sum.Outcome, c.Outcome)
		count, peak = count+1, max(peak, inFlight)
		if p.Now() < due {
			return limit
		}
		if count >= windowFewest {
			limit = next(limit, peak, sim.Completion{Ran: sum.Ran / time.Duration(count), Outcome: sum.Outcome})
		}
		sum, count, peak, due = sim.Completion{}, 0, 0, p.Now()+period
		return limit
	}
}

// limiterGrid searches the keep-alive time with the limit free to take any value,
// and again with it held at the best fixed size or above.
func limiterGrid(s extent, rival func(limiter) Rival) []ladder {
	return keepAliveLadders(s, []int{max(1, s.size), 1}, func(least int, keepAlive time.Duration) Rival {
		return rival(limiter{minLimit: least, maxLimit: s.most, keepAlive: keepAlive})
	})
}

const (
	gradientWarmup    = 10  // tasks whose plain mean starts the long average
	gradientWindow    = 600 // tasks that the long average covers
	gradientDecay     = 0.95
	gradientTolerance = 1.5 // how much slower than the long average a task may be
	gradientAllowance = 4   // tasks that may queue downstream
	gradientSmoothing = 0.2
)

// gradient2 is the limiter of that name in Netflix's concurrency-limits. It
// scales the limit by the ratio of a long average of task lengths to the latest.
type gradient2 struct{ limiter }

func (*gradient2) Name() string { return "gradient2" }

func (g gradient2) Policy(cfg controller.Config) sim.Policy {
	return checked(&g, cfg, func(p *sim.Pool) { g.attach(p, cfg, gradientRule()) })
}

func gradientRule() limitRule {
	var average, seen float64
	return func(limit float64, inFlight int, c sim.Completion) float64 {
		ran, weight := c.Ran.Seconds(), 2.0/(gradientWindow+1)
		if seen++; seen <= gradientWarmup {
			weight = 1 / seen
		}
		average += weight * (ran - average)
		ratio := average / ran
		if ratio > 2 { // lets the average come back down after an overload
			average *= gradientDecay
		}
		if float64(inFlight) < limit/2 {
			return limit
		}
		gradient := min(max(gradientTolerance*ratio, 0.5), 1)
		return limit + gradientSmoothing*(gradient*limit+gradientAllowance-limit)
	}
}

func (*gradient2) grid(s extent) []ladder {
	return limiterGrid(s, func(l limiter) Rival { return &gradient2{l} })
}

const (
	vegasProbeEvery = 30 // tasks, for each of the limit, after which the shortest is forgotten at the latest
	vegasAlpha      = 3  // steps of downstream queue below which the limit rises
	vegasBeta       = 6  // and above which it falls
)

// vegas is the limiter of that name in Netflix's concurrency-limits. It takes
// whatever a task ran beyond the shortest seen for time in a queue downstream,
// and keeps that queue short.
type vegas struct{ limiter }

func (*vegas) Name() string { return "vegas" }

func (v vegas) Policy(cfg controller.Config) sim.Policy {
	return checked(&v, cfg, func(p *sim.Pool) { v.attach(p, cfg, vegasRule(p.Random())) })
}

func vegasRule(random *rand.Rand) limitRule {
	draw := func() float64 { return (1 + random.Float64()) / 2 }
	var shortest time.Duration
	seen, jitter := 0.0, draw()
	return func(limit float64, inFlight int, c sim.Completion) float64 {
		if seen++; seen >= vegasProbeEvery*jitter*limit {
			shortest, seen, jitter = c.Ran, 0, draw()
			return limit
		}
		if shortest == 0 || c.Ran < shortest {
			shortest = c.Ran
			return limit
		}
		step := max(1, math.Floor(math.Log10(limit)))
		switch queued := math.Ceil(limit * (1 - float64(shortest)/float64(c.Ran))); {
		case c.Outcome == window.Overloaded:
			return limit - step
		case float64(2*inFlight) < limit:
			return limit
		case queued <= step:
			return limit + vegasBeta*step
		case queued < vegasAlpha*step:
			return limit + step
		case queued > vegasBeta*step:
			return limit - step
		default:
			return limit
		}
	}
}

func (*vegas) grid(s extent) []ladder {
	return limiterGrid(s, func(l limiter) Rival { return &vegas{l} })
}
