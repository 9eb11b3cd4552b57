package daemon

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/tidepool/tidepool/scaler/internal/cluster"
	"github.com/tidepool/tidepool/scaler/internal/config"
	"github.com/tidepool/tidepool/scaler/internal/mock"
)

// A world is a cluster with the Deployment "work", and its metrics, in virtual time.
type world struct {
	t *testing.T
	*mock.Kubernetes

	mu      sync.Mutex
	load    func(time.Time) float64 // tasks running, each for one interval
	distort func(mock.Figures)
	// Each answers a request in the server's place, if it returns true.
	apiFault, prometheusFault fault
}

type fault func(http.ResponseWriter, *http.Request) bool

func down(w http.ResponseWriter, _ *http.Request) bool {
	http.Error(w, "down", http.StatusServiceUnavailable)
	return true
}

func hung(_ http.ResponseWriter, r *http.Request) bool {
	<-r.Context().Done()
	return true
}

func inWorld(t *testing.T, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, Kubernetes: mock.NewKubernetes()}
		w.StartDelay = 40 * time.Second
		w.Set("work", 2)
		w.setLoad(4)
		time.Sleep(time.Second) // so that the test never acts at the instant of a tick
		test(w)
	})
}

func (w *world) change(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// setLoad changes the load from now on.
func (w *world) setLoad(tasks float64) {
	w.change(func() {
		before, since := w.load, time.Now()
		w.load = func(at time.Time) float64 {
			if before != nil && at.Before(since) {
				return before(at)
			}
			return tasks
		}
	})
}

func (w *world) figures(_ string, at time.Time) mock.Figures {
	w.mu.Lock()
	defer w.mu.Unlock()
	all, ready := w.Replicas("work")
	f := mock.Figures{"running": w.load(at), "waiting": 0, "completed": w.load(at), "reporting": float64(ready), "scraped": float64(at.Unix())}
	if all == 0 {
		f = mock.Figures{"waiting": w.load(at), "scraped": float64(at.Unix())}
	}
	if w.distort != nil {
		w.distort(f)
	}
	return f
}

func (w *world) transport(server http.Handler, f *fault) http.RoundTripper {
	return mock.Transport{Handler: http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		var fails fault
		w.change(func() { fails = *f })
		if fails == nil || !fails(out, r) {
			server.ServeHTTP(out, r)
		}
	})}
}

// connect reads a file whose one workload has the given settings too.
func (w *world) connect(settings string) (*config.File, v1.API, *cluster.Cluster) {
	path := filepath.Join(w.t.TempDir(), "scaler.yaml")
	require.NoError(w.t, os.WriteFile(path, []byte(`prometheus: http://127.0.0.1
historyDays: 0
workloads: [{name: work, preset: celery, selector: 'job="work"', maxReplicas: 50, slots: 4, targetWait: 1s, `+settings+`}]`), 0o600))
	file, err := config.Load(path)
	require.NoError(w.t, err)
	client, err := api.NewClient(api.Config{Address: file.Prometheus, RoundTripper: w.transport(mock.Prometheus(w.figures), &w.prometheusFault)})
	require.NoError(w.t, err)
	c, err := cluster.New(&rest.Config{Host: "http://127.0.0.1", Transport: w.transport(w.Kubernetes, &w.apiFault)})
	require.NoError(w.t, err)
	return file, v1.NewAPI(client), c
}

type running struct {
	*Daemon
	stop func()
}

func (w *world) start(settings string, options ...func(*Daemon)) running {
	file, prometheus, c := w.connect(settings)
	d := New(file, prometheus, c, nil, slog.New(slog.DiscardHandler))
	for _, option := range options {
		option(d)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var group sync.WaitGroup
	group.Go(func() { d.Run(ctx) })
	stop := func() {
		cancel()
		group.Wait()
	}
	w.t.Cleanup(stop)
	return running{d, stop}
}

func withLease(d *Daemon)   { d.lease = d.cluster.Lease("default", "scaler") }
func withHistory(d *Daemon) { d.file.HistoryDays = 3 }

// after returns the replicas when some time has passed.
func (w *world) after(length time.Duration) int {
	time.Sleep(length)
	synctest.Wait()
	all, _ := w.Replicas("work")
	return all
}

func (r running) status() status { return r.board.read()[0] }

func (r running) get(path string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	r.Handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, path, nil))
	return recorder
}
