package tune

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/internal/overlap"
	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/sim"
)

const (
	// A fit needs a cohort for each of its three parameters, and the busiest among twice as many as the quietest.
	fewestCohorts, leastRange = 3, 2
	// Past this misfit, something else made tasks quick or slow, such as a spell of cache hits.
	mostMisfit   = 0.2
	curvePoints  = 60
	fitResamples = 200
)

// A law is one fit.
type law struct {
	alpha, beta float64
	solo        float64 // the mean duration of a task alone, in seconds
	misfit      float64 // the standard deviation of the logarithm of that, from one cohort to another
}

// slowdown is 1/[sim.Conditions.Speed], continued between whole numbers.
func (l law) slowdown(n float64) float64 {
	c := sim.Conditions{Alpha: l.alpha, Beta: l.beta}
	whole, part := math.Modf(n)
	return (1-part)/c.Speed(int(whole)) + part/c.Speed(int(whole)+1)
}

// fitContention returns nil if the recording's concurrency varies too little.
func fitContention(x exposure, blocks []int, observed int, seed uint64) *evidence.Contention {
	cohorts := x.cohorts(blocks)
	c := &evidence.Contention{Measured: x.measure(cohorts)}
	if len(cohorts) < fewestCohorts {
		return nil
	}
	low, high := c.Measured[0].Concurrency, c.Measured[len(cohorts)-1].Concurrency
	if high < leastRange*low {
		return nil
	}

	best, random := x.fit(cohorts, high), newRandom(seed)
	c.Fits = best.misfit <= mostMisfit
	draws := []law{best}
	for range fitResamples {
		if cohorts := x.cohorts(resample(blocks, random)); len(cohorts) >= fewestCohorts {
			draws = append(draws, x.fit(cohorts, high))
		}
	}
	across := func(figure func(law) float64) evidence.Estimate {
		values := make([]float64, len(draws))
		for i, l := range draws {
			values[i] = figure(l)
		}
		return estimate(figure(best), values)
	}
	c.Alpha = across(func(l law) float64 { return l.alpha })
	c.Beta = across(func(l law) float64 { return l.beta })
	c.Slowdown = across(func(l law) float64 { return l.slowdown(high) / l.slowdown(low) })

	sizes := append(floats.Span(make([]float64, curvePoints), 1, evidence.FarBeyond*float64(observed)), float64(observed))
	slices.Sort(sizes)
	for _, n := range sizes {
		perSecond := across(func(l law) float64 { return n / (l.solo * l.slowdown(n)) })
		c.Curve = append(c.Curve, evidence.Throughput{Concurrency: n, PerSecond: perSecond, Extrapolated: n > float64(observed)})
	}
	return c
}

// measure gives each cohort's throughput by Little's law.
func (x exposure) measure(cohorts []cohort) []evidence.Throughput {
	var points []evidence.Throughput
	for _, c := range cohorts {
		n := stat.Mean(x.running, c.seconds)
		perSecond := n * c.tasks / floats.Sum(c.seconds)
		points = append(points, evidence.Throughput{Concurrency: n, PerSecond: evidence.Estimate{Value: perSecond, Low: perSecond, High: perSecond}})
	}
	slices.SortFunc(points, func(a, b evidence.Throughput) int { return cmp.Compare(a.Concurrency, b.Concurrency) })
	return points
}

// fit finds the law under which all cohorts would have taken equally long alone.
//
// Fitting durations straight to the concurrency at their start would flatten the curve, since
// concurrency moves during a task. Fitting them to the mean during the task would invent
// contention, since a task's own length decides how near that is to the mean of the day.
func (x exposure) fit(cohorts []cohort, high float64) law {
	speeds := make([]float64, len(x.running))
	logSolo, weights := make([]float64, len(cohorts)), make([]float64, len(cohorts))
	// The parameters are squared to keep them positive, and scaled so that 1 halves the speed at high.
	try := func(p []float64) (l law, residual float64) {
		l = law{alpha: min(1, threeDigits(p[0]*p[0]/high)), beta: threeDigits(p[1] * p[1] / (high * high))}
		for level, n := range x.running {
			speeds[level] = 1 / l.slowdown(n)
		}
		for i, c := range cohorts {
			logSolo[i], weights[i] = math.Log(floats.Dot(c.seconds, speeds)/c.tasks), c.tasks
		}
		mean, variance := stat.PopMeanVariance(logSolo, weights)
		l.solo, l.misfit = math.Exp(mean), math.Sqrt(variance)
		return l, variance
	}
	problem := optimize.Problem{Func: func(p []float64) float64 { _, residual := try(p); return residual }}
	settings := optimize.Settings{Converger: &optimize.FunctionConverge{Relative: 1e-4, Iterations: 20}, MajorIterations: 300}
	best := []float64{0, 0}
	if result, err := optimize.Minimize(problem, best, &settings, &optimize.NelderMead{SimplexSize: 0.5}); err == nil {
		best = result.X
	}
	l, _ := try(best)
	return l
}

