package hosts_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func TestAJobReachesItsHostAndComesBack(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	host := p.Join("a", gatewaytest.FourCPUs)
	alice := p.As("alice", events.RoleUser)
	poll := host.Later("POST /v1/hosts/a/poll", host.PollBody())
	alice.Submit(`{"executable":"x","arguments":["$(Cluster).$(Process)"],"environment":{"K":"v"},"request_cpus":2}`)
	if err := json.Unmarshal([]byte(gatewaytest.Soon(t, poll).Body), &host.Work); err != nil {
		t.Fatal(err)
	}
	offer := host.Work.Runs[0]
	gatewaytest.Same(t, "phase", offer.Phase, hostapi.Offered)
	if ad := string(hostapi.UnpackAd(offer.Task.JobAd)); !strings.Contains(ad, "\nRequestCpus = 2\n") || !strings.Contains(ad, "\nNumHolds = 0\n") {
		t.Errorf("the job's ad is:\n%s", ad)
	}
	offer.Task.JobAd = ""
	gatewaytest.Same(t, "task", *offer.Task, hostapi.Task{
		Job: events.JobID{Cluster: 1}, Owner: "alice", Attempt: 1, Slot: 1, SlotName: "slot1_1@a",
		Resources: events.Resources{CPUs: 2, Memory: 128},
		Spec: events.JobSpec{
			Executable: "x", Arguments: []string{"1.0"}, Environment: map[string]string{"K": "v"}, Owner: "alice",
			Universe: events.Vanilla, MachineCount: 1, RequestCPUs: 2, RequestMemory: 128,
		},
	})
	runs := host.Accept(1)
	gatewaytest.Same(t, "a task that was sent", runs[0].Task, nil)
	gatewaytest.Same(t, "state", gatewaytest.Get[api.Job](alice, "/v1/jobs/1.0").State, events.Running)

	host.Exit(3, runs...)
	job := gatewaytest.Get[api.Job](alice, "/v1/jobs/1.0")
	gatewaytest.Same(t, "the result", fmt.Sprint(job.State, *job.ExitCode, job.Attempts, job.Hosts, job.Environment), "completed3 1 [a] map[K:v]")
	if job.StartedAt.Before(job.SubmittedAt) || job.FinishedAt.Before(job.StartedAt) {
		t.Errorf("times are out of order: %+v", job)
	}
}

func TestPollsThatAreRefused(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	host := p.Join("a", gatewaytest.FourCPUs)
	p.Join("b", gatewaytest.FourCPUs)
	for _, verb := range []string{"join", "poll", "reports"} {
		gatewaytest.Refused(t, host.Send("POST /v1/hosts/b/"+verb, `{"session":"s"}`), 403, "for the host a")
	}
	gatewaytest.Refused(t, host.Send("GET /v1/hosts/b", ""), 403, "for the host a")
	gatewaytest.Refused(t, host.Send("POST /v1/hosts/a/poll", `{"session":"old"}`), 409, "join again")
	gatewaytest.Refused(t, host.Send("POST /v1/hosts/a/poll", `{"session":"s","after":1000000}`), 409, "restored")
	host.Call("poll", `{"session":"s","from_a_newer_agent":true}`)

	p.StopController()
	gatewaytest.Refused(t, host.Send("POST /v1/hosts/a/poll", `{"session":"s"}`), 503, "controller")
}

func TestARestartedAgentEndsTheOldPoll(t *testing.T) {
	t.Parallel()
	host := gatewaytest.NewPool(t).Join("a", gatewaytest.FourCPUs)
	poll := host.Later("POST /v1/hosts/a/poll", host.PollBody())
	host.Call("join", `{"agent":"a","session":"new","ad":`+gatewaytest.FourCPUs+`}`)
	gatewaytest.Refused(t, gatewaytest.Soon(t, poll), 409, "join again")
}

func BenchmarkJobStarts(b *testing.B) {
	p := gatewaytest.NewPool(b)
	host := p.Join("a", `{"slots":[{"cpus":16,"memory_mb":4096,"partitionable":true}]}`)
	p.Admin.Submit(fmt.Sprintf(`{"executable":"x","count":%d}`, min(b.N, api.MaxClusterJobs)))
	b.ResetTimer()
	host.Finish(min(b.N, api.MaxClusterJobs), 0)
	p.Admin.Text("GET /v1/clusters/1", "")
}
