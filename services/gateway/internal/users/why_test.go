package users_test

import (
	"fmt"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

func TestWhyNowAndThen(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	host := p.Join("a", gatewaytest.FourCPUs)
	p.Admin.Submit(`{"executable":"x","request_cpus":8}`)
	then := gatewaytest.Get[api.Why](p.Admin, "/v1/jobs/1.0/why")
	gatewaytest.Same(t, "reason", then.Reason, api.TooLarge)
	at := fmt.Sprint("?at=", p.Config.Replica.Seq())

	p.Admin.Text("PATCH /v1/jobs/1", `{"request_cpus":1}`)
	host.Finish(1, 3)
	gatewaytest.Same(t, "now", gatewaytest.Get[api.Why](p.Admin, "/v1/jobs/1.0/why"),
		api.Why{Job: then.Job, Reason: api.NotIdle, Summary: "1.0 has finished: it exited with code 3."})
	gatewaytest.Same(t, "then", gatewaytest.Get[api.Why](p.Admin, "/v1/jobs/1.0/why"+at), then)
	gatewaytest.Refused(t, p.Admin.Send("GET /v1/jobs/1.0/why?at=1", ""), 404, "no job 1.0")
}
