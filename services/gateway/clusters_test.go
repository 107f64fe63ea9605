package gateway

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

func TestWaitingForACluster(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	p.admin.submit(`{"executable":"x","count":3}`)
	same(t, "a wait that runs out", get[api.Cluster](p.admin, "/v1/clusters/1?wait=20ms").Idle, 3)
	done := p.admin.later("GET /v1/clusters/1?wait=1h", "")
	settled := p.admin.later("GET /v1/clusters/1?wait=1h&until=settled", "")
	p.admin.text("POST /v1/jobs/1.2/hold", "")
	host := p.join("a", fourCPUs)
	host.finish(1, 0)
	host.finish(1, 1)
	expect := func(got answer, counts string) {
		t.Helper()
		if !strings.Contains(got.body, counts) {
			t.Errorf("got %s, want %s", got.body, counts)
		}
	}
	expect(soon(t, settled), `"held":1,"completed":2,"failed":1,"removed":0,"done":false`)
	p.admin.text("DELETE /v1/jobs/1", "")
	expect(soon(t, done), `"held":0,"completed":2,"failed":1,"removed":1,"done":true`)
}

func TestListingClusters(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	for _, owner := range []string{"alice", "bob", "alice", "alice", "alice"} {
		p.admin.submit(`{"executable":"x","owner":"` + owner + `"}`)
	}
	p.admin.text("DELETE /v1/jobs/3", "")
	var ids []events.ClusterID
	for _, cluster := range all[api.Cluster](p.admin, "/v1/clusters?owner=alice&limit=2") {
		ids = append(ids, cluster.ID)
	}
	same(t, "clusters", ids, []events.ClusterID{1, 4, 5})
	removed := get[api.Cluster](p.admin, "/v1/clusters/3")
	same(t, "a cluster that is done", removed, api.Cluster{ID: 3, Owner: "alice", SubmittedAt: removed.SubmittedAt, Total: 1, Removed: 1, Done: true})
}
