package kubernetes

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

// It is one story, since each part starts from where the last one ends.
func TestReplicasFollowTheLoadThroughRestartsUnderTheShippedRBAC(t *testing.T) {
	const busy = 20
	r := newRig(t)
	s := r.startScaler(t)
	stop := r.broker.load(t, busy)
	risen := s.await(t, "the replicas have risen", func(s status) bool { return s.Ready >= busy/slots })
	assert.GreaterOrEqual(t, risen.StartDelay, (startDelay - time.Second).Seconds(), "pods bear times in whole seconds")
	assert.NotEqual(t, time.Minute.Seconds(), risen.StartDelay, "the default, for want of a measurement")
	r.awaitEvent(t, "Scaled From 1 to ")

	s.Stop()
	s = r.startScaler(t)
	s.await(t, "a new scaler has learnt the history", func(s status) bool { return !s.Learning && s.Cause != "unreadable" })

	r.prometheus.Stop()
	stopped := time.Now()
	blind := s.await(t, "the metrics are missing", func(s status) bool { return s.Time.After(stopped) && s.Cause == "missing" })
	r.awaitEvent(t, "ScalingLimited cannot scale down")
	stop()
	await(t, "the queue is empty", r.broker.drained)
	idle := time.Now()
	s.await(t, "it has ticked for a while with no load", func(s status) bool { return s.Time.Sub(idle) > 2*startDelay })
	assert.GreaterOrEqual(t, r.replicas(t), blind.Replicas)

	r.prometheus.Restart()
	stop = r.broker.load(t, 1)
	s.await(t, "the replicas have fallen", func(s status) bool { return s.Replicas < blind.Replicas })
	stop()
	await(t, "no task was lost", r.broker.drained)

	s.Stop()
	r.configure(t, 0, time.Hour) // a goal that needs no warm replica
	s = r.startScaler(t)
	s.await(t, "there is no replica", func(s status) bool { return !s.Learning && s.Cause == "min" && s.Replicas+s.Ready == 0 })
	r.broker.send(time.Second)
	await(t, "a task has woken the workload", r.broker.drained)

	checkTheOtherManifests(t, r)
	s.await(t, "it has left the Deployment to the HPA of the examples", func(s status) bool { return s.Cause == "hpa" })
}

func checkTheOtherManifests(t *testing.T, r *rig) {
	t.Helper()
	for _, file := range []string{"scaler/deploy/keda.yaml", "examples/kubernetes/keda.yaml", "examples/kubernetes/hpa.yaml"} {
		r.create(t, "../../"+file)
	}
	await(t, "the scaler's own pod has passed the restricted security standard", func() error {
		var list object
		if err := r.call("GET", "/api/v1/namespaces/tidepool/pods", nil, &list); err != nil || strings.Contains(fmt.Sprint(list), "tidepool-scaler") {
			return err
		}
		return errors.New("there is none")
	})
}

// BenchmarkAgainstTheSimulator replays one trace of five minutes in both, and reports the ratio of their replica-seconds.
func BenchmarkAgainstTheSimulator(b *testing.B) {
	var load []trace.Segment
	for _, rate := range []float64{2, 3, 5, 8, 12, 12, 8, 5, 3, 2} {
		load = append(load, trace.Segment{Length: 30 * time.Second, Rate: rate})
	}
	tasks, err := trace.Generate(load, trace.Lognormal(2*time.Second, 0.5), 1)
	require.NoError(b, err)
	length := tasks[len(tasks)-1].Arrival
	predicted, err := sim.Run(b.Context(), tasks,
		sim.Adaptive(controller.Config{Min: 1, Max: maxReplicas * slots, TargetWait: targetWait, Interval: interval}),
		sim.Model{Slots: slots, StartDelay: startDelay, TargetWait: targetWait, Until: length})
	require.NoError(b, err)

	r := newRig(b)
	r.startScaler(b).await(b, "it has learnt the history", func(s status) bool { return !s.Learning })
	begun := time.Now()
	for _, task := range tasks {
		time.AfterFunc(task.Arrival, func() { r.broker.send(task.Duration) })
	}
	var replicaSeconds float64
	for last := begun; time.Since(begun) < length; time.Sleep(100 * time.Millisecond) {
		var list struct{ Items []struct{} } // pods that are starting or terminating cost too
		require.NoError(b, r.call("GET", pods, nil, &list))
		replicaSeconds, last = replicaSeconds+float64(len(list.Items))*time.Since(last).Seconds(), time.Now()
	}
	await(b, "no task was lost", r.broker.drained)
	b.ReportMetric(replicaSeconds, "replica-s")
	b.ReportMetric(replicaSeconds/(predicted.WorkerSeconds/slots), "real/predicted")
	b.ReportMetric(100-100*float64(r.broker.late.Load())/float64(len(tasks)), "%within")
	b.ReportMetric(100*predicted.WithinTarget, "%predicted")
	b.ReportMetric(0, "ns/op")
}
