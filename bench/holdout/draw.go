package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
)

// A sketch is the scale of a workload, which a shape fills in.
type sketch struct {
	*rand.Rand
	rate          float64 // about the mean, in tasks a second
	delay, length time.Duration
}

// between draws a number whose logarithm is uniform.
func (s sketch) between(low, high float64) float64 { return low * math.Pow(high/low, s.Float64()) }

func (s sketch) times(d time.Duration, low, high float64) time.Duration {
	return time.Duration(float64(d) * s.between(low, high))
}

// fill calls next until the segments that it gives last long enough.
func (s sketch) fill(next func() trace.Segment) (load []trace.Segment) {
	for left := s.length; left > 0; left -= load[len(load)-1].Length {
		load = append(load, next())
	}
	return load
}

type shape struct {
	name string
	load func(sketch) []trace.Segment
}

var shapes = []shape{
	{"a day", func(s sketch) []trace.Segment { return workload.Daily(s.rate/5, 1.8*s.rate, s.length) }},
	{"one step", func(s sketch) []trace.Segment { return workload.Step(s.rate/2, 2*s.rate, s.length) }},
	{"many steps", func(s sketch) []trace.Segment {
		return s.fill(func() trace.Segment { return trace.Segment{Length: 50 * s.delay, Rate: s.rate * s.between(0.3, 2)} })
	}},
	{"a random walk", func(s sketch) []trace.Segment {
		var level float64
		return s.fill(func() trace.Segment {
			level = 0.98*level + 0.12*s.NormFloat64()
			return trace.Segment{Length: 2 * s.delay, Rate: s.rate * math.Exp(level)}
		})
	}},
	{"bursts", func(s sketch) []trace.Segment {
		var on bool
		return s.fill(func() trace.Segment {
			if on = !on; on {
				return trace.Segment{Length: s.times(s.delay, 2, 20), Rate: s.rate * s.between(1.2, 3.2)}
			}
			return trace.Segment{Length: s.times(s.delay, 5, 60), Rate: s.rate / 10}
		})
	}},
}

// A family is shapes that share a scale.
type family struct {
	shapes []shape
	scale  func(*sketch) (task, warmup time.Duration)
}

var families = map[string]family{
	// Tasks of 50 ms to a minute keep 1 to 100 workers busy, which take from a fifth of a task to five to start.
	"plain": {shapes, func(s *sketch) (task, warmup time.Duration) { return s.briefly(s.between(1, 100), 0.2, 5) }},
	// Workers take 10 to 100 tasks to start.
	"short": {shapes, func(s *sketch) (task, warmup time.Duration) { return s.briefly(s.between(1, 15), 10, 100) }},
	// Workers take 1 to 5 minutes to start, and the second half of four weeks is scored.
	"weeks": {schedules, func(s *sketch) (task, warmup time.Duration) {
		s.delay, s.length = s.times(time.Minute, 1, 5).Round(time.Second), 4*week
		task = s.times(s.delay, 0.2, 1.5).Round(time.Second)
		s.rate = min(0.15, s.between(2, 30)/task.Seconds())
		return task, s.length / 2
	}},
}

// briefly scales a run of 60,000 to 400,000 tasks, whose workers take from least to most tasks to start.
func (s *sketch) briefly(busy, least, most float64) (task, warmup time.Duration) {
	task = s.times(time.Second, 0.05, 60).Round(time.Millisecond)
	s.rate, s.delay = busy/task.Seconds(), s.times(task, least, most).Round(time.Millisecond)
	gap := time.Duration(float64(task) / busy)
	s.length = min(max(60_000*gap, 1000*s.delay), 400_000*gap)
	return task, s.length / 20
}

// draw returns the family's nth problem.
func (f family) draw(seed uint64, n int) (name string, p baseline.Problem, err error) {
	s, shape := sketch{Rand: rand.New(rand.NewPCG(seed, uint64(n)))}, f.shapes[n%len(f.shapes)]
	task, warmup := f.scale(&s)
	p.Model = sim.Model{StartDelay: s.delay, Warmup: warmup}
	p.Config = controller.Config{
		Min: 1, Max: 1000,
		TargetWait:  s.times(min(s.delay, 5*task), 0.02, 0.5),
		TargetShare: []float64{0.9, 0.95, 0.99, 0.99, 0.999}[s.IntN(5)],
		Interval:    max(time.Millisecond, s.times(s.delay, 0.05, 0.3).Round(time.Millisecond)),
	}
	p.Tasks, err = trace.Generate(shape.load(s), trace.Lognormal(task, s.between(0.3, 1.3)), s.Uint64())
	name = fmt.Sprintf("%s, %.0f busy, tasks of %v, starts of %v, goal %v", shape.name, s.rate*task.Seconds(), task, s.delay, p.Config.TargetShare)
	return name, p, err
}
