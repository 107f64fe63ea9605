package gateway

import (
	"fmt"
	"testing"

	"github.com/roost-sched/roost/api"
)

func TestWhyNowAndThen(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	host := p.join("a", fourCPUs)
	p.admin.submit(`{"executable":"x","request_cpus":8}`)
	then := get[api.Why](p.admin, "/v1/jobs/1.0/why")
	same(t, "reason", then.Reason, api.TooLarge)
	at := fmt.Sprint("?at=", p.config.Replica.Seq())

	p.admin.text("PATCH /v1/jobs/1", `{"request_cpus":1}`)
	host.finish(1, 3)
	same(t, "now", get[api.Why](p.admin, "/v1/jobs/1.0/why"),
		api.Why{Job: then.Job, Reason: api.NotIdle, Summary: "1.0 has finished: it exited with code 3."})
	same(t, "then", get[api.Why](p.admin, "/v1/jobs/1.0/why"+at), then)
	refused(t, p.admin.send("GET /v1/jobs/1.0/why?at=1", ""), 404, "no job 1.0")
}
