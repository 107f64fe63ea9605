package gateway

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// testHost speaks the agents' protocol, and starts no process.
type testHost struct {
	*client
	name string
	work hostapi.Work
	// tasks has each run's task, which is sent once.
	tasks map[hostapi.RunID]*hostapi.Task
	// jobToken is the token that it gives to the jobs that it accepts.
	jobToken string
}

const fourCPUs = `{"slots":[{"cpus":4,"memory_mb":4096,"partitionable":true}]}`

func (p *testPool) join(name, ad string) *testHost {
	p.tb.Helper()
	h := &testHost{client: p.as(name, events.RoleAgent), name: name, tasks: map[hostapi.RunID]*hostapi.Task{}}
	h.call("join", `{"agent":"a","session":"s","ad":`+ad+`}`)
	return h
}

func (h *testHost) call(verb, body string) {
	h.tb.Helper()
	h.work = fetch[hostapi.Work](h.client, "POST /v1/hosts/"+h.name+"/"+verb, body)
	for _, run := range h.work.Runs {
		if run.Task != nil {
			h.tasks[run.ID] = run.Task
		}
	}
}

func (h *testHost) pollBody() string {
	return fmt.Sprintf(`{"session":"s","after":%d,"wait_s":3600}`, h.work.Seq)
}

func (h *testHost) report(reports ...hostapi.Report) {
	h.tb.Helper()
	h.call("reports", string(must(json.Marshal(hostapi.Reports{Session: "s", After: h.work.Seq, Reports: reports}))))
}

func (h *testHost) runs(phase hostapi.Phase) []hostapi.Run {
	return slices.DeleteFunc(slices.Clone(h.work.Runs), func(run hostapi.Run) bool { return run.Phase != phase })
}

// accept takes offers until n runs are active, and returns them.
func (h *testHost) accept(n int) []hostapi.Run {
	h.tb.Helper()
	for len(h.runs(hostapi.Active)) < n {
		var reports []hostapi.Report
		for _, run := range h.runs(hostapi.Offered) {
			report := hostapi.Report{Run: run.ID, Claim: run.Claim, Kind: hostapi.Accepted}
			if h.jobToken != "" {
				report.TokenHash = events.DigestOf([]byte(h.jobToken))
			}
			reports = append(reports, report)
		}
		if len(reports) > 0 {
			h.report(reports...)
		} else {
			h.call("poll", h.pollBody())
		}
	}
	return h.runs(hostapi.Active)
}

func (h *testHost) exit(code int, runs ...hostapi.Run) {
	h.tb.Helper()
	var reports []hostapi.Report
	for _, run := range runs {
		result := &events.Result{Outcome: events.OutcomeExited, Exit: &events.Exit{Code: code}}
		reports = append(reports, hostapi.Report{Run: run.ID, Claim: run.Claim, Kind: hostapi.Ended, Result: result})
	}
	h.report(reports...)
}

// finish runs n jobs to their end.
func (h *testHost) finish(n, code int) {
	h.tb.Helper()
	for n > 0 {
		runs := h.accept(1)
		runs = runs[:min(n, len(runs))]
		h.exit(code, runs...)
		n -= len(runs)
	}
}

func TestAJobReachesItsHostAndComesBack(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	host := p.join("a", fourCPUs)
	alice := p.as("alice", events.RoleUser)
	poll := host.later("POST /v1/hosts/a/poll", host.pollBody())
	alice.submit(`{"executable":"x","arguments":["$(Cluster).$(Process)"],"environment":{"K":"v"},"request_cpus":2}`)
	if err := json.Unmarshal([]byte(soon(t, poll).body), &host.work); err != nil {
		t.Fatal(err)
	}
	offer := host.work.Runs[0]
	same(t, "phase", offer.Phase, hostapi.Offered)
	same(t, "task", *offer.Task, hostapi.Task{
		Job: events.JobID{Cluster: 1}, Owner: "alice", Attempt: 1, Slot: 1, SlotName: "slot1_1@a",
		Resources: events.Resources{CPUs: 2, Memory: 128},
		Spec: events.JobSpec{
			Executable: "x", Arguments: []string{"1.0"}, Environment: map[string]string{"K": "v"}, Owner: "alice",
			Universe: events.Vanilla, MachineCount: 1, RequestCPUs: 2, RequestMemory: 128,
		},
	})
	runs := host.accept(1)
	same(t, "a task that was sent", runs[0].Task, nil)
	same(t, "state", get[api.Job](alice, "/v1/jobs/1.0").State, events.Running)

	host.exit(3, runs...)
	job := get[api.Job](alice, "/v1/jobs/1.0")
	same(t, "the result", fmt.Sprint(job.State, *job.ExitCode, job.Attempts, job.Hosts, job.Environment), "completed3 1 [a] map[K:v]")
	if job.StartedAt.Before(job.SubmittedAt) || job.FinishedAt.Before(job.StartedAt) {
		t.Errorf("times are out of order: %+v", job)
	}
}

func TestPollsThatAreRefused(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	host := p.join("a", fourCPUs)
	p.join("b", fourCPUs)
	for _, verb := range []string{"join", "poll", "reports"} {
		refused(t, host.send("POST /v1/hosts/b/"+verb, `{"session":"s"}`), 403, "for the host a")
	}
	refused(t, host.send("GET /v1/hosts/b", ""), 403, "for the host a")
	refused(t, host.send("POST /v1/hosts/a/poll", `{"session":"old"}`), 409, "join again")
	refused(t, host.send("POST /v1/hosts/a/poll", `{"session":"s","after":1000000}`), 409, "restored")
	host.call("poll", `{"session":"s","from_a_newer_agent":true}`)

	p.stopController()
	refused(t, host.send("POST /v1/hosts/a/poll", `{"session":"s"}`), 503, "controller")
}

func TestARestartedAgentEndsTheOldPoll(t *testing.T) {
	t.Parallel()
	host := newPool(t).join("a", fourCPUs)
	poll := host.later("POST /v1/hosts/a/poll", host.pollBody())
	host.call("join", `{"agent":"a","session":"new","ad":`+fourCPUs+`}`)
	refused(t, soon(t, poll), 409, "join again")
}

func BenchmarkJobStarts(b *testing.B) {
	p := newPool(b)
	host := p.join("a", `{"slots":[{"cpus":16,"memory_mb":4096,"partitionable":true}]}`)
	p.admin.submit(fmt.Sprintf(`{"executable":"x","count":%d}`, min(b.N, api.MaxClusterJobs)))
	b.ResetTimer()
	host.finish(min(b.N, api.MaxClusterJobs), 0)
	p.admin.text("GET /v1/clusters/1", "")
}
