package kubernetes

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/bench/internal/server"
)

// The workload. Its times are a fifteenth of ordinary ones.
const (
	slots       = 4
	maxReplicas = 12
	interval    = time.Second
	startDelay  = 3 * time.Second
	targetWait  = 500 * time.Millisecond
)

// A rig is the Deployment "work", in a cluster that has the shipped manifests.
type rig struct {
	*cluster
	broker     *broker
	prometheus *server.Prometheus

	program, file string
	credentials   string // a kubeconfig for the shipped ServiceAccount
}

func buildScaler(tb testing.TB) (program string) {
	tb.Helper()
	program = filepath.Join(tb.TempDir(), "scaler")
	build := exec.Command("go", "build", "-C", "../../scaler", "-buildvcs=false", "-o", program)
	output, err := build.CombinedOutput()
	require.NoError(tb, err, "%s", output)
	return program
}

func newRig(tb testing.TB) *rig {
	tb.Helper()
	program(tb, "prometheus")
	r := &rig{cluster: startCluster(tb), program: buildScaler(tb), broker: startBroker(tb)}
	for _, file := range []string{"../../scaler/deploy/scaler.yaml", "../../scaler/deploy/access.yaml", "testdata/work.yaml", "testdata/keda-crd.yaml"} {
		r.create(tb, file)
	}
	var issued struct{ Status struct{ Token string } }
	require.NoError(tb, r.call("POST", "/api/v1/namespaces/tidepool/serviceaccounts/scaler/token", object{}, &issued))
	r.credentials = r.kubeconfig(tb, issued.Status.Token)

	targets := append(startKubelet(tb, r.cluster, r.broker.URL), r.broker.Listener.Addr().String())
	r.prometheus = server.StartPrometheus(tb, targets...)
	r.configure(tb, 1, targetWait)
	await(tb, "the check passes", func() error { _, err := check(r.program, r.file, r.credentials); return err })
	return r
}

func (r *rig) configure(tb testing.TB, minReplicas int, targetWait time.Duration) {
	tb.Helper()
	r.file = write(tb, fmt.Sprintf(`{prometheus: %q, historyDays: 1, workloads: [{name: work,
		running: tasks_running, waiting: tasks_waiting, completed: tasks_completed_total,
		slots: %d, minReplicas: %d, maxReplicas: %d, interval: %v, targetWait: %v}]}`, r.prometheus.URL, slots, minReplicas, maxReplicas, interval, targetWait))
}

// check runs with no environment, so that it knows of no cluster but the one it is given.
func check(program, file, kubeconfig string) (string, error) {
	cmd := exec.Command(program, "check", file, "--kubeconfig", kubeconfig)
	cmd.Env = []string{}
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w\n%s", err, output)
	}
	return string(output), err
}

func (r *rig) replicas(tb testing.TB) int {
	tb.Helper()
	var scale struct{ Spec struct{ Replicas int } }
	require.NoError(tb, r.call("GET", "/apis/apps/v1/namespaces/default/deployments/work/scale", nil, &scale))
	return scale.Spec.Replicas
}

// awaitEvent waits for one of the scaler's whose reason and message begin with text.
func (r *rig) awaitEvent(tb testing.TB, text string) {
	tb.Helper()
	await(tb, "there is an event "+text, func() error {
		var events struct {
			Items []struct{ Reason, Message string }
		}
		err := r.call("GET", "/api/v1/namespaces/default/events?fieldSelector=source=tidepool-scaler", nil, &events)
		if err == nil && !strings.Contains(fmt.Sprint(events), text) {
			err = fmt.Errorf("the events are %v", events)
		}
		return err
	})
}

type scaler struct {
	*server.Process
	url string
}

type status struct {
	Time            time.Time
	Replicas, Ready int
	Cause, Reason   string
	StartDelay      float64 `json:"start_delay_seconds"`
	Learning        bool    `json:"learning_history"`
}

func (r *rig) startScaler(tb testing.TB) scaler {
	tb.Helper()
	address := server.FreeAddress(tb)
	cmd := exec.Command(r.program, "run", r.file, "--kubeconfig", r.credentials, "--listen", address, "--lease", "tidepool/scaler")
	cmd.Env = []string{}
	s := scaler{server.Start(tb, cmd, func() error { _, err := get("http://" + address + "/readyz"); return err }), "http://" + address}
	tb.Cleanup(func() {
		if tb.Failed() {
			log, _ := os.ReadFile(cmd.Stderr.(*os.File).Name())
			tb.Logf("the scaler's log:\n%s", log)
		}
	})
	return s
}

// await returns the first status that is acceptable.
func (s scaler) await(tb testing.TB, what string, acceptable func(status) bool) status {
	tb.Helper()
	var statuses [1]status
	await(tb, what, func() error {
		text, err := get(s.url + "/workloads")
		if err == nil {
			err = json.Unmarshal(text, &statuses)
		}
		if err == nil && !acceptable(statuses[0]) {
			err = fmt.Errorf("its status is %s", text)
		}
		return err
	})
	return statuses[0]
}
