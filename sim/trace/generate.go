package trace

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/tidepool/tidepool/internal/source"
)

// A Segment is a stretch of time in which tasks arrive at one mean rate.
type Segment struct {
	Length time.Duration
	// Rate is in tasks a second, and may be zero.
	Rate float64
}

// Generate draws Poisson arrivals at the rate of each segment in turn. The first task arrives just as the first
// segment with any load begins, so times in the trace are times in the segments. The same seed gives the same tasks.
func Generate(load []Segment, service Service, seed uint64) ([]Task, error) {
	var length time.Duration
	var expected float64
	for _, s := range load {
		if !(s.Rate >= 0) || s.Length < 0 || s.Length > source.MaxSpan-length {
			return nil, fmt.Errorf("the load has a rate of %g for %v: neither may be negative, and it may last %d years at most", s.Rate, s.Length, source.MaxSpan/year)
		}
		length, expected = length+s.Length, expected+s.Rate*s.Length.Seconds()
	}
	duration, err := service.sampler(newRand(seed, durationStream))
	switch {
	case expected == 0:
		return nil, errors.New("the load has no tasks: give it a length and a rate above zero")
	case !(expected <= maxTasks):
		return nil, fmt.Errorf("the load comes to %.3g tasks, %w", expected, errTooManyTasks)
	case err != nil:
		return nil, err
	}
	rng := newRand(seed, arrivalStream)
	tasks := make([]Task, 0, int(expected+5*math.Sqrt(expected))+1)
	var begin time.Duration
	var next float64 // the next arrival, in expected tasks since the segment began
	for _, s := range load {
		inSegment := s.Rate * s.Length.Seconds()
		for ; next < inSegment; next += rng.ExpFloat64() {
			tasks = append(tasks, Task{begin + min(s.Length, time.Duration(next/s.Rate*1e9)), duration()})
		}
		next -= inSegment
		if len(tasks) > 0 {
			begin += s.Length
		}
	}
	return tasks, nil
}

// A Service is a distribution of task durations. The zero value stands for none. [ParseService] knows every kind.
type Service struct {
	kind  string
	mean  time.Duration
	shape float64
}

// Constant makes every task take d.
func Constant(d time.Duration) Service { return Service{"constant", d, 0} }

// Exponential is the memoryless distribution of the M/M/c queue.
func Exponential(mean time.Duration) Service { return Service{"exponential", mean, 0} }

// Lognormal is the usual shape of request durations. Sigma is the standard deviation of their logarithm.
func Lognormal(mean time.Duration, sigma float64) Service { return Service{"lognormal", mean, sigma} }

// defaultShapes lists the distributions that take a shape. Both defaults put the
// 99th percentile at several times the median, as in most services.
var defaultShapes = map[string]float64{"lognormal": 1, "pareto": 2.5}

// ParseService reads KIND:MEAN, such as "lognormal:200ms", or a bare duration for a constant. The kinds are
// constant, uniform (from zero to twice the mean), exponential (or exp), lognormal and pareto. The last two may end
// in ":SIGMA" (1) and ":ALPHA" (2.5). Pareto's tail is the heavier the nearer alpha is to 1.
func ParseService(text string) (Service, error) {
	kind, rest, ok := strings.Cut(strings.ToLower(text), ":")
	if !ok {
		kind, rest = "constant", kind
	}
	if kind == "exp" {
		kind = "exponential"
	}
	meanText, shapeText, hasShape := strings.Cut(rest, ":")
	mean, err := time.ParseDuration(meanText)
	if err != nil {
		return Service{}, fmt.Errorf("%q is not a duration: write 200ms or lognormal:200ms", meanText)
	}
	s := Service{kind, mean, defaultShapes[kind]}
	if shape, err := strconv.ParseFloat(shapeText, 64); hasShape && (err != nil || s.shape == 0) {
		return Service{}, fmt.Errorf("%s cannot have the shape %q: only lognormal and pareto take one, which is a number", kind, shapeText)
	} else if hasShape {
		s.shape = shape
	}
	_, err = s.sampler(nil)
	return s, err
}

// text spells s as [ParseService] reads it.
func (s Service) text() string {
	return strings.TrimSuffix(fmt.Sprintf("%s:%v:%g", s.kind, s.mean, s.shape), ":0")
}

// sampler returns a function that draws durations, or says what is wrong with s.
func (s Service) sampler(src rand.Source) (func() time.Duration, error) {
	if s.mean <= 0 || s.mean > maxDuration {
		return nil, fmt.Errorf("the mean duration is %v, and must be above zero and at most a year", s.mean)
	}
	mean := float64(s.mean)
	var dist distuv.Rander
	switch s.kind {
	case "constant":
		return func() time.Duration { return s.mean }, nil
	case "uniform":
		dist = distuv.Uniform{Max: 2 * mean, Src: src}
	case "exponential":
		dist = distuv.Exponential{Rate: 1 / mean, Src: src}
	case "lognormal":
		if !(s.shape > 0 && s.shape <= 10) {
			return nil, fmt.Errorf("lognormal's sigma is %g, and must be above 0 and at most 10", s.shape)
		}
		dist = distuv.LogNormal{Mu: math.Log(mean) - s.shape*s.shape/2, Sigma: s.shape, Src: src}
	case "pareto":
		if !(s.shape > 1 && s.shape <= 1000) {
			return nil, fmt.Errorf("pareto's alpha is %g, and must be above 1 and at most 1000", s.shape)
		}
		dist = distuv.Pareto{Xm: mean * (s.shape - 1) / s.shape, Alpha: s.shape, Src: src}
	default:
		return nil, fmt.Errorf("unknown distribution %q: choose constant, uniform, exponential, lognormal or pareto", s.kind)
	}
	return func() time.Duration { return time.Duration(min(dist.Rand(), float64(maxDuration))) }, nil
}

// Each use of randomness has a stream of its own, so that changing one, such as
// the distribution of durations, leaves the others' draws as they were.
const (
	arrivalStream = iota + 1
	durationStream
	scaleStream
	rejectedStream
)

func newRand(seed, stream uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, stream)) }
