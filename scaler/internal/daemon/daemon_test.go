package daemon

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tidepool/tidepool/scaler/internal/cluster"
	"github.com/tidepool/tidepool/scaler/internal/mock"
)

// settle is long enough for the replicas to follow any change of load.
const settle = 30 * time.Minute

func TestReplicasFollowTheLoadWithAnEventForEachChange(t *testing.T) {
	inWorld(t, func(w *world) {
		d := w.start("startDelay: 10m")
		assert.LessOrEqual(t, w.after(settle), 3)
		w.setLoad(80)
		assert.InDelta(t, 25, w.after(settle), 5)
		w.setLoad(4)
		replicas := w.after(settle)
		assert.LessOrEqual(t, replicas, 5)

		last := 2
		for _, event := range w.Events(corev1.EventTypeNormal) {
			var from, to int
			_, err := fmt.Sscanf(event, "From %d to %d replicas", &from, &to)
			require.NoError(t, err)
			assert.Equal(t, last, from)
			last = to
		}
		assert.Equal(t, replicas, last)
		assert.Empty(t, w.Events(corev1.EventTypeWarning))
		assert.Contains(t, d.get("/metrics").Body.String(), `tidepool_scaler_start_delay_seconds{workload="default/work"} 40`)
	})
}

func TestObserveOnlyExportsTheReplicasWantedAndWritesNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.SetHPA("work", watch.Added)
		w.apiFault = func(_ http.ResponseWriter, r *http.Request) bool { return !assert.Equal(t, http.MethodGet, r.Method) }
		w.setLoad(80)
		w.Set("work", 35)
		d := w.start("observeOnly: true")
		assert.Equal(t, 35, w.after(settle))
		assert.InDelta(t, 25, d.status().Wanted, 5)
		metrics := d.get("/metrics").Body.String()
		assert.Contains(t, metrics, fmt.Sprintf(`tidepool_scaler_wanted_replicas{workload="default/work"} %d`, d.status().Wanted))
		assert.Contains(t, metrics, `tidepool_scaler_reason{reason="demand",workload="default/work"} 1`)
		assert.Contains(t, metrics, `tidepool_scaler_problem{workload="default/work"} 0`)
		assert.Contains(t, d.get("/workloads").Body.String(), "following demand")
	})
}

func TestFaultyMetricsKeepTheReplicasAndWarnOnce(t *testing.T) {
	distort := func(f func(mock.Figures)) func(*world) { return func(w *world) { w.distort = f } }
	for name, c := range map[string]struct {
		fault   func(*world)
		warning string
	}{
		"down":    {func(w *world) { w.prometheusFault = down }, "asking Prometheus"},
		"hung":    {func(w *world) { w.prometheusFault = hung }, "deadline exceeded"},
		"empty":   {distort(func(f mock.Figures) { clear(f) }), "missing"},
		"NaN":     {distort(func(f mock.Figures) { f["completed"] = math.NaN() }), "no series with a number for completed"},
		"one NaN": {distort(func(f mock.Figures) { f["unfiltered"] = math.NaN() }), "some series is NaN"},
		"stale":   {distort(func(f mock.Figures) { f["scraped"] -= 200 }), "old"},
		"partial": {distort(func(f mock.Figures) { f["reporting"]-- }), "pods are ready, but"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.setLoad(80)
				d := w.start("")
				before := w.after(settle)
				w.setLoad(4)
				w.change(func() { c.fault(w) })
				assert.Equal(t, before, w.after(20*time.Minute))
				require.Len(t, w.Events(corev1.EventTypeWarning), 1)
				assert.Contains(t, w.Events(corev1.EventTypeWarning)[0], c.warning)
				assert.Equal(t, http.StatusOK, d.get("/healthz").Code)

				w.change(func() { w.prometheusFault, w.distort = nil, nil })
				assert.Less(t, w.after(settle), before/2)
				assert.Empty(t, d.status().Problem)
			})
		})
	}
}

