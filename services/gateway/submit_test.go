package gateway

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

func TestIdempotencyKey(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	const spec, key = `{"executable":"x","count":3,"environment":{"A":"b"}}`, "Idempotency-Key"
	first := fetch[api.Submitted](p.admin, "POST /v1/jobs", spec, key, "k")
	same(t, "answer", first, api.Submitted{Cluster: 1, Count: 3, First: events.JobID{Cluster: 1}, Seq: p.config.Replica.Seq()})
	p.admin.text("DELETE /v1/jobs/1", "")
	same(t, "a repeat elsewhere", fetch[api.Submitted](p.another(func(*Config) {}), "POST /v1/jobs", spec, key, "k"), first)
	refused(t, p.admin.send("POST /v1/jobs", `{"executable":"y"}`, key, "k"), 409, key)
	same(t, "another user's key", fetch[api.Submitted](p.as("bob", events.RoleUser), "POST /v1/jobs", spec, key, "k").Cluster, 2)
}

func TestAfterFindsParentsThatHaveFinished(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	host := p.join("a", fourCPUs)
	p.admin.submit(`{"executable":"x"}`)
	host.finish(1, 0)
	p.admin.submit(`{"executable":"x","count":2}`)
	runs := host.accept(2)
	host.exit(0, runs[0])
	host.exit(7, runs[1])
	for after, want := range map[string]string{
		`"1"`: "", `"1.0","2.0"`: "", `"2.1"`: "exited with code 7", `"1","2"`: "has a job that failed",
	} {
		child := p.admin.submit(`{"executable":"x","request_cpus":99,"after":[` + after + `]}`)
		job := get[api.Job](p.admin, "/v1/jobs/"+child.First.String())
		if (job.State == events.Held) != (want != "") || !strings.Contains(job.HoldReason, want) {
			t.Errorf("after %s: %s %q, want the hold %q", after, job.State, job.HoldReason, want)
		}
	}
	refused(t, p.admin.send("POST /v1/jobs", `{"executable":"x","after":["2.2"]}`), 400, "after: there is no job 2.2")
}

func TestAfterAParentThatIsJustFinishing(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	for range 30 {
		parent := p.admin.submit(`{"executable":"x"}`).Cluster
		removal := p.admin.later(fmt.Sprint("DELETE /v1/jobs/", parent), "")
		child := p.admin.submit(fmt.Sprintf(`{"executable":"x","after":["%d"]}`, parent))
		soon(t, removal)
		same(t, "the child's hold", get[api.Job](p.admin, "/v1/jobs/"+child.First.String()).HoldCode, events.HoldDependency)
	}
}

func TestWithoutAControllerWritesFailAndReadsGoOn(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	p.admin.submit(`{"executable":"x"}`)
	p.admin.with("").text("GET /readyz", "")
	p.stopController()
	write := p.admin.later("POST /v1/jobs", `{"executable":"x"}`)
	refused(t, p.admin.send("GET /readyz", ""), 503, "not ready")
	same(t, "jobs", len(all[api.Job](p.admin, "/v1/jobs?")), 1)
	refused(t, soon(t, write), 503, "controller")
}

func BenchmarkSubmitFrom64Clients(b *testing.B) {
	p := newPool(b)
	b.SetParallelism(max(64/runtime.GOMAXPROCS(0), 1))
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if got := p.admin.send("POST /v1/jobs", `{"executable":"/bin/true"}`); got.status != 201 {
				b.Error(got.body)
			}
		}
	})
}
