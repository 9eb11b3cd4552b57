package sim

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/tidepool/tidepool/internal/deque"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim/trace"
)

// checkEvery is how many events pass between looks at the context and reports of progress.
const checkEvery = 1 << 12

// maxWorkers bounds the memory of a run, over all its replicas.
const maxWorkers = 2_000_000

// An engine is one run.
type engine struct {
	model    Model
	observer simrun.Observer
	random   *rand.Rand
	now      time.Duration

	source     source
	pools      []*Pool
	downstream downstream
	starting   deque.Deque[start] // in order of readiness, since the delay is constant
	timers     agenda[func()]
	snapshots  ticker // the observer's; apart from timers so that it sees their work

	unfinished int
	score      score
	err        error // ends the run at the next check
}

// A start is a worker on its way.
type start struct {
	ready time.Duration
	pool  *Pool
}

func newEngine(tasks []trace.Task, model Model, observer simrun.Observer) *engine {
	random := rand.New(rand.NewPCG(model.Seed, 0))
	e := &engine{
		model:      model,
		observer:   observer,
		random:     random,
		downstream: newDownstream(model.Downstream, random),
		snapshots:  ticker{at: never},
		unfinished: len(tasks),
		score:      newScore(),
	}
	for range model.Replicas {
		e.pools = append(e.pools, newPool(e))
	}
	e.source = newSource(tasks, model, random)
	if model.Warmup > 0 {
		*e.timers.push(model.Warmup) = e.endWarmup
	}
	if observer.Snapshot != nil && observer.Every > 0 {
		e.snapshots = ticker{every: observer.Every, at: observer.Every}
	}
	return e
}

func (e *engine) run(ctx context.Context) error {
	end := horizon
	if e.model.Until > 0 {
		end = min(end, e.model.Until)
	}
	for events := 0; e.unfinished > 0; events++ {
		if events%checkEvery == 0 {
			if err := cmp.Or(ctx.Err(), e.err, e.reportProgress()); err != nil {
				return err
			}
		}
		rare := min(e.downstream.nextChange(), e.nextReady(), e.timers.next(), e.snapshots.at)
		if e.now = min(e.downstream.nextEnd, rare, e.source.next); e.now > end {
			if e.now = end; end == horizon {
				return simrun.ErrEndless
			}
			break
		}
		switch e.now { // the order of the cases is the order of events at one instant
		case e.downstream.nextEnd:
			j := e.downstream.finish()
			e.pools[j.try.replica].complete(j)
		case rare:
			e.handleRareEvent()
		default:
			try := e.source.take()
			e.pools[try.replica].offer(try)
		}
	}
	e.snapshot()
	return e.err
}

// nextWork is the time of the next event that no policy or observer asked for.
func (e *engine) nextWork() time.Duration {
	return min(e.downstream.nextEnd, e.downstream.nextChange(), e.nextReady(), e.source.next)
}

func (e *engine) nextReady() time.Duration {
	if e.starting.Len() == 0 {
		return never
	}
	return e.starting.At(0).ready
}

// handleRareEvent handles one event that is neither a completion nor an arrival. Here too the order matters.
func (e *engine) handleRareEvent() {
	switch e.now {
	case e.downstream.nextChange():
		e.downstream.change()
	case e.nextReady():
		e.starting.PopFront().pool.workerReady()
	case e.timers.next():
		(*e.timers.pop())()
	default:
		e.snapshot()
		e.snapshots.advance(e, never)
	}
}

// tryEnded accounts for a task that has left its pool, however it did.
func (e *engine) tryEnded(t try, served bool) {
	if !served && int(t.retries) < e.model.Retries {
		e.source.retry(e.now, t)
		return
	}
	e.unfinished--
	e.source.callerReturned(e.now, t.replica)
}
