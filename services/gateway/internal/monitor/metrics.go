package monitor

import (
	"context"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/log/replica"
)

// metrics are those that are counted as things happen. See also [gauges].
type metrics struct {
	registry                  *prometheus.Registry
	requests, events          *prometheus.CounterVec
	requestSeconds            *prometheus.HistogramVec
	waitSeconds, startSeconds prometheus.Histogram
	applySeconds              prometheus.Histogram
	// began keeps a replay of older events out of the counts.
	began time.Time
	// matched has the jobs that are between their match and their activation.
	matched map[events.JobID]time.Time
}

func newMetrics(g *gauges) *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), began: time.Now(), matched: map[events.JobID]time.Time{}}
	with := promauto.With(m.registry)
	quick := prometheus.ExponentialBuckets(0.0005, 2.5, 13)
	m.requests = with.NewCounterVec(prometheus.CounterOpts{
		Name: "roost_http_requests_total", Help: "Requests that this gateway has answered.",
	}, []string{"route", "code"})
	m.requestSeconds = with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "roost_http_request_seconds", Help: "Time to answer a request, streams and long polls apart.", Buckets: quick,
	}, []string{"route"})
	m.events = with.NewCounterVec(prometheus.CounterOpts{
		Name: "roost_events_total", Help: "Events committed since this gateway started.",
	}, []string{"type"})
	// An alert on increase() cannot see a series' first count.
	m.events.WithLabelValues(string(events.TypeControllerElected))
	m.waitSeconds = with.NewHistogram(prometheus.HistogramOpts{
		Name: "roost_job_wait_seconds", Help: "Time from a job's submission to its first start.",
		Buckets: []float64{0.01, 0.1, 1, 10, 60, 300, 1800, 3600, 4 * 3600, 24 * 3600, 7 * 24 * 3600},
	})
	m.startSeconds = with.NewHistogram(prometheus.HistogramOpts{
		Name: "roost_job_start_seconds", Help: "Time from a job's match to its activation.", Buckets: quick,
	})
	m.applySeconds = with.NewHistogram(prometheus.HistogramOpts{
		Name: "roost_projection_lag_seconds", Help: "Time from a commit's last decision until this gateway shows it.", Buckets: quick,
	})
	m.registry.MustRegister(g, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// route returns what measures one route's requests.
func (m *metrics) route(id string, waits bool) func(*echo.Response, time.Time) {
	return func(response *echo.Response, began time.Time) {
		m.requests.WithLabelValues(id, strconv.Itoa(response.Status)).Inc()
		if !waits {
			m.requestSeconds.WithLabelValues(id).Observe(time.Since(began).Seconds())
		}
	}
}

// count takes in a commit. Only the replica's goroutine calls it.
func (m *metrics) count(applied *replica.Applied) {
	if applied.State.Time.Before(m.began) {
		return
	}
	m.applySeconds.Observe(time.Since(applied.State.Time).Seconds())
	for i := range applied.Events {
		e := &applied.Events[i]
		m.events.WithLabelValues(string(e.Type)).Inc()
		if matched, ok := e.Data.(*events.SlotMatched); ok {
			m.matched[matched.Job] = e.Time
		} else if released, ok := e.Data.(*events.ClaimReleased); ok {
			if j := applied.State.Job(released.Job); j == nil || j.Attempt == nil {
				delete(m.matched, released.Job)
			}
		} else if activated, ok := e.Data.(*events.ClaimActivated); ok && activated.Node == 0 {
			m.started(applied, activated.Job, e.Time)
		}
	}
}

func (m *metrics) started(applied *replica.Applied, id events.JobID, at time.Time) {
	if matched, ok := m.matched[id]; ok {
		m.startSeconds.Observe(at.Sub(matched).Seconds())
		delete(m.matched, id)
	}
	if j := applied.State.Job(id); j != nil && j.History().Starts == 1 {
		m.waitSeconds.Observe(at.Sub(j.Origin.SubmittedAt).Seconds())
	}
}

// lag returns how many events the replica is behind the log, or false if the log does not answer.
func (g *gauges) lag() (events.Seq, bool) {
	end, err := g.reader.End(context.Background())
	return end - min(end, g.reader.Replica.Seq()), err == nil
}
