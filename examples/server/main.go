// Server is an HTTP service behind Tidepool's middleware, with Prometheus
// metrics and the debug page. It is the service that the manifests in examples/kubernetes scale.
//
//	go run ./examples/server &
//	curl localhost:8080/work
//	curl -s localhost:8080/metrics | grep ^tidepool
//	curl -s 'localhost:8080/debug/tidepool/?format=json'
package main

import (
	"flag"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tidepool/tidepool/metrics"
	_ "github.com/tidepool/tidepool/metrics/debugpage" // serves /debug/tidepool/
	"github.com/tidepool/tidepool/wrap"
)

// perReplica is what one replica can run at once. The manifests divide by it.
const perReplica = 8

func main() {
	listen := flag.String("listen", "localhost:8080", "the address to serve on")
	flag.Parse()

	handler, err := wrap.NewHandler(http.HandlerFunc(work), wrap.Config{Name: "work", Max: perReplica})
	if err != nil {
		log.Fatal(err)
	}
	prometheus.MustRegister(metrics.NewCollector(handler))

	http.Handle("/work", handler)
	http.Handle("/metrics", promhttp.Handler()) // outside the gate, so that it answers under overload
	server := http.Server{Addr: *listen, ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func work(w http.ResponseWriter, _ *http.Request) {
	time.Sleep(50 * time.Millisecond)
	fmt.Fprintln(w, "done")
}
