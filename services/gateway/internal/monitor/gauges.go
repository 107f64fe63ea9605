package monitor

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/history"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/view"
)

// gauges reads the pool's state at each scrape.
type gauges struct {
	reader                                                                           *pool.Reader
	history                                                                          *history.History
	jobs, finished, hosts, cpus, limit, limitInUse, userCPUs, userIdle, userPriority *prometheus.Desc
	resources, resourcesFree                                                         *prometheus.Desc
	reservations, seq, projectionLag, historyLag                                     *prometheus.Desc
}

func newGauges(reader *pool.Reader, finished *history.History) *gauges {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, labels, nil)
	}
	return &gauges{
		reader:        reader,
		history:       finished,
		jobs:          describe("roost_jobs", "Jobs in the queue. Suspended ones count as running.", "state"),
		finished:      describe("roost_jobs_finished_total", "Jobs that have left the queue since the log began.", "result"),
		hosts:         describe("roost_hosts", "Hosts.", "state"),
		cpus:          describe("roost_cpus", "CPUs that jobs hold, that a job could be given, and the rest.", "use"),
		resources:     describe("roost_resource", "How much hosts have of a resource.", "resource"),
		resourcesFree: describe("roost_resource_free", "How much of a resource is free.", "resource"),
		limit:         describe("roost_limit", "A concurrency limit's size.", "limit"),
		limitInUse:    describe("roost_limit_in_use", "What jobs hold of a concurrency limit.", "limit"),
		userCPUs:      describe("roost_user_cpus", "CPUs that a user's or group's jobs hold.", "user"),
		userIdle:      describe("roost_user_idle_jobs", "A user's or group's jobs that wait for resources or limits.", "user"),
		userPriority:  describe("roost_user_priority", "A user's or group's effective priority. Lower is better.", "user"),
		reservations:  describe("roost_reservations", "Jobs for which resources are set aside."),
		seq:           describe("roost_projection_seq", "The last event that this gateway shows."),
		projectionLag: describe("roost_projection_lag_events", "Events in the log that this gateway does not show yet."),
		historyLag:    describe("roost_history_lag_events", "How far this gateway's cache is behind the last job that finished."),
	}
}

// Describe sends nothing, which lets Collect send what the pool has at the time.
func (*gauges) Describe(chan<- *prometheus.Desc) {}

// readings are gathered under the replica's lock, and sent after it.
type readings []prometheus.Metric

func (r *readings) add(desc *prometheus.Desc, value float64, labels ...string) {
	for i, label := range labels {
		labels[i] = strings.ToValidUTF8(label, "?")
	}
	*r = append(*r, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...))
}

// Collect implements [prometheus.Collector].
func (g *gauges) Collect(out chan<- prometheus.Metric) {
	var r readings
	if lag, known := g.lag(); known {
		r.add(g.projectionLag, float64(lag))
	}
	r.add(g.historyLag, float64(g.history.Lag()))
	m := g.reader.Now()
	var held int
	m.View(func(state *projection.State) {
		g.queue(&r, state)
		held = g.shares(&r, state, m)
	})
	g.capacity(&r, m, held)
	for _, metric := range r {
		out <- metric
	}
}

func (g *gauges) queue(r *readings, state *projection.State) {
	counts := state.Counts()
	r.add(g.seq, float64(state.Seq))
	r.add(g.reservations, float64(len(state.Reservations())))
	r.add(g.jobs, float64(counts.Idle), string(events.Idle))
	r.add(g.jobs, float64(counts.Running), string(events.Running))
	r.add(g.jobs, float64(counts.Held), string(events.Held))
	for result, n := range map[string]int{"succeeded": counts.Completed - counts.Failed, "failed": counts.Failed, "removed": counts.Removed} {
		*r = append(*r, prometheus.MustNewConstMetric(g.finished, prometheus.CounterValue, float64(n), result))
	}
	for _, name := range state.LimitNames() {
		limit := view.Limit(state, name)
		r.add(g.limitInUse, float64(limit.InUse), string(name))
		if limit.Limit != nil {
			r.add(g.limit, float64(*limit.Limit), string(name))
		}
	}
}

// shares leaves out the accounts without work, whose series would pile up over the years.
func (g *gauges) shares(r *readings, state *projection.State, m pool.Moment) (held int) {
	for _, account := range state.Accounts() {
		if user := view.User(state, account, m.Now); user.CPUsInUse+user.Idle > 0 {
			r.add(g.userCPUs, float64(user.CPUsInUse), string(user.Name))
			r.add(g.userIdle, float64(user.Idle), string(user.Name))
			r.add(g.userPriority, user.Priority, string(user.Name))
			held += user.CPUsInUse
		}
	}
	return held
}

func (g *gauges) capacity(r *readings, m pool.Moment, held int) {
	states := map[api.SlotState]int{api.Unclaimed: 0, api.Exhausted: 0, api.Owner: 0, api.Drained: 0, api.Unhealthy: 0, api.Absent: 0}
	var total, free events.Resources
	pool.EachHost(m, "", (*view.Status).Host, func(host *api.Host) bool {
		states[host.State]++
		hostTotal, hostFree := host.Amounts()
		total, free = total.Plus(hostTotal), free.Plus(hostFree)
		return true
	})
	for state, n := range states {
		r.add(g.hosts, float64(n), string(state))
	}
	r.add(g.cpus, float64(held), "held")
	r.add(g.cpus, float64(free.CPUs), "free")
	r.add(g.cpus, float64(max(total.CPUs-held-free.CPUs, 0)), "unavailable")
	for name, amount := range total.All() {
		r.add(g.resources, float64(amount), name.Row().Key)
		r.add(g.resourcesFree, float64(free.Amount(name)), name.Row().Key)
	}
}
