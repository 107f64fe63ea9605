package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent"
)

func TestSimulatedHostsRunJobsAndGangs(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	ctx, stop := context.WithCancel(t.Context())
	var hosts sync.WaitGroup
	defer hosts.Wait()
	defer stop()
	for i := range 10 {
		config := agent.Config{Servers: []string{p.URL}, Token: p.Token, Name: events.HostName(fmt.Sprint("sim", i)), Logger: slog.New(slog.DiscardHandler)}
		hosts.Go(func() {
			if err := agent.Simulate(ctx, config, agent.Simulation{CPUs: 2, Memory: 1024}); err != nil {
				t.Error(err)
			}
		})
	}
	for _, spec := range []api.JobSpec{{Count: 200}, {Count: 2, Universe: events.Parallel, MachineCount: 20}} {
		spec.Executable = "/never/started"
		if cluster := p.AwaitCluster(p.Submit(spec).Cluster); cluster.Completed != spec.Count || cluster.Failed != 0 {
			t.Errorf("cluster = %+v", cluster)
		}
	}
	p.Verify()
}
