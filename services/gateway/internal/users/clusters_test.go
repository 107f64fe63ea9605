package users_test

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

func TestWaitingForACluster(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	p.Admin.Submit(`{"executable":"x","count":3}`)
	gatewaytest.Same(t, "a wait that runs out", gatewaytest.Get[api.Cluster](p.Admin, "/v1/clusters/1?wait=20ms").Idle, 3)
	done := p.Admin.Later("GET /v1/clusters/1?wait=1h", "")
	settled := p.Admin.Later("GET /v1/clusters/1?wait=1h&until=settled", "")
	p.Admin.Text("POST /v1/jobs/1.2/hold", "")
	host := p.Join("a", gatewaytest.FourCPUs)
	host.Finish(1, 0)
	host.Finish(1, 1)
	expect := func(got gatewaytest.Answer, counts string) {
		t.Helper()
		if !strings.Contains(got.Body, counts) {
			t.Errorf("got %s, want %s", got.Body, counts)
		}
	}
	expect(gatewaytest.Soon(t, settled), `"held":1,"completed":2,"failed":1,"removed":0,"done":false`)
	p.Admin.Text("DELETE /v1/jobs/1", "")
	expect(gatewaytest.Soon(t, done), `"held":0,"completed":2,"failed":1,"removed":1,"done":true`)
}

func TestListingClusters(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	for _, owner := range []string{"alice", "bob", "alice", "alice", "alice"} {
		p.Admin.Submit(`{"executable":"x","owner":"` + owner + `"}`)
	}
	p.Admin.Text("DELETE /v1/jobs/3", "")
	var ids []events.ClusterID
	for _, cluster := range gatewaytest.All[api.Cluster](p.Admin, "/v1/clusters?owner=alice&limit=2") {
		ids = append(ids, cluster.ID)
	}
	gatewaytest.Same(t, "clusters", ids, []events.ClusterID{1, 4, 5})
	removed := gatewaytest.Get[api.Cluster](p.Admin, "/v1/clusters/3")
	gatewaytest.Same(t, "a cluster that is done", removed, api.Cluster{ID: 3, Owner: "alice", SubmittedAt: removed.SubmittedAt, Total: 1, Removed: 1, Done: true})
}
