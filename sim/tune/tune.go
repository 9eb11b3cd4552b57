// Package tune answers, for one trace: what should I set, what will it save, and how sure is that?
//
// [Tune] chooses Tidepool's settings on half of the trace and scores them on the other half, beside the
// best fixed size and rival policies. Package report prints its [Result]. docs/internals.md gives the method.
package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/progress"
	"github.com/tidepool/tidepool/internal/ranking"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
)

// largestMax bounds the search when the caller gives no Max.
const largestMax = 1000

// Options state the goal, and the conditions that the trace ran under.
type Options struct {
	// Config gives the goal, the interval, and bounds that the recommendation stays
	// within. If Max is 0, Tune suggests one with room for twice the traffic. If
	// Interval is 0, it may suggest a longer one than the default for a sparse trace.
	Config controller.Config
	// Model's TargetWait is not used: Config's is. If it says nothing of the
	// downstream, a recording is replayed under the contention that it shows.
	Model sim.Model
	// For is what the settings are for: a "pool" whose workers cost something while idle, a wrapped "database", or a
	// "gate", which stands for the other wrappers too. If it is empty, workers that start at once are taken
	// for goroutines, and others for a pool's. For the scaler, give the Model Slots instead.
	For string
	// TrustDurations says that no waiting is hidden in the durations, whatever they look like.
	TrustDurations bool
	// Current, if set, is how the pool is sized today, such as &baseline.Fixed{Size: 64}.
	Current baseline.Rival
}

// A Result is what [Tune] found.
type Result struct {
	// Verdict is use_tidepool, use_fixed, keep_current, unreachable, nothing_to_save, hidden_queue or not_enough_data.
	Verdict string
	// FixedSize is the smallest that meets the goal on the whole trace, or else the nearest.
	FixedSize int
	// Adaptive.Best is Tidepool's best setting, whatever the verdict. It is nil with the last two verdicts.
	Adaptive struct{ Best *Prediction }
	// Evidence is for package report, which prints it. Its type may change in any release.
	Evidence *evidence.Evidence
}

// A Prediction is a Config, and how it did on the whole trace.
type Prediction struct {
	Config controller.Config
	sim.Result
}

// A tuner is one call of Tune.
type tuner struct {
	replay
	goal       controller.Config // with defaults, and with the bound of the search as Max
	suggestMax bool
	step       time.Duration     // of the counts that the tasks were drawn from, if they were
	current    *evidence.Setting // nil if none was given
	split      split
	progress   runCount
	found      evidence.Evidence
}

// Tune searches on every core, until it is done or ctx ends. The same trace and options give the same result.
func Tune(ctx context.Context, tr *trace.Trace, opts Options) (*Result, error) {
	t, err := newTuner(tr, opts)
	if err != nil {
		return nil, err
	}
	t.progress.report = progress.From(ctx)
	if t.found.Verdict, err = t.run(ctx, tr, opts.TrustDurations); err != nil {
		return nil, err
	}
	r := &Result{Verdict: string(t.found.Verdict), FixedSize: t.found.FixedSize, Evidence: new(t.found)}
	if best := t.found.Adaptive.Best; best != nil {
		r.Adaptive.Best = &Prediction{best.Config, best.Result}
	}
	return r, nil
}

func (t *tuner) run(ctx context.Context, tr *trace.Trace, trustDurations bool) (evidence.Verdict, error) {
	t.found.Because = t.whyTooLittle()
	if !trustDurations && !ranking.Contended(t.model) { // a contended model says itself how tasks slow each other
		t.takeOutQueue(tr)
	}
	if t.found.Queue == nil {
		t.studyRecording(tr)
	}
	if t.firstScored() == len(t.tasks) {
		return evidence.NotEnoughData, nil
	}
	size, fixedMeets, err := bestFixedSize(ctx, t.problem())
	if err != nil {
		return "", err
	}
	t.found.FixedSize = size
	if t.found.Because != "" || t.found.Queue != nil { // nothing can be recommended, but the fixed size is still worth giving
		t.found.Fixed.Best, err = t.replay.score(ctx, t.fixed(size), t.goal.TargetShare, split{})
		if t.found.Queue != nil {
			return evidence.HiddenQueue, err
		}
		return evidence.NotEnoughData, err
	}

	t.found.Silence, t.found.SlowSpell = t.longSilence(), t.slowSpell(t.split)

	// Each of these fills in fields of t.found that the others leave alone.
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return t.tuneRivals(groupCtx) })
	group.Go(func() error { return t.scoreCurrent(groupCtx) })
	group.Go(func() error { return t.searchFixed(groupCtx) })
	group.Go(func() error { return t.checkWaits(groupCtx, tr) })
	group.Go(func() error {
		if err := t.searchAdaptive(groupCtx, fixedMeets); err != nil {
			return err
		}
		group.Go(func() error { return t.stress(groupCtx) })
		return t.drawTimelines(groupCtx)
	})
	if err := group.Wait(); err != nil {
		return "", err
	}
	return t.judge(ctx)
}

