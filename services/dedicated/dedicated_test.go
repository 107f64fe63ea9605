package dedicated_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/controller"
	"github.com/roost-sched/roost/services/dedicated"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
	"github.com/roost-sched/roost/services/internal/log/broker/brokertest"
	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/replica"
	"github.com/roost-sched/roost/services/internal/log/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a controller on real NATS. Its dedicated schedulers share only that with it.
type rig struct {
	t       *testing.T
	journal *store.Store
	bus     *bus.Client
	replica *replica.Replica
}

func newRig(t *testing.T, hosts map[events.HostName]int) *rig {
	t.Helper()
	t.Parallel()
	journal, conn := brokertest.Journal(t)
	r := &rig{t: t, journal: journal, bus: bus.New(conn)}
	r.replica, _ = r.serve(func(ctx context.Context, own *replica.Replica) error {
		return controller.Run(ctx, controller.Config{
			Name: "controller", Journal: journal, Replica: own, Bus: bus.New(conn), Pool: events.DefaultPoolConfig,
			Metrics: prometheus.NewRegistry(), Logger: slog.New(slog.DiscardHandler),
		})
	})
	for name, cpus := range hosts {
		ad := events.HostAd{Slots: []events.SlotAd{{Resources: events.Resources{CPUs: cpus, Memory: 4096}, Partitionable: true}}}
		r.do(&rules.Command{Join: &rules.Join{Host: name, Join: hostapi.Join{Agent: "agent", Session: "session", Ad: ad}}})
	}
	return r
}

// serve runs a service on a replica of its own, until stop is called or the test ends.
func (r *rig) serve(run func(context.Context, *replica.Replica) error) (own *replica.Replica, stop func()) {
	own, err := replica.Open(r.t.Context(), r.journal, slog.New(slog.DiscardHandler))
	if err != nil {
		r.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	for _, part := range []func() error{func() error { return own.Run(ctx) }, func() error { return run(ctx, own) }} {
		running.Go(func() {
			if err := part(); err != nil {
				r.t.Error(err)
			}
		})
	}
	stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(stop)
	return own, stop
}

func (r *rig) dedicated(name string) (stop func()) {
	_, stop = r.serve(func(ctx context.Context, own *replica.Replica) error {
		return dedicated.Run(ctx, dedicated.Config{Name: name, Journal: r.journal, Replica: own, Bus: r.bus, Logger: slog.New(slog.DiscardHandler)})
	})
	return stop
}

func (r *rig) do(c *rules.Command) rules.Result {
	r.t.Helper()
	c.By = rules.Server()
	result, err := r.bus.Do(r.t.Context(), c)
	if err != nil {
		r.t.Fatal(err)
	}
	return result
}

func (r *rig) submit(universe events.Universe, nodes int) events.JobID {
	r.t.Helper()
	spec := events.JobSpec{Executable: "job", Owner: "alice", Universe: universe, MachineCount: nodes}
	submit, err := rules.NewSubmit(rules.Server(), events.ClusterSpec{Jobs: []events.JobSpec{spec}}, "", nil)
	if err != nil {
		r.t.Fatal(err)
	}
	return events.JobID{Cluster: r.do(&rules.Command{Submit: submit}).Cluster}
}

// await returns once the log shows a job that passes a test.
func (r *rig) await(id events.JobID, test func(*projection.Job) bool) {
	for {
		changed, passed := r.replica.Changed(), false
		r.replica.View(func(s *projection.State) { passed = s.Job(id) != nil && test(s.Job(id)) })
		if passed {
			return
		}
		<-changed
	}
}

func (r *rig) wantHosts(id events.JobID, want string) {
	r.t.Helper()
	var hosts []events.HostName
	r.await(id, func(j *projection.Job) bool {
		for i := 0; j.Attempt != nil && i < len(j.Attempt.Nodes); i++ {
			hosts = append(hosts, j.Attempt.Nodes[i].Host)
		}
		return j.Attempt != nil
	})
	if got := fmt.Sprint(hosts); got != want {
		r.t.Errorf("%s was matched to %s, want %s", id, got, want)
	}
}

func TestAGangGetsTheFewestHosts(t *testing.T) {
	r := newRig(t, map[events.HostName]int{"a": 1, "b": 2, "c": 3})
	r.dedicated("one")
	r.wantHosts(r.submit(events.Parallel, 3), "[c c c]")
	r.wantHosts(r.submit(events.Parallel, 3), "[a b b]")
}

func TestSerialJobsGoOnUntilItIsBack(t *testing.T) {
	r := newRig(t, map[events.HostName]int{"a": 2})
	gang := r.submit(events.Parallel, 2)
	r.wantHosts(r.submit(events.Vanilla, 1), "[a]")
	r.await(gang, func(j *projection.Job) bool { return j.Queue != nil })
	r.dedicated("one")
	r.do(&rules.Command{Remove: &rules.JobAction{Target: events.ClusterID(2).Target()}})
	r.wantHosts(gang, "[a a]")
}

func TestAnotherTakesOver(t *testing.T) {
	r := newRig(t, map[events.HostName]int{"a": 4})
	stop := r.dedicated("one")
	r.wantHosts(r.submit(events.Parallel, 2), "[a a]")
	r.dedicated("two")
	stop()
	r.wantHosts(r.submit(events.Parallel, 2), "[a a]")
}
