package metrics

import (
	"fmt"
	"sync"

	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/opentelemetry"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// TemporalHandler returns the handler that puts the Temporal SDK's metrics on our endpoint.
func TemporalHandler() (client.MetricsHandler, error) {
	return temporalHandler()
}

// A second exporter would report every series twice, which fails the whole scrape.
var temporalHandler = sync.OnceValues(func() (client.MetricsHandler, error) {
	exporter, err := otelprometheus.New(
		otelprometheus.WithRegisterer(ctrlmetrics.Registry),
		otelprometheus.WithoutScopeInfo(),
		otelprometheus.WithoutTargetInfo(),
	)
	if err != nil {
		return nil, fmt.Errorf("registering Temporal's metrics: %w", err)
	}
	// The SDK records seconds, and OpenTelemetry's default buckets are made for milliseconds.
	inSeconds := sdkmetric.NewView(
		sdkmetric.Instrument{Kind: sdkmetric.InstrumentKindHistogram},
		sdkmetric.Stream{Aggregation: sdkmetric.AggregationExplicitBucketHistogram{
			Boundaries: []float64{0.01, 0.05, 0.1, 0.5, 1, 5, 15, 60},
		}},
	)
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(exporter), sdkmetric.WithView(inSeconds))
	return opentelemetry.NewMetricsHandler(opentelemetry.MetricsHandlerOptions{
		Meter:                provider.Meter("temporal-sdk-go"),
		UseMonotonicCounters: true,
		OnError:              func(err error) { log.Log.Error(err, "Dropped a Temporal metric") },
	}), nil
})