// threeDigits rounds a parameter to what is worth printing, so that the printed figure is the one used.
func threeDigits(x float64) float64 {
	const negligible = 1e-12
	if x < negligible {
		return 0
	}
	return format.Round(x, 3)
}

// levelRatio is the width of a level of concurrency. It keeps 1 to 7 apart.
const levelRatio = 1.2

func levelOf(running int32) int {
	return int(math.Log(float64(max(1, running))) / math.Log(levelRatio))
}

// A cohort is the tasks that started at one level of concurrency.
type cohort struct {
	tasks   float64
	seconds []float64 // that they ran at each level
}

// An exposure sums up how much concurrency a recording's tasks ran among.
type exposure struct {
	running []float64  // the mean concurrency of each level
	blocks  [][]cohort // by block, then by level at the start
}

// newExposure follows each task through the overlap if that is whole. Otherwise
// it takes the concurrency at a task's start to last until its end.
func newExposure(recorded []row.Task, o overlap.Overlap, whole bool, s split) exposure {
	var top int32
	for _, e := range o {
		top = max(top, e.Running, recorded[e.Task].Concurrency)
	}
	levels := levelOf(top) + 1
	x := exposure{running: make([]float64, levels)}
	for range s.first {
		x.blocks = append(x.blocks, newCohorts(levels))
	}

	elapsed := make([]float64, levels) // so far, at each level
	pass := func(running int32, seconds float64) {
		elapsed[levelOf(running)] += seconds
		x.running[levelOf(running)] += seconds * float64(max(1, running))
	}
	cohorts := map[int32]*cohort{} // of the running tasks
	var last overlap.Edge
	for _, e := range o {
		if whole {
			pass(last.Running, (e.At - last.At).Seconds())
		}
		last = e
		if c := cohorts[e.Task]; c != nil {
			floats.Add(c.seconds, elapsed)
			delete(cohorts, e.Task)
		}
		block := s.blockOf(int(e.Task))
		if !e.Starts || block < 0 || recorded[e.Task].Outcome != row.OK { // a failure may be quick at any concurrency
			continue
		}
		if whole {
			c := &x.blocks[block][levelOf(e.Running)]
			c.tasks++
			floats.Sub(c.seconds, elapsed)
			cohorts[e.Task] = c
		} else {
			running, seconds := recorded[e.Task].Concurrency, recorded[e.Task].Duration.Seconds()
			c := &x.blocks[block][levelOf(running)]
			c.tasks++
			c.seconds[levelOf(running)] += seconds
			pass(running, seconds)
		}
	}
	for level, seconds := range elapsed {
		x.running[level] = max(1, ratio(x.running[level], seconds))
	}
	return x
}

func newCohorts(levels int) []cohort {
	cohorts := make([]cohort, levels)
	for i := range cohorts {
		cohorts[i].seconds = make([]float64, levels)
	}
	return cohorts
}

// smallestCohort is the fewest tasks whose mean duration is worth fitting to.
const smallestCohort = 30

// cohorts adds up some blocks, and leaves out the cohorts that are too small.
func (x exposure) cohorts(blocks []int) []cohort {
	var large []cohort
	for level, sum := range newCohorts(len(x.running)) {
		for _, block := range blocks {
			sum.tasks += x.blocks[block][level].tasks
			floats.Add(sum.seconds, x.blocks[block][level].seconds)
		}
		if sum.tasks >= smallestCohort && floats.Sum(sum.seconds) > 0 {
			large = append(large, sum)
		}
	}
	return large
}

// ratio is a/b, or 0 if there is no b.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
