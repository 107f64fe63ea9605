package gateway

import (
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

func TestHoldReleaseEditRemove(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	alice, bob := p.as("alice", events.RoleUser), p.as("bob", events.RoleUser)
	alice.submit(`{"executable":"x","count":3}`)
	for _, line := range []string{"POST /v1/jobs/1/hold", "POST /v1/jobs/1.0/release", "PATCH /v1/jobs/1", "DELETE /v1/jobs/1.0"} {
		refused(t, bob.send(line, "{}"), 403, "belongs to alice")
	}
	refused(t, bob.send("POST /v1/jobs", `{"executable":"x","owner":"alice"}`), 403, "owner")

	same(t, "held", fetch[api.Changed](alice, "POST /v1/jobs/1/hold", `{"reason":"lunch"}`).Count, 3)
	same(t, "reason", get[api.Job](bob, "/v1/jobs/1.2").HoldReason, "lunch")
	same(t, "released", fetch[api.Changed](alice, "POST /v1/jobs/1.1/release", "").Count, 1)
	same(t, "edited", fetch[api.Changed](alice, "PATCH /v1/jobs/1.1", `{"request_cpus":5}`).Count, 1)
	same(t, "removed", fetch[api.Changed](p.admin, "DELETE /v1/jobs/1?reason=tidy", "").Count, 3)

	job := get[api.Job](alice, "/v1/jobs/1.1?ad=true")
	same(t, "the edited job", []events.Expression{job.Ad["RequestCpus"], job.Ad["RemoveReason"]}, []events.Expression{"5", `"tidy"`})
	same(t, "its neighbour", get[api.Job](alice, "/v1/jobs/1.2").RequestCPUs, 1)
	refused(t, alice.send("DELETE /v1/jobs/1.2", ""), 409, "has finished")
	refused(t, alice.send("DELETE /v1/jobs/1.3", ""), 404, "no job 1.3")
	refused(t, alice.send("DELETE /v1/jobs/2", ""), 404, "no cluster 2")
}
