package ceiling

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
	"github.com/tidepool/tidepool/window"
)

const maxWorkers = 1000

var (
	bounds = controller.Config{Min: 1, Max: maxWorkers}
	// careful starts where the rivals do.
	careful = controller.Config{Min: 1, Max: maxWorkers, InitialLimit: 20}
)

// A workload is tasks and the world that they run in.
type workload struct {
	tasks []trace.Task
	model sim.Model
}

func (w workload) goodput(t *testing.T, policy sim.Policy) float64 {
	t.Helper()
	result, err := sim.Run(t.Context(), w.tasks, policy, w.model)
	require.NoError(t, err)
	return result.Goodput
}

// A rival is a limiter, and how to measure its successes a second.
type rival struct {
	name    string
	goodput func(*testing.T, workload) float64
}

// Stock bounds would cost gradient2 and failsafe-go the smallest and the largest
// knees, so all get Tidepool's. Averaging, which is optional, helps on some curves.
var rivals = []rival{
	modelled("gradient2", "gradient2"),
	modelled("gradient2 batched", "gradient2,batch=1s"),
	modelled("vegas", "vegas"),
	modelled("vegas batched", "vegas,batch=1s"),
	{"failsafe-go", failsafeGoodput},
}

func modelled(name, setting string) rival {
	return rival{name, func(t *testing.T, w workload) float64 {
		t.Helper()
		r, err := baseline.Parse(fmt.Sprintf("%s,min-limit=1,max-limit=%d", setting, maxWorkers))
		require.NoError(t, err)
		return w.goodput(t, r.Policy(bounds))
	}}
}

// failsafeGoodput puts the real limiter in front of a simulated pool. It takes a
// permit as each task starts, in a bubble whose clock keeps up with the simulator's.
func failsafeGoodput(t *testing.T, w workload) (goodput float64) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		const initialLimit = 20 // the library's own
		limiter := adaptivelimiter.NewBuilder[struct{}]().WithLimits(1, maxWorkers, initialLimit).Build()
		origin := time.Now()
		catchUp := func(now time.Duration) { time.Sleep(now - time.Since(origin)) }
		permits := map[time.Duration][]adaptivelimiter.Permit{} // by when their tasks started

		started := func(wait simrun.Wait) {
			now := wait.Arrival + wait.Length
			catchUp(now)
			permit, ok := limiter.TryAcquirePermit()
			if !ok {
				t.Fatalf("at %v the pool started a task that the limiter refuses", now)
			}
			permits[now] = append(permits[now], permit)
		}
		policy := func(p *sim.Pool) error {
			p.Prestart(maxWorkers)
			p.SetLimit(limiter.Limit())
			p.OnCompletion = func(c sim.Completion) {
				catchUp(p.Now())
				began := p.Now() - c.Ran
				if permit := permits[began][0]; c.Outcome == window.Overloaded {
					permit.Drop()
				} else {
					permit.Record()
				}
				if permits[began] = permits[began][1:]; len(permits[began]) == 0 {
					delete(permits, began)
				}
				p.SetLimit(limiter.Limit())
			}
			return nil
		}
		result, err := sim.Run(simrun.WithObserver(t.Context(), simrun.Observer{Wait: started}), w.tasks, policy, w.model)
		require.NoError(t, err)
		goodput = result.Goodput
	})
	return goodput
}

func generate(t *testing.T, rate float64, span, mean time.Duration, seed int) []trace.Task {
	t.Helper()
	tasks, err := trace.Generate([]trace.Segment{{Length: span, Rate: rate}}, trace.Lognormal(mean, 0.5), uint64(seed)+1)
	require.NoError(t, err)
	return tasks
}

// peakAt is a curve whose throughput is highest with so many tasks at once.
func peakAt(knee, alpha float64) sim.Conditions {
	return sim.Conditions{Alpha: alpha, Beta: (1 - alpha) / (knee * knee)}
}

// bestSize returns the fixed size that does the most work, and how many tasks' worth of it at once.
func bestSize(most int, phases ...sim.Conditions) (size int, work float64) {
	for n := 1; n <= most; n++ {
		var sum float64
		for _, c := range phases {
			sum += float64(n) * c.Speed(n) / float64(len(phases))
		}
		if sum > work*(1+1e-9) {
			size, work = n, sum
		}
	}
	return size, work
}