func TestItOutlastsAnAPIServerThatIsDown(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apiFault = down
		w.setLoad(40)
		d := w.start("")
		assert.Equal(t, 2, w.after(5*time.Minute))
		assert.Equal(t, http.StatusOK, d.get("/readyz").Code)
		assert.NotContains(t, d.get("/metrics").Body.String(), "wanted_replicas")

		w.change(func() { w.apiFault = nil })
		before := w.after(settle)
		assert.GreaterOrEqual(t, before, 10)

		w.change(func() { w.apiFault = hung })
		w.setLoad(120)
		assert.Equal(t, before, w.after(10*time.Minute))
		assert.Equal(t, causeUnreadable, d.status().Cause)
		w.change(func() { w.apiFault = nil })
		assert.Greater(t, w.after(time.Minute), before)
	})
}

func TestAConflictIsRetriedUnlessSomeoneChangedTheReplicas(t *testing.T) {
	for theirs, want := range map[int]int{2: 10, 7: 7} {
		inWorld(t, func(w *world) {
			interfered := false
			w.apiFault = func(_ http.ResponseWriter, r *http.Request) bool {
				if r.Method == http.MethodPut && !interfered {
					interfered = true
					w.Set("work", theirs)
				}
				return false
			}
			w.start("minReplicas: 10")
			assert.Equal(t, want, w.after(time.Second))
			assert.Equal(t, 10, w.after(15*time.Second))
		})
	}
}

func TestItLeavesATargetToAnHPA(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start("")
		before := w.after(settle)
		w.SetHPA("work", watch.Added)
		w.setLoad(80)
		assert.Equal(t, before, w.after(20*time.Minute))
		assert.Equal(t, []string{`the HorizontalPodAutoscaler "work-hpa" scales this Deployment; delete it, or set observeOnly`}, w.Events(corev1.EventTypeWarning))
		w.SetHPA("work", watch.Deleted)
		assert.GreaterOrEqual(t, w.after(time.Minute), 20)
	})
}

func TestScalingToZeroByHandPausesIt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.Set("work", 0)
		d := w.start("")
		assert.Zero(t, w.after(settle))
		assert.Equal(t, causePaused, d.status().Cause)
	})
}

func TestItScalesToZeroAndBackWithoutAWarning(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start("minReplicas: 0")
		w.after(settle)
		w.setLoad(0)
		assert.Zero(t, w.after(2*time.Hour))
		w.setLoad(1)
		assert.Positive(t, w.after(15*time.Second))
		assert.Positive(t, w.after(settle))
		assert.Empty(t, w.Events(corev1.EventTypeWarning))
	})
}

func TestPodsThatNeverBecomeReadyAreReported(t *testing.T) {
	inWorld(t, func(w *world) {
		d := w.start("")
		w.after(settle)
		w.StartDelay = 100 * time.Hour
		w.setLoad(40)
		stuck := w.after(10 * time.Minute)
		w.change(func() { w.distort = func(f mock.Figures) { f["waiting"] = 1e6 } })
		assert.Equal(t, stuck, w.after(settle))
		assert.Contains(t, d.status().Problem, "not becoming ready")
	})
}

func TestHistoryIsLearntOncePrometheusAnswers(t *testing.T) {
	inWorld(t, func(w *world) {
		w.Set("work", 40)
		w.prometheusFault = down
		d := w.start("", withHistory)
		assert.Equal(t, 40, w.after(10*time.Second))
		assert.True(t, d.status().Learning)
		w.change(func() { w.prometheusFault = nil })
		assert.LessOrEqual(t, w.after(35*time.Second), 3, "sooner than a loop with no history would dare")
		assert.False(t, d.status().Learning)
	})
}

func TestItKnowsTheScheduleAtOnceFromHistory(t *testing.T) {
	inWorld(t, func(w *world) {
		w.load = func(at time.Time) float64 {
			if minute := at.UTC().Minute(); minute >= 20 && minute < 25 {
				return 100
			}
			return float64(3 + at.Unix()/15%3)
		}
		d := w.start("", withHistory) // on the hour
		assert.Less(t, w.after(10*time.Minute), 8)
		assert.NotEmpty(t, d.status().Schedule)
		w.after(10*time.Minute - 2*time.Second)
		_, ready := w.Replicas("work")
		assert.GreaterOrEqual(t, ready, 25, "just before the first surge that it sees")
		assert.Less(t, w.after(20*time.Minute), 8)
	})
}

