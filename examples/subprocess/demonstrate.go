package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidepool/tidepool/pool"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

// This file makes the load, does the killing and keeps the score. A real program needs none of it.

const (
	runSeconds = 60
	callLength = 200 * time.Millisecond
)

// A score is the result of the demonstration.
type score struct {
	calls, kills, cutOff, lost int
	withinTarget               float64
	seconds, fixedSeconds      float64
	fixedSize                  int
}

// A watcher sees every helper and every call.
type watcher struct {
	mu sync.Mutex
	score
	inTime     int
	alive      []*helper
	inCall     map[*helper]bool
	killedIdle map[*helper]bool
}

// rush is a load that keeps one helper busy, rises to 60, and falls again.
func rush() ([]trace.Task, error) {
	load := make([]trace.Segment, runSeconds)
	for i := range load {
		busy := 1 + 59*math.Pow(math.Sin(math.Pi*(float64(i)+0.5)/runSeconds), 8)
		load[i] = trace.Segment{Length: time.Second, Rate: busy / callLength.Seconds()}
	}
	return trace.Generate(load, trace.Lognormal(callLength, 0.5), 1)
}

func demonstrate(ctx context.Context, out io.Writer, start func(context.Context) (*helper, error)) (score, error) {
	calls, err := rush()
	if err != nil {
		return score{}, err
	}
	w := &watcher{inCall: map[*helper]bool{}, killedIdle: map[*helper]bool{}}
	helpers, err := newPool(ctx, w.watching(start))
	if err != nil {
		return score{}, err
	}
	var running sync.WaitGroup
	running.Go(func() {
		random := rand.New(rand.NewPCG(1, 2))
		for second := 1; second <= runSeconds; second++ {
			time.Sleep(time.Second - time.Microsecond) // out of step with the pool's ticks
			w.killOne(random)
			if s := helpers.Stats(); second%3 == 0 {
				fmt.Fprintf(out, "%2d s %3d busy of %3d %s%s\n", second, s.Busy, s.Workers, strings.Repeat("▪", s.Busy), strings.Repeat("·", s.Workers-s.Busy))
			}
		}
	})
	began := time.Now()
	for _, call := range calls {
		time.Sleep(call.Arrival - time.Since(began))
		running.Go(func() { w.call(ctx, helpers, call.Duration) })
	}
	running.Wait()
	if err := helpers.Close(ctx); err != nil {
		return score{}, err
	}
	w.calls, w.withinTarget = len(calls), float64(w.inTime)/float64(len(calls))
	err = w.findFixedSize(ctx, calls)
	return w.score, err
}

// watching counts each helper's life, from when it is asked for.
func (w *watcher) watching(start func(context.Context) (*helper, error)) func(context.Context) (*helper, error) {
	return func(ctx context.Context) (*helper, error) {
		asked := time.Now()
		h, err := start(ctx)
		if err != nil {
			return nil, err
		}
		wait := h.wait
		h.wait = func() error {
			w.change(func() {
				w.seconds += time.Since(asked).Seconds()
				w.alive = slices.DeleteFunc(w.alive, func(other *helper) bool { return other == h })
			})
			return wait()
		}
		w.change(func() { w.alive = append(w.alive, h) })
		return h, nil
	}
}

func (w *watcher) killOne(random *rand.Rand) {
	w.change(func() {
		if len(w.alive) > 0 {
			h := w.alive[random.IntN(len(w.alive))]
			w.kills++
			w.killedIdle[h] = !w.inCall[h]
			_ = h.kill() // it may be dead already
		}
	})
}

func (w *watcher) call(ctx context.Context, helpers *pool.ResourcePool[*helper], length time.Duration) {
	asked := time.Now()
	_ = helpers.Use(ctx, func(_ context.Context, h *helper) error { // its errors are counted inside
		waited := time.Since(asked)
		w.change(func() { w.inCall[h] = true })
		err := h.call(length)
		w.change(func() {
			w.inCall[h] = false
			if waited <= config.TargetWait {
				w.inTime++
			}
			if err != nil && w.killedIdle[h] {
				w.lost++
			} else if err != nil {
				w.cutOff++
			}
		})
		return err
	})
}

func (w *watcher) change(edit func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
}

// findFixedSize finds the fewest helpers that meet the goal, in a simulation where none is killed.
func (s *score) findFixedSize(ctx context.Context, calls []trace.Task) error {
	for s.fixedSize = 1; ; s.fixedSize++ {
		r, err := sim.Run(ctx, calls, sim.Fixed(s.fixedSize), sim.Model{TargetWait: config.TargetWait})
		if s.fixedSeconds = r.WorkerSeconds; err != nil || r.WithinTarget >= config.WithDefaults().TargetShare {
			return err
		}
	}
}
