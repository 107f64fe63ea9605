package users_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

func TestACallersOwnTokenIsNotStored(t *testing.T) {
	t.Parallel()
	alice := gatewaytest.NewPool(t).As("alice", events.RoleUser)
	submitted := gatewaytest.Fetch[api.Submitted](alice, "POST /v1/clusters", fmt.Sprintf(
		`{"common":{"executable":"x","environment":{"A":"b","ROOST_TOKEN":%q}},
		  "jobs":[{},{"environment":{"ROOST_TOKEN":%[1]q}},{"environment":{"ROOST_TOKEN":"another pool's"}}]}`, alice.Token))
	if !strings.Contains(submitted.Warning, "api_access") {
		t.Errorf("the warning is %q", submitted.Warning)
	}
	for proc, want := range []map[string]string{{"A": "b"}, {"A": "b"}, {"A": "b", "ROOST_TOKEN": "another pool's"}} {
		gatewaytest.Same(t, "environment", gatewaytest.Get[api.Job](alice, fmt.Sprint("/v1/jobs/1.", proc)).Environment, want)
	}
}