func newTuner(tr *trace.Trace, opts Options) (*tuner, error) {
	t := &tuner{
		replay:     replay{tr.Tasks, opts.Model},
		goal:       opts.Config.WithDefaults(),
		suggestMax: opts.Config.Max == 0,
		step:       tr.Source.Step,
	}
	t.goal.Max = cmp.Or(t.goal.Max, max(largestMax, t.goal.Min))
	t.model.TargetWait, t.model.Start = t.goal.TargetWait, cmp.Or(t.model.Start, tr.Start)
	if opts.Config.Interval == 0 {
		t.goal.Interval = t.suitableInterval()
	}
	if err := cmp.Or(t.goal.Validate(), t.model.Validate()); err != nil {
		return nil, err
	}
	t.goal = t.bounded(t.goal, t.goal.Min, t.goal.Max)
	if t.model.Callers > 0 || t.model.Until > 0 {
		return nil, errors.New("tuning replays the whole trace at its own arrival times: leave out Callers and Until")
	}
	kind, err := kindOf(opts)
	if err != nil {
		return nil, err
	}
	if opts.Current != nil {
		t.current = &evidence.Setting{Rival: opts.Current, Config: t.goal, IsCurrent: true}
	}
	t.model.Database = kind == evidence.Database
	t.split = t.splitOf(t.replay)
	t.found = evidence.Evidence{Goal: t.goal, Model: t.model, For: kind, Tasks: len(t.tasks), Dropped: tr.Source.Dropped, FromCounts: t.step > 0, Span: t.span(), Blocks: len(t.split.first)}
	return t, nil
}

// kindOf returns no kind for plain goroutines.
func kindOf(opts Options) (evidence.Kind, error) {
	kind, model := evidence.Kind(opts.For), opts.Model
	switch {
	case !slices.Contains([]evidence.Kind{"", evidence.Pool, evidence.Database, evidence.Gate}, kind):
		return "", fmt.Errorf("cannot tune for %q: choose pool, database or gate", kind)
	case model.Slots > 0 && kind != "":
		return "", fmt.Errorf("cannot tune for a %s and for the scaler at once", kind)
	case model.Slots > 0:
		return evidence.Scaler, nil
	case model.StartDelay > 0 && kind == evidence.Gate:
		return "", errors.New("a gate, like wrapped ants or pond, starts no worker ahead of need: leave the start delay out, or put such workers in a pool")
	case model.Database:
		return evidence.Database, nil
	case model.StartDelay > 0:
		return cmp.Or(kind, evidence.Pool), nil
	}
	return kind, nil
}

func (t *tuner) splitOf(r replay) split {
	return newSplit(r.tasks, r.firstScored(), t.shortestBlock(), t.model.Seed)
}

// shortestBlock lets a pool react within a block, so that one block says little about the next.
// Nor is it shorter than a count's interval, whose parts differ only by the luck of the draw.
func (t *tuner) shortestBlock() time.Duration {
	return max(t.step, 2*max(t.goal.Interval, t.model.StartDelay, t.meanDuration()))
}

func (t *tuner) problem() baseline.Problem {
	return baseline.Problem{Tasks: t.tasks, Model: t.model, Config: t.goal}
}

// scoreAll replays r against each setting, side by side.
func (t *tuner) scoreAll(ctx context.Context, r replay, s split, settings ...evidence.Setting) ([]*evidence.Score, error) {
	scores := make([]*evidence.Score, len(settings))
	group, ctx := errgroup.WithContext(ctx)
	for i, setting := range settings {
		group.Go(func() (err error) {
			defer t.progress.ran()
			scores[i], err = r.score(ctx, setting, t.goal.TargetShare, s)
			return err
		})
	}
	return scores, group.Wait()
}

func (t *tuner) score(ctx context.Context, setting evidence.Setting) (*evidence.Score, error) {
	scores, err := t.scoreAll(ctx, t.replay, t.split, setting)
	return scores[0], err
}

// The work, in runs. The searches take a few more or fewer from one trace to the next.
const (
	ownRuns   = 36
	rivalRuns = 36 // their many short runs take about as long as this many of ours
)

// A runCount adds up the work of this package and that of tuning the rivals.
type runCount struct {
	report      progress.Func
	own, rivals atomic.Int64
}

func (p *runCount) ran() {
	p.own.Add(1)
	p.update()
}

func (p *runCount) tunedRivals(done, total int64) {
	p.rivals.Store(rivalRuns * done / total)
	p.update()
}

func (p *runCount) update() {
	p.report(min(p.own.Load(), ownRuns-1)+p.rivals.Load(), ownRuns+rivalRuns)
}
