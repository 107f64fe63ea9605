package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func TestLiveUsageReachesEveryServerAndOutlastsItsLeader(t *testing.T) {
	t.Parallel()
	servers, dirs := pool.ThreeServers(t)
	token := pool.Lines(filepath.Join(dirs[0], "admin.token"))[0]
	var urls []string
	var clients []*sdk.Client
	for _, dir := range dirs {
		url := pool.Lines(filepath.Join(dir, "url"))
		client := pool.Must(sdk.New(sdk.Config{URLs: url, Token: token})).Or(t)
		t.Cleanup(client.Close)
		urls, clients = append(urls, url...), append(clients, client)
	}
	env := []string{"ROOST_URL=" + strings.Join(urls, ","), "ROOST_TOKEN=" + token}
	pool.Spawn(t, env, "agent", "--server", strings.Join(urls, ","), "--data", filepath.Join(pool.Dir(t), "agent"), "--name", "node", "--cpus", "1")

	gate := pool.NewGate(t)
	spec := pool.Shell(`head -c 3000000 /dev/zero >big; ` + gate.Wait() + `; x=$(head -c 45000000 /dev/zero | tr "\0" x); sleep 600`)
	spec.RequestMemory, spec.PeriodicHold = 512, "MemoryUsage > 40"
	id := pool.Must(clients[0].Submit(t.Context(), spec)).Or(t).First
	var job api.Job
	for _, client := range clients {
		pool.Eventually(t, "each server to show the job's figures", func() bool {
			job, _ = client.Job(t.Context(), id)
			return !job.MeasuredAt.IsZero() && job.Usage.PeakDisk > 2000 && job.Usage.PeakMemory > 0 && job.Usage.UserCPU+job.Usage.SystemCPU > 0
		})
	}
	if queue := pool.Spawn(t, env, "queue"); queue.Wait(t) != 0 || !strings.Contains(queue.Output(), "2M of disk") {
		t.Errorf("roost queue printed:\n%s", queue.Output())
	}

	elections := pool.Must(sdk.Collect(clients[0].Events(t.Context(), sdk.EventFilter{Types: []events.Type{events.TypeControllerElected}}))).Or(t)
	name := elections[len(elections)-1].Data.(*events.ControllerElected).Name
	leader := slices.IndexFunc([]string{"roost0", "roost1", "roost2"}, func(server string) bool { return strings.HasPrefix(name, server) })
	servers[leader].Kill(t)
	gate.Open()
	survivor := clients[(leader+1)%3]
	pool.Eventually(t, "the next leader to hold the job", func() bool {
		job, _ = survivor.Job(t.Context(), id)
		return job.State == events.Held
	})
	holds := pool.Must(sdk.Collect(survivor.Events(t.Context(), sdk.EventFilter{Types: []events.Type{events.TypeJobHeld}}))).Or(t)
	if held := holds[0].Data.(*events.JobHeld); held.Usage == nil || held.Usage.PeakMemory <= 40 || !strings.Contains(held.Reason, "(MemoryUsage = ") {
		t.Errorf("the hold does not record its figures: %+v", held)
	}
}
