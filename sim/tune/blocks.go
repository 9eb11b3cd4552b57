package tune

import (
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/sim/trace"
)

const (
	// wantedBlocks leaves each half enough to resample, and each block long enough to hold a burst.
	wantedBlocks = 40
	// fewestBlocks gives each half five. An interval from fewer is no guide.
	fewestBlocks = 10
	resamples    = 1000
)

// A split cuts the scored tasks into blocks of consecutive ones, and shares the blocks between two halves.
//
// Cutting the trace in the middle would choose settings on the morning and score them on the
// evening. Sharing out single tasks would put every burst in both halves.
type split struct {
	// first is each block's first task; the last block takes what is left over. A stretch with a long silence
	// counts as several blocks, which share its cost, or one half would never see what silence costs.
	first             []int
	stretches         int   // blocks that have tasks
	choosing, heldOut []int // blocks
}

// newSplit makes blocks that last at least shortest. It weighs tasks and time alike, since
// waits are decided where the tasks are, and savings in the quiet between.
func newSplit(tasks []trace.Task, from int, shortest time.Duration, seed uint64) split {
	var s split
	for first, i := from, from; i < len(tasks); i++ {
		length, span := tasks[i].Arrival-tasks[first].Arrival, tasks[len(tasks)-1].Arrival-tasks[from].Arrival
		taskShare, timeShare := float64(i-first)/float64(len(tasks)-from), ratio(float64(length), float64(span))
		if length >= shortest && (taskShare+timeShare)/2 >= 1.0/wantedBlocks {
			s.first = append(s.first, slices.Repeat([]int{first}, max(1, int(wantedBlocks*timeShare/2)))...)
			s.stretches, first = s.stretches+1, i
		}
	}
	// Each pair is split at random, since taking turns could match the period of the load.
	coin := newRandom(seed)
	for pair := 0; pair < len(s.first); pair += 2 {
		side := coin.IntN(2)
		if pair+1 == len(s.first) {
			s.heldOut = append(s.heldOut, pair)
			break
		}
		s.choosing, s.heldOut = append(s.choosing, pair+side), append(s.heldOut, pair+1-side)
	}
	return s
}

// blockOf returns -1 for a task of the warm-up.
func (s split) blockOf(task int) int {
	next, _ := slices.BinarySearch(s.first, task+1)
	return next - 1
}

func (s split) all() []int { return slices.Concat(s.choosing, s.heldOut) }

func newRandom(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// bootstrap estimates a figure by resampling whole blocks. Late tasks come in runs,
// so resampling single tasks would give an interval many times too narrow.
func bootstrap(blocks []int, seed uint64, figure func(blocks []int) float64) evidence.Estimate {
	random := newRandom(seed)
	draws := make([]float64, resamples)
	for i := range draws {
		draws[i] = figure(resample(blocks, random))
	}
	return estimate(figure(blocks), draws)
}

func resample(blocks []int, random *rand.Rand) []int {
	drawn := make([]int, len(blocks))
	for i := range drawn {
		drawn[i] = blocks[random.IntN(len(blocks))]
	}
	return drawn
}

func estimate(value float64, draws []float64) evidence.Estimate {
	slices.Sort(draws)
	const tail = (1 - evidence.Confidence) / 2
	return evidence.Estimate{
		Value: value,
		Low:   min(value, stat.Quantile(tail, stat.Empirical, draws, nil)),
		High:  max(value, stat.Quantile(1-tail, stat.Empirical, draws, nil)),
	}
}
