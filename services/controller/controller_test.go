package controller_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/controller"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/log/broker/brokertest"
	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/replica"
	"github.com/roost-sched/roost/services/internal/log/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a controller on real NATS, and a client in what might be another process.
type rig struct {
	t       *testing.T
	journal *store.Store
	replica *replica.Replica
	remote  *bus.Client
}

func newRig(t *testing.T, changes ...func(*controller.Config)) *rig {
	t.Helper()
	j, conn := brokertest.Journal(t)
	log := slog.New(slog.DiscardHandler)
	r := &rig{t: t, journal: j, remote: bus.New(conn)}
	var err error
	r.replica, err = replica.Open(t.Context(), j, log)
	r.must(err)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	t.Cleanup(func() { stop(); running.Wait() })
	for _, run := range []func() error{
		func() error { return r.replica.Run(ctx) },
		func() error {
			config := controller.Config{
				Name: "test", Journal: j, Replica: r.replica, Bus: bus.New(conn), Pool: events.DefaultPoolConfig,
				Metrics: prometheus.NewRegistry(), Logger: log,
			}
			for _, change := range changes {
				change(&config)
			}
			return controller.Run(ctx, config)
		},
	} {
		running.Go(func() {
			if err := run(); err != nil {
				t.Error(err)
			}
		})
	}
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) submit(key string, jobs ...events.JobSpec) (rules.Result, error) {
	by := rules.Caller{Name: "alice", Role: events.RoleUser}
	submit, err := rules.NewSubmit(by, events.ClusterSpec{Jobs: jobs}, key, func() string { return "salt" })
	r.must(err)
	return r.remote.Do(r.t.Context(), &rules.Command{By: by, Submit: submit})
}

func TestSubmissionLargerThanAMessageArrivesWhole(t *testing.T) {
	r := newRig(t)
	jobs := make([]events.JobSpec, 3000)
	for i := range jobs {
		jobs[i] = events.JobSpec{Executable: "job", Environment: map[string]string{"ROW": fmt.Sprint(i, strings.Repeat("x", 1000))}}
	}
	result, err := r.submit("", jobs...)
	r.must(err)
	r.must(r.replica.Wait(r.t.Context(), result.Seq))
	state, err := replica.At(t.Context(), r.journal, result.Seq)
	r.must(err)
	last := state.Job(events.JobID{Cluster: 1, Proc: 2999})
	if result.Count != 3000 || last == nil || !strings.HasPrefix(last.Spec.Get().Environment["ROW"], "2999x") {
		t.Errorf("result = %+v, last job = %+v", result, last)
	}
}

func TestFencedControllerDropsWhatItDecided(t *testing.T) {
	r := newRig(t)
	first, err := r.submit("", events.JobSpec{Executable: "job"})
	r.must(err)
	r.must(r.replica.Wait(t.Context(), first.Seq))

	_, at := r.replica.Copy()
	rival, err := r.journal.NewWriter(t.Context(), at)
	r.must(err)
	data := &events.LimitSet{Name: "rival", Limit: 1}
	_, err = rival.Append(t.Context(), []events.Event{{Seq: at.Seq + 1, ID: uuid.New(), Time: time.Now().UTC(), Type: data.Type(), Data: data}})
	r.must(err)

	_, err = r.submit("key", events.JobSpec{Executable: "job"})
	if refusal, ok := errors.AsType[*rules.Error](err); !ok || refusal.Kind != rules.Unavailable {
		t.Fatalf("a fenced controller answered %v", err)
	}
	// Like any client, try again: the old term may still be answering.
	var second rules.Result
	for try := 0; err != nil && try < 1000; try++ {
		second, err = r.submit("key", events.JobSpec{Executable: "job"})
	}
	r.must(err)
	r.must(r.replica.Wait(t.Context(), second.Seq))
	r.replica.View(func(state *projection.State) {
		if _, kept := state.LimitSize("rival"); !kept || second.Cluster != 2 || state.Counts().Idle != 2 {
			t.Errorf("the rival's event was kept: %t; result = %+v; counts = %+v", kept, second, state.Counts())
		}
	})
}
