package baseline

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tidepool/tidepool/internal/progress"
	"github.com/tidepool/tidepool/internal/ranking"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim"
)

const (
	// maxFallbacks bounds the full runs spent on a rival that cannot meet the goal.
	maxFallbacks = 32
	// maxRefinements bounds the moves from the best of a grid. Later ones gain under 1%.
	maxRefinements = 4
)

// A search shares the cores among many runs, and counts their progress.
type search struct {
	Problem
	cores  chan struct{} // holds a token for each run under way
	steps  int64
	done   atomic.Int64
	report progress.Func
}

func newSearch(ctx context.Context, p Problem) *search {
	p.Model.TargetWait = p.Config.TargetWait
	return &search{Problem: p, cores: make(chan struct{}, runtime.GOMAXPROCS(0)), report: progress.From(ctx)}
}

// best returns the best setting of a grid, or one near it that is better still.
func (s *search) best(ctx context.Context, grid []ladder) (Trial, error) {
	var best candidate
	var missed []Rival
	// The ladders go in waves that double in size. Each wave has to beat the best
	// of those before, which cuts its runs short and, unlike a best that is shared
	// as it changes, gives the same answer however the runs are scheduled.
	for from := 0; from < len(grid); from = 2*from + 1 {
		wave := grid[from:min(2*from+1, len(grid))]
		found, alsoMissed, err := s.bisectAll(ctx, wave, best)
		if err != nil {
			return Trial{}, err
		}
		best, missed = found, append(missed, alsoMissed...)
		s.advance(len(wave))
	}
	if !best.Met {
		return s.nearest(ctx, missed)
	}
	return s.refine(ctx, best)
}

// A refinable rival has more knobs than a grid can cross.
type refinable interface {
	// nearby lists ladders that differ from this setting in one knob.
	nearby(extent) []ladder
}

// refine moves to a better setting nearby, for as long as there is one.
func (s *search) refine(ctx context.Context, best candidate) (Trial, error) {
	for range maxRefinements {
		r, ok := best.Rival.(refinable)
		if !ok || !s.Thorough {
			break
		}
		found, _, err := s.bisectAll(ctx, r.nearby(s.extent()), best)
		if err != nil || found.Rival == best.Rival {
			return best.Trial, err
		}
		best = found
	}
	return best.Trial, nil
}

func (s *search) bisectAll(ctx context.Context, ladders []ladder, toBeat candidate) (best candidate, missed []Rival, err error) {
	bisections, err := inParallel(ctx, ladders, func(ctx context.Context, l ladder) (*bisection, error) {
		b := &bisection{search: s, ladder: l, best: toBeat}
		return b, b.run(ctx)
	})
	if err != nil {
		return candidate{}, nil, err
	}
	for _, b := range bisections {
		if b.best.Met && s.beats(b.best.Trial, best.Trial) {
			best = b.best
		}
		missed = append(missed, b.missed...)
	}
	return best, missed, nil
}

// nearest runs settings that miss the goal to their ends, and returns the best.
func (s *search) nearest(ctx context.Context, missed []Rival) (Trial, error) {
	sample := make([]Rival, min(len(missed), maxFallbacks))
	for i := range sample {
		sample[i] = missed[(i+1)*len(missed)/len(sample)-1]
	}
	trials, err := inParallel(ctx, sample, func(ctx context.Context, r Rival) (Trial, error) { return s.try(ctx, r, nil) })
	if err != nil {
		return Trial{}, err
	}
	return slices.MinFunc(trials, s.compare), nil
}

func (s *search) compare(a, b Trial) int {
	return ranking.Compare(a.Result, b.Result, s.Config, s.Model)
}

func (s *search) beats(a, b Trial) bool { return !b.Met || s.compare(a, b) < 0 }

func (s *search) advance(steps int) {
	if done := s.done.Add(int64(steps)); s.steps > 0 {
		s.report(done, s.steps)
	}
}

