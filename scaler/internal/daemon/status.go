package daemon

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// hungAfter is how late a tick may be before the scaler asks to be restarted. It
// is long, because ticks queue up behind servers that hang, which a restart would not mend.
const hungAfter = time.Hour

// A status is the outcome of a workload's latest tick.
type status struct {
	Workload   string    `json:"workload"`
	Time       time.Time `json:"time"`
	Replicas   int       `json:"replicas"`
	Ready      int       `json:"ready"`
	Wanted     int       `json:"wanted"`
	Cause      string    `json:"cause"`
	Reason     string    `json:"reason"`
	Schedule   string    `json:"schedule,omitempty"`
	Problem    string    `json:"problem,omitempty"`
	StartDelay float64   `json:"start_delay_seconds"`
	Learning   bool      `json:"learning_history"`
	decided    bool
	interval   time.Duration
}

// A board has a status for each workload, in the file's order.
type board struct {
	mu       sync.Mutex
	statuses []status
}

func (b *board) post(index int, s status) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.statuses[index] = s
}

// read leaves out workloads that have not ticked yet.
func (b *board) read() []status {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.statuses), func(s status) bool { return s.Time.IsZero() })
}

// Handler serves /metrics, /workloads, /healthz and /readyz. The last two do not
// depend on the other servers, since the metrics matter most when those fail.
func (d *Daemon) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(d.collect), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /workloads", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		_ = encoder.Encode(d.board.read()) // fails only if the client has left
	})
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		hung := func(s status) bool { return time.Since(s.Time) > s.interval+hungAfter }
		answer(w, !slices.ContainsFunc(d.board.read(), hung), "a workload has stopped ticking")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, len(d.board.read()) == len(d.file.Workloads), "some workloads have not ticked yet")
	})
	return mux
}

func answer(w http.ResponseWriter, ok bool, otherwise string) {
	if !ok {
		http.Error(w, otherwise, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

var (
	wantedDesc     = describe("wanted_replicas", "Replicas that the workload should have.", "workload")
	reasonDesc     = describe("reason", "1, with what decided the replicas as its label.", "workload", "reason")
	problemDesc    = describe("problem", "1 if the workload needs a person's attention; the log says why.", "workload")
	startDelayDesc = describe("start_delay_seconds", "How long a replica takes to become ready.", "workload")
	leaderDesc     = describe("leader", "1 if this scaler is the one that changes replicas.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("tidepool_scaler_"+name, help, labels, nil)
}

func (d *Daemon) collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	gauge(leaderDesc, oneIf(d.leads()))
	for _, s := range d.board.read() {
		gauge(reasonDesc, 1, s.Workload, s.Cause)
		gauge(problemDesc, oneIf(s.Problem != ""), s.Workload)
		if s.decided { // a follower would take a zero at its word
			gauge(wantedDesc, float64(s.Wanted), s.Workload)
			gauge(startDelayDesc, s.StartDelay, s.Workload)
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
