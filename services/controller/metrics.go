package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	leader        prometheus.Gauge
	commitEvents  prometheus.Histogram
	commitSeconds prometheus.Histogram
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory := promauto.With(registry)
	return &metrics{
		leader: factory.NewGauge(prometheus.GaugeOpts{Name: "roost_leader", Help: "1 while this server's controller leads the pool."}),
		commitEvents: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "roost_commit_events", Help: "Events in a commit.", Buckets: prometheus.ExponentialBuckets(1, 4, 9),
		}),
		commitSeconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "roost_commit_seconds", Help: "Time to make a commit durable.", Buckets: prometheus.ExponentialBuckets(0.0001, 2, 17),
		}),
	}
}
