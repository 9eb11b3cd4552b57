package baseline

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

const second = time.Second

// batchOf is n tasks that arrive together.
func batchOf(n int, at, length time.Duration) []trace.Task {
	return slices.Repeat([]trace.Task{{Arrival: at, Duration: length}}, n)
}

// trickle is a short task after each gap.
func trickle(from, to, gap time.Duration) []trace.Task {
	var tasks []trace.Task
	for at := from; at <= to; at += gap {
		tasks = append(tasks, trace.Task{Arrival: at, Duration: time.Microsecond})
	}
	return tasks
}

// withKnobs returns a stock rival, changed by pairs of a knob's name and its setting.
func withKnobs(t *testing.T, name string, pairs ...string) Rival {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		name += "," + pair[0] + "=" + pair[1]
	}
	r, err := Parse(name)
	require.NoError(t, err)
	return r
}

// A history is a run, and the workers that it had, ready or starting, at each whole second.
type history struct {
	sim.Result
	workers []int
}

func (h history) at(seconds ...int) []int {
	var sizes []int
	for _, s := range seconds {
		sizes = append(sizes, h.workers[s])
	}
	return sizes
}

// follow runs a rival until the given time, however soon its tasks end.
func follow(t *testing.T, r Rival, cfg controller.Config, model sim.Model, tasks ...[]trace.Task) history {
	t.Helper()
	h := history{workers: []int{cfg.Min}}
	all := append(slices.Concat(tasks...), trace.Task{Arrival: 2 * model.Until})
	var err error
	observer := simrun.Observer{Every: second, Snapshot: func(s simrun.Snapshot) {
		for len(h.workers) < int(s.Time/second) { // skipped in a silence
			h.workers = append(h.workers, h.workers[len(h.workers)-1])
		}
		h.workers = append(h.workers, s.Workers+s.Starting)
	}}
	h.Result, err = sim.Run(simrun.WithObserver(t.Context(), observer), all, r.Policy(cfg), model)
	require.NoError(t, err)
	return h
}

var wideBounds = controller.Config{Min: 1, Max: 1000}

func TestKnobsReproduceEverySettingOfEveryGrid(t *testing.T) {
	extent := extent{size: 20, least: 1, most: 100, interval: 100 * time.Millisecond, span: time.Hour, thorough: true}
	extent.hourlyNeed = sync.OnceValue(func() *hourlyNeed { return measureHourlyNeed(batchOf(20, 0, second), sim.Model{}) })
	for _, stock := range Catalogue() {
		for _, l := range stock.(tunable).grid(extent) {
			for rung := 0; rung < l.rungs; rung += 7 {
				want := l.rung(rung)
				var pairs []string
				for _, k := range Knobs(want) {
					pairs = append(pairs, k.Name, k.Value.String())
				}
				require.Equal(t, want, withKnobs(t, want.Name(), pairs...))
			}
		}
	}
}

func TestAWrongKnobIsRefusedByName(t *testing.T) {
	_, err := sim.Run(t.Context(), batchOf(1, 0, second), (&knative{utilization: 0.7}).Policy(wideBounds), sim.Model{})
	require.ErrorContains(t, err, "tick is 0s; it must be from 1ms")
	assert.EqualError(t, Knobs(&KeepAlive{})[0].Value.Set("60"), `keep-alive is "60"; it must be a duration, such as 30s`)
}