// inParallel maps f over inputs, and stops at the first error.
func inParallel[In, Out any](ctx context.Context, inputs []In, f func(context.Context, In) (Out, error)) ([]Out, error) {
	outputs := make([]Out, len(inputs))
	group, ctx := errgroup.WithContext(ctx)
	for i, in := range inputs {
		group.Go(func() (err error) {
			outputs[i], err = f(ctx, in)
			return err
		})
	}
	return outputs, group.Wait()
}

const (
	// firstJump is how many rungs a bisection first moves from where another ladder did best.
	firstJump = 3
	// A run that has lost in one way goes on, in case it loses in the other too
	// and so rules out its whole ladder, until it is this many times over budget.
	farTooManyMisses = 2
	farTooCostly     = 1.25
)

// Why a setting loses.
var (
	errMisses = errors.New("misses the goal")
	errCostly = errors.New("costs more than the best so far")
	errBoth   = errors.New("misses the goal, and costs more than the best so far")
)

// A candidate is the best setting so far, and how far up its ladder it stands.
type candidate struct {
	Trial
	rung int
}

// A bisection looks along one ladder for a setting that beats the best so far.
type bisection struct {
	*search
	ladder ladder
	best   candidate
	missed []Rival // those that might be the nearest, should none meet the goal
}

func (b *bisection) run(ctx context.Context) error {
	low, high := 0, b.ladder.rungs // the lowest rung that is enough is in [low, high]
	rung, jump := high/2, high
	if b.best.Met {
		rung, jump = min(b.best.rung, high-1), firstJump
	}
	// Where more workers can be worse, a miss says nothing about lower rungs
	// until a higher one is known to be enough. So it goes up in small steps.
	stepwise := ranking.Contended(b.Model)
	for ; low < high; jump = min(2*jump, b.ladder.rungs) {
		if stepwise {
			rung = min(low+low/4, high-1)
		}
		switch err := b.probe(ctx, rung); {
		case errors.Is(err, errBoth):
			return nil // lower rungs miss, and higher ones cost more
		case errors.Is(err, errMisses):
			if low = rung + 1; stepwise || low == b.ladder.rungs {
				b.missed = append(b.missed, b.ladder.rung(rung))
			}
			rung = min(rung+jump, (low+high)/2)
		case err == nil, errors.Is(err, errCostly):
			high, stepwise = rung, false
			rung = max(rung-jump, (low+high)/2)
		default:
			return err
		}
	}
	return nil
}

// probe tries a rung, and gives up as soon as it has lost.
func (b *bisection) probe(ctx context.Context, rung int) error {
	trial, err := b.try(ctx, b.ladder.rung(rung), b.stopIfBeaten())
	switch {
	case err != nil:
		return err
	case !trial.Met:
		return errMisses
	case b.beats(trial, b.best.Trial):
		b.best = candidate{trial, rung}
	}
	return nil
}

// stopIfBeaten returns a function that ends a run which cannot beat the best so far.
func (b *bisection) stopIfBeaten() func(simrun.Progress) error {
	missBudget, idleBudget := b.missBudget(), b.best.Result.IdleSeconds()
	// Under contention a setting may idle more and yet cost less.
	judgeCost := b.best.Met && !ranking.Contended(b.Model)
	return func(p simrun.Progress) error {
		misses := p.Misses > missBudget
		switch {
		case misses && (!judgeCost || p.Misses > farTooManyMisses*missBudget):
			return errMisses
		case !judgeCost || p.IdleSeconds <= idleBudget:
			return nil
		case misses:
			return errBoth
		case p.IdleSeconds > farTooCostly*idleBudget:
			return errCostly
		}
		return nil
	}
}

// try waits for a free core, and runs one setting.
func (s *search) try(ctx context.Context, r Rival, onProgress func(simrun.Progress) error) (Trial, error) {
	s.cores <- struct{}{}
	defer func() { <-s.cores }()
	result, err := sim.Run(simrun.WithObserver(ctx, simrun.Observer{Progress: onProgress}), s.Tasks, r.Policy(s.Config), s.Model)
	if errors.Is(err, simrun.ErrEndless) { // a run that never ends is a result, so the comparison goes on
		err = nil
	}
	return Trial{Rival: r, Result: result, Met: ranking.Meets(result, s.Config)}, err
}