func TestOnlyTheLeaderScalesAndAnotherTakesOver(t *testing.T) {
	inWorld(t, func(w *world) {
		first := w.start("minReplicas: 5", withLease)
		w.after(time.Second)
		second := w.start("minReplicas: 9", withLease)
		assert.Equal(t, 5, w.after(10*time.Minute))
		assert.Contains(t, second.get("/metrics").Body.String(), "tidepool_scaler_leader 0")
		first.stop()
		w.after(3 * time.Second)
		assert.True(t, second.leads(), "a leader that stops hands the lease over")
		assert.Equal(t, 9, w.after(15*time.Second))
	})
}

func TestALeaderThatIsCutOffStopsBeforeAnotherBegins(t *testing.T) {
	inWorld(t, func(w *world) {
		cutOff := &world{t: w.t, Kubernetes: w.Kubernetes, load: w.load}
		first := cutOff.start("", withLease)
		w.after(time.Second)
		second := w.start("", withLease)
		w.after(time.Minute)
		require.True(t, first.leads())
		cutOff.change(func() { cutOff.apiFault = hung })
		for range 30 {
			w.after(time.Second)
			require.False(t, first.leads() && second.leads())
		}
		assert.True(t, second.leads())
	})
}

func TestAStartIsMeasuredOnceAndNotFromAReturnToReadiness(t *testing.T) {
	found := []cluster.Pod{{UID: "a", Took: 50 * time.Minute}, {UID: "b", Took: 2 * time.Minute}, {UID: "c", Took: 72 * time.Hour}}
	guess, _ := guessStart(found, time.Minute)
	assert.Equal(t, 2*time.Minute, guess)
	guess, _ = guessStart(found[2:], time.Minute)
	assert.Equal(t, time.Minute, guess)

	s := starts{}
	s.update(found)
	assert.Empty(t, s.update(nil))
	again := []cluster.Pod{{UID: "b", Took: 9 * time.Minute}, {UID: "d", Took: time.Second, Restarted: true}, {UID: "e", Took: 3 * time.Minute}}
	assert.Equal(t, []time.Duration{3 * time.Minute}, s.update(again))
}

func TestCheck(t *testing.T) {
	for name, c := range map[string]struct {
		settings string
		fault    func(*world)
		want     string
	}{
		"sound":         {"", nil, "4 running, 0 waiting, 4 completed in the last 15s"},
		"an HPA":        {"", func(w *world) { w.SetHPA("work", watch.Added) }, "PROBLEM    the HorizontalPodAutoscaler"},
		"no scale":      {"kind: DaemonSet", func(*world) {}, `apps/v1 has no kind "DaemonSet" with a scale subresource`},
		"no server":     {"", func(w *world) { w.prometheusFault = down }, "503"},
		"one of two":    {"", func(w *world) { w.distort = func(f mock.Figures) { f["reporting"] = 1 } }, "2 pods are ready, but running has series for 1"},
		"too many":      {"", func(w *world) { w.distort = func(f mock.Figures) { f["running"] = 20 } }, "20 tasks are running in 8 slots"},
		"another queue": {"", func(w *world) { w.distort = func(f mock.Figures) { f["running"], f["waiting"] = 1, 200 } }, "only 1 of 8 slots are busy"},
		"no completed":  {"", func(w *world) { w.distort = func(f mock.Figures) { delete(f, "completed") } }, "a metric is missing"},
		"no rights": {"", func(w *world) {
			w.apiFault = func(out http.ResponseWriter, r *http.Request) bool { return r.Method == http.MethodPut && down(out, r) }
		}, "setting the replicas"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				if c.fault != nil {
					c.fault(w)
				}
				file, prometheus, kubernetes := w.connect(c.settings)
				ctx, cancel := context.WithCancel(context.Background())
				var out strings.Builder
				err := Check(ctx, &out, file, prometheus, kubernetes)
				cancel()
				assert.Equal(t, c.fault != nil, err != nil, "the error is %v", err)
				assert.Contains(t, out.String(), c.want)
				assert.Equal(t, 2, w.after(time.Minute))
			})
		})
	}
}
