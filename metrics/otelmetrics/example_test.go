package otelmetrics_test

import (
	"context"
	"log"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/tidepool/tidepool/metrics/otelmetrics"
	"github.com/tidepool/tidepool/wrap"
)

var exporter sdkmetric.Exporter // such as one from otlpmetrichttp.New

func Example() {
	gate, err := wrap.NewGate(wrap.Config{Name: "search", Max: 64})
	if err != nil {
		log.Fatal(err)
	}
	defer gate.Close(context.Background())

	pools := new(otelmetrics.Producer)
	reader := sdkmetric.NewPeriodicReader(exporter, sdkmetric.WithProducer(pools))
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))
	unregister, err := pools.Register(provider, gate)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = unregister() }()
}
