package routing_test

import (
	"fmt"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

func TestAWholeNumberIsAnIntegerHoweverItIsWritten(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	submitted := p.Admin.Submit(`{"executable":"x","arguments":["1.0","\\\" 2.0"],"count":3.0,"request_memory_mb":2e2,"priority":-5.00}`)
	gatewaytest.Same(t, "count", submitted.Count, 3)
	p.Admin.Text("PATCH /v1/jobs/1.0", `{"request_cpus":0.4E+1}`)
	job := gatewaytest.Get[api.Job](p.Admin, "/v1/jobs/1.0")
	gatewaytest.Same(t, "the job", fmt.Sprint(job.Arguments, job.RequestCPUs, job.RequestMemory, job.Priority), `[1.0 \" 2.0] 4 200 -5`)
	p.Admin.Text("POST /v1/clusters", `{"common":{"executable":"x"},"jobs":[{"count":2.0,"concurrency_limits":{"a":1.0}}]}`)
	gatewaytest.Same(t, "a cluster", gatewaytest.Get[api.Cluster](p.Admin, "/v1/clusters/2.0").Total, 2)
	gatewaytest.Same(t, "a limit", *gatewaytest.Fetch[api.Limit](p.Admin, "PUT /v1/limits/a", `{"limit":2.0}`).Limit, 2)
	gatewaytest.Same(t, "a page", len(gatewaytest.Get[api.Page[api.Job]](p.Admin, "/v1/jobs?limit=2.0&state=held&state=removed,%20idle").Items), 2)
	gatewaytest.Same(t, "an event", gatewaytest.Get[events.Event](p.Admin, "/v1/events?after=1.0&limit=1e0").Seq, 2)
}
