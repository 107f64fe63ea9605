package users_test

import (
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

func TestHoldReleaseEditRemove(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	alice, bob := p.As("alice", events.RoleUser), p.As("bob", events.RoleUser)
	alice.Submit(`{"executable":"x","count":3}`)
	for _, line := range []string{"POST /v1/jobs/1/hold", "POST /v1/jobs/1.0/release", "PATCH /v1/jobs/1", "DELETE /v1/jobs/1.0"} {
		gatewaytest.Refused(t, bob.Send(line, "{}"), 403, "belongs to alice")
	}
	gatewaytest.Refused(t, bob.Send("POST /v1/jobs", `{"executable":"x","owner":"alice"}`), 403, "owner")

	gatewaytest.Same(t, "held", gatewaytest.Fetch[api.Changed](alice, "POST /v1/jobs/1/hold", `{"reason":"lunch"}`).Count, 3)
	gatewaytest.Same(t, "reason", gatewaytest.Get[api.Job](bob, "/v1/jobs/1.2").HoldReason, "lunch")
	gatewaytest.Same(t, "released", gatewaytest.Fetch[api.Changed](alice, "POST /v1/jobs/1.1/release", "").Count, 1)
	gatewaytest.Same(t, "edited", gatewaytest.Fetch[api.Changed](alice, "PATCH /v1/jobs/1.1", `{"request_cpus":5}`).Count, 1)
	gatewaytest.Same(t, "removed", gatewaytest.Fetch[api.Changed](p.Admin, "DELETE /v1/jobs/1?reason=tidy", "").Count, 3)

	job := gatewaytest.Get[api.Job](alice, "/v1/jobs/1.1?ad=true")
	gatewaytest.Same(t, "the edited job", []events.Expression{job.Ad["RequestCpus"], job.Ad["RemoveReason"]}, []events.Expression{"5", `"tidy"`})
	gatewaytest.Same(t, "its neighbour", gatewaytest.Get[api.Job](alice, "/v1/jobs/1.2").RequestCPUs, 1)
	gatewaytest.Refused(t, alice.Send("DELETE /v1/jobs/1.2", ""), 409, "has finished")
	gatewaytest.Refused(t, alice.Send("DELETE /v1/jobs/1.3", ""), 404, "no job 1.3")
	gatewaytest.Refused(t, alice.Send("DELETE /v1/jobs/2", ""), 404, "no cluster 2")
}
