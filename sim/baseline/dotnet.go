package baseline

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/sim"
)

// starvationCheck is how often .NET looks for a queue that has stopped moving.
const starvationCheck = 500 * time.Millisecond

// dotNet is the .NET thread pool. It starts workers on demand up to a goal,
// which it moves by climbing the hill of throughput; it sees neither the queue
// nor waits. Its processors are taken never to be saturated.
type dotNet struct {
	minThreads int // the least goal: the number of processors, unless set
	keepAlive  time.Duration
}

func (*dotNet) Name() string { return "dotnet" }

func (d *dotNet) knobs() []knob {
	return []knob{
		countKnob("min-threads", "`number` of workers that start on demand without delay", &d.minThreads, 1),
		keepAliveKnob(&d.keepAlive),
	}
}

func (d dotNet) Policy(cfg controller.Config) sim.Policy {
	return checked(&d, cfg, func(p *sim.Pool) {
		c := newClimber(clamp(d.minThreads, cfg.Min, cfg.Max), cfg.Max, p.Random())
		apply := func() {
			p.SetLimit(c.goal)
			growToDemand(p, c.goal)
		}
		p.Prestart(cfg.Min)
		apply()
		p.OnQueued = apply
		p.OnCompletion = func(sim.Completion) {
			// The worker that has just ended its task still counts as working.
			if c.completed(p.Now(), p.State().Busy+1) {
				apply()
			}
		}
		expireIdle(p, d.keepAlive, cfg.Min, func() {
			s := p.State()
			c.force(min(c.goal, s.Workers+s.Starting))
			apply()
		})
		started := 0
		p.Every(starvationCheck, func() {
			s := p.State()
			total := p.Totals().Completions + s.Busy
			if s.Queued > 0 && s.Busy >= c.goal && total == started {
				c.force(s.Busy + 1)
				apply()
			}
			started = total
		})
	})
}

func (*dotNet) grid(s extent) []ladder {
	return keepAliveLadders(s, s.sizes(0, 1, 1.25, 2), func(threads int, t time.Duration) Rival {
		return &dotNet{minThreads: threads, keepAlive: t}
	})
}

// The constants of .NET's hill climbing.
const (
	wavePeriod     = 4  // samples
	waveHistory    = 32 // samples
	maxWave        = 20 // threads
	maxRise        = 20 // threads a sample
	climbBias      = 0.15
	climbGain      = 4 // threads a second
	signalToNoise  = 3
	noiseSmoothing = 0.01
	maxSampleError = 0.15
	shortestSample = 10 * time.Millisecond
	longestSample  = 200 * time.Millisecond
)

// A climber adds a square wave to the number of threads, and moves that number
// up or down by how throughput follows the wave.
type climber struct {
	least, most int
	random      *rand.Rand

	goal    int
	control float64 // the goal without the wave
	noise   float64

	samples            int
	throughputs, goals [waveHistory]float64 // oldest first

	interval    time.Duration
	began, due  time.Duration // of the sample being gathered
	completions int
}

func newClimber(least, most int, random *rand.Rand) *climber {
	c := &climber{least: least, most: most, random: random}
	c.force(least)
	return c
}

// force changes the goal from outside.
func (c *climber) force(goal int) {
	goal = clamp(goal, c.least, c.most)
	c.control += float64(goal - c.goal)
	c.setGoal(goal)
}

func (c *climber) setGoal(goal int) {
	if goal != c.goal {
		c.goal = goal
		c.interval = shortestSample + time.Duration(c.random.Int64N(int64(longestSample-shortestSample)+1))
	}
}

// completed counts a task, and reports whether the goal changed.
func (c *climber) completed(now time.Duration, working int) bool {
	c.completions++
	if now < c.due || now == c.began || working > c.goal {
		return false
	}
	// Each other thread may be anywhere in its task, so a small count says little.
	if c.samples > 0 && float64(c.goal-1)/float64(c.completions) >= maxSampleError {
		c.due = now + shortestSample
		return false
	}
	before := c.goal
	c.due = now + c.climb((now - c.began).Seconds())
	c.began, c.completions = now, 0
	return c.goal != before
}

// climb takes a sample that lasted so many seconds, and returns the length of the next.
func (c *climber) climb(seconds float64) time.Duration {
	shiftIn(c.throughputs[:], float64(c.completions)/seconds)
	shiftIn(c.goals[:], float64(c.goal))
	c.samples++

	slope, confidence := c.echo()
	step := clamp(slope, -1, 1) * clamp(confidence, 0, 1)
	c.control += min(maxRise, step*math.Abs(step)*climbGain*seconds)
	wave := clamp(int(0.5+2*signalToNoise*c.control*c.noise), 1, maxWave)
	c.control = clamp(c.control, float64(c.least), float64(c.most-wave))
	c.setGoal(clamp(int(c.control)+wave*(c.samples/(wavePeriod/2)%2), c.least, c.most))

	if slope < 0 && c.goal == c.least { // it cannot go lower, so it looks less often
		return time.Duration(float64(c.interval) * 10 * min(-slope, 1))
	}
	return c.interval
}

// echo returns how throughput answers the wave, and how far that stands above the noise.
func (c *climber) echo() (slope, confidence float64) {
	waves := min(c.samples-1, waveHistory) / wavePeriod
	if waves < 2 {
		return 0, 0
	}
	n := waves * wavePeriod
	throughputs, goals := c.throughputs[waveHistory-n:], c.goals[waveHistory-n:]
	noise := max(
		cmplx.Abs(component(throughputs, float64(n)/float64(waves+1))),
		cmplx.Abs(component(throughputs, float64(n)/float64(waves-1))))
	if c.noise == 0 {
		c.noise = noise
	}
	c.noise += noiseSmoothing * (noise - c.noise)

	sent, heard := component(goals, wavePeriod), component(throughputs, wavePeriod)
	if cmplx.Abs(sent) < 1e-9 {
		return 0, 0
	}
	confidence = 1
	if noise = max(noise, c.noise); noise > 0 {
		confidence = cmplx.Abs(sent) / (signalToNoise * noise)
	}
	return real(heard/sent) - climbBias, confidence
}

// component is the part of a positive series that has the given period, relative to its mean, by Goertzel's method.
func component(series []float64, period float64) complex128 {
	sin, cos := math.Sincos(2 * math.Pi / period)
	var q1, q2, sum float64
	for _, v := range series {
		q1, q2, sum = v+2*cos*q1-q2, q1, sum+v
	}
	return complex((q1-q2*cos)/sum, q2*sin/sum)
}

func shiftIn(series []float64, v float64) {
	copy(series, series[1:])
	series[len(series)-1] = v
}
