package reports_test

import (
	"fmt"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const oneCPU = `{"slots":[{"cpus":1,"memory_mb":4096,"partitionable":true}]}`

func end(h *gatewaytest.Host, result events.Result) {
	run := h.Accept(1)[0]
	h.Report(hostapi.Report{Run: run.ID, Claim: run.Claim, Kind: hostapi.Ended, Result: &result})
}

func exited(code int, peak events.Megabytes) events.Result {
	return events.Result{Outcome: events.OutcomeExited, Exit: &events.Exit{Code: code}, Usage: events.Usage{PeakMemory: peak}}
}

func suggested(report api.Report, command string) string {
	for _, s := range report.Suggestions {
		if s.Command == command {
			return s.Value
		}
	}
	return ""
}

func TestReportHoldsUseAgainstTheRequest(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	a, alice := p.Join("a", oneCPU), p.As("alice", events.RoleUser)
	alice.Submit(`{"executable":"/bin/solve","count":7,"request_memory_mb":2048}`)
	report := func(path string) api.Report { return gatewaytest.Get[api.Report](alice, "/v1/jobs/"+path) }

	end(a, exited(2, 10))
	gatewaytest.Same(t, "the suggestions from a failure alone", report("1/report").Suggestions, []api.Suggestion{})

	for _, peak := range []events.Megabytes{400, 100, 300, 110} {
		end(a, exited(0, peak))
	}
	a.Accept(1)
	got := report("1/report")
	gatewaytest.Same(t, "the counts", []int{got.Jobs, got.Succeeded, got.Failed, got.Running, got.Idle}, []int{7, 4, 1, 1, 1})
	gatewaytest.Same(t, "the peaks", got.PeakMemory, api.Spread{
		Count: 5, Min: 10, Median: 110, P95: 400, Max: 400, Step: 20, Histogram: []int{0: 1, 5: 2, 15: 1, 20: 1},
	})
	gatewaytest.Same(t, "the request", got.RequestMemory.Max, 2048)
	gatewaytest.Same(t, "the suggestion", suggested(got, "request_memory"), "512M")
	gatewaytest.Same(t, "the peak of a range", report("1.2-4/report?constraint=ProcId!=3").PeakMemory.Max, 110)

	end(a, events.Result{Outcome: events.OutcomeFailed, Hold: &events.Hold{Code: events.HoldOverMemory, Reason: "over"}, Usage: events.Usage{PeakMemory: 2048}})
	got = report("1/report")
	gatewaytest.Same(t, "the suggestion after a job was stopped", suggested(got, "request_memory"), "4G")
	gatewaytest.Same(t, "the failures", got.Failures, []api.Failure{
		{ExitCode: 2, Host: "a", Jobs: 1, HostJobs: 6, First: events.JobID{Cluster: 1}},
		{HoldCode: events.HoldOverMemory, HoldReason: "over", Host: "a", Jobs: 1, HostJobs: 6, First: events.JobID{Cluster: 1, Proc: 5}},
	})

	p.As("bob", events.RoleUser).Submit(`{"executable":"x","hold":true}`)
	usage := gatewaytest.Get[api.OwnerUsage](alice, "/v1/usage")
	gatewaytest.Same(t, "the usage", fmt.Sprintln(usage.Owner, usage.Jobs, usage.Clusters, usage.Largest[0].Name, usage.Largest[0].PeakMemory), "alice 7 1 solve 2048\n")
	gatewaytest.Same(t, "the jobs that are left since", gatewaytest.Get[api.OwnerUsage](alice, "/v1/usage?since=2099-01-01").Jobs, 2)
	gatewaytest.Refused(t, alice.Send("GET /v1/jobs/1.7-9/report", ""), 404, "there is no job 1.7")
}

func TestReportNamesTheWorstHostsOfACause(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	var entries string
	var hosts []*gatewaytest.Host
	for i := range 8 {
		hosts = append(hosts, p.Join(fmt.Sprint("h", i), `{"attributes":{"N":"`+fmt.Sprint(i)+`"},`+oneCPU[1:]))
		entries += fmt.Sprintf(`,{"requirements":"TARGET.N == %d","count":%d}`, i, 1+i/7)
	}
	p.Admin.Text("POST /v1/clusters", `{"common":{"executable":"x"},"jobs":[`+entries[1:]+`]}`)
	for _, h := range append(hosts, hosts[7]) {
		end(h, exited(1, 1))
	}
	var got []string
	for _, f := range gatewaytest.Get[api.Report](p.Admin, "/v1/jobs/1/report").Failures {
		got = append(got, fmt.Sprintf("%s+%d: %d", f.Host, f.OtherHosts, f.Jobs))
	}
	gatewaytest.Same(t, "the hosts", got, []string{"h7+0: 2", "h0+0: 1", "h1+0: 1", "h2+0: 1", "h3+0: 1", "+3: 3"})
}
