package users_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

func TestIdempotencyKey(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	const spec, key = `{"executable":"x","count":3,"environment":{"A":"b"}}`, "Idempotency-Key"
	first := gatewaytest.Fetch[api.Submitted](p.Admin, "POST /v1/jobs", spec, key, "k")
	gatewaytest.Same(t, "answer", first, api.Submitted{Cluster: 1, Count: 3, First: events.JobID{Cluster: 1}, Seq: p.Config.Replica.Seq()})
	p.Admin.Text("DELETE /v1/jobs/1", "")
	gatewaytest.Same(t, "a repeat elsewhere", gatewaytest.Fetch[api.Submitted](p.Another(func(*gateway.Config) {}), "POST /v1/jobs", spec, key, "k"), first)
	gatewaytest.Refused(t, p.Admin.Send("POST /v1/jobs", `{"executable":"y"}`, key, "k"), 409, key)
	gatewaytest.Same(t, "another user's key", gatewaytest.Fetch[api.Submitted](p.As("bob", events.RoleUser), "POST /v1/jobs", spec, key, "k").Cluster, 2)
}

func TestAfterFindsParentsThatHaveFinished(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	host := p.Join("a", gatewaytest.FourCPUs)
	p.Admin.Submit(`{"executable":"x"}`)
	host.Finish(1, 0)
	p.Admin.Submit(`{"executable":"x","count":2}`)
	runs := host.Accept(2)
	host.Exit(0, runs[0])
	host.Exit(7, runs[1])
	for after, want := range map[string]string{
		`"1"`: "", `"1.0","2.0"`: "", `"2.1"`: "exited with code 7", `"1","2"`: "has a job that failed",
	} {
		child := p.Admin.Submit(`{"executable":"x","request_cpus":99,"after":[` + after + `]}`)
		job := gatewaytest.Get[api.Job](p.Admin, "/v1/jobs/"+child.First.String())
		if (job.State == events.Held) != (want != "") || !strings.Contains(job.HoldReason, want) {
			t.Errorf("after %s: %s %q, want the hold %q", after, job.State, job.HoldReason, want)
		}
	}
	gatewaytest.Refused(t, p.Admin.Send("POST /v1/jobs", `{"executable":"x","after":["2.2"]}`), 400, "after: there is no job 2.2")
}

func TestAfterAParentThatIsJustFinishing(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	for range 30 {
		parent := p.Admin.Submit(`{"executable":"x"}`).Cluster
		removal := p.Admin.Later(fmt.Sprint("DELETE /v1/jobs/", parent), "")
		child := p.Admin.Submit(fmt.Sprintf(`{"executable":"x","after":["%d"]}`, parent))
		gatewaytest.Soon(t, removal)
		gatewaytest.Same(t, "the child's hold", gatewaytest.Get[api.Job](p.Admin, "/v1/jobs/"+child.First.String()).HoldCode, events.HoldDependency)
	}
}

func TestWithoutAControllerWritesFailAndReadsGoOn(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	p.Admin.Submit(`{"executable":"x"}`)
	p.Admin.With("").Text("GET /readyz", "")
	p.StopController()
	write := p.Admin.Later("POST /v1/jobs", `{"executable":"x"}`)
	gatewaytest.Refused(t, p.Admin.Send("GET /readyz", ""), 503, "not ready")
	gatewaytest.Same(t, "jobs", len(gatewaytest.All[api.Job](p.Admin, "/v1/jobs?")), 1)
	gatewaytest.Refused(t, gatewaytest.Soon(t, write), 503, "controller")
}

func BenchmarkSubmitFrom64Clients(b *testing.B) {
	p := gatewaytest.NewPool(b)
	b.SetParallelism(max(64/runtime.GOMAXPROCS(0), 1))
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if got := p.Admin.Send("POST /v1/jobs", `{"executable":"/bin/true"}`); got.Status != 201 {
				b.Error(got.Body)
			}
		}
	})
}
