package users_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

func TestAnEntrysZeroWinsOverCommon(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	const common = `{"executable":"x","arguments":["a"],"output":"out","priority":5,"hold":true,"max_retries":3,"request_cpus":2,` +
		`"request_gpus_expr":"1+1","request_memory_expr":"256","resources":{"fpga":1}}`
	const inherited, cleared = `[a] "out" 5 held 3 2 "1+1" 1`, `[] "" 0 idle 0 2 "" 0`
	const zeros = `{"arguments":[ ],"Output":"","priority": 0.0,"hold":false,"max_retries":0,"request_cpus":0,"request_gpus":0,"resources":{"fpga":0}}`
	for entries, want := range map[string][]string{
		zeros: {cleared},
		`{"attributes":{"hold":"false"},"priority":null},` + zeros + `,{"environment":{"output":""}}`: {inherited, cleared, inherited},
	} {
		cluster := gatewaytest.Fetch[api.Submitted](p.Admin, "POST /v1/clusters", `{"jobs":[`+entries+`],"common":`+common+`}`).Cluster
		for proc := range want {
			j := gatewaytest.Get[api.Job](p.Admin, "/v1/jobs/"+events.JobID{Cluster: cluster, Proc: proc}.String())
			got := fmt.Sprintf("%s %q %d %s %d %d %q %d", j.Arguments, j.Output, j.Priority, j.State, j.MaxRetries, j.RequestCPUs, j.RequestGPUsExpr, j.Resources["fpga"])
			gatewaytest.Same(t, "job "+j.ID.String(), got, want[proc])
		}
	}
	cluster := gatewaytest.Fetch[api.Submitted](p.Admin, "POST /v1/clusters", `{"common":`+common+`,"jobs":[{"request_memory_mb":512},{"request_memory_expr":""}]}`)
	gatewaytest.Same(t, "an entry's own number", gatewaytest.Get[api.Job](p.Admin, "/v1/jobs/"+cluster.First.String()).RequestMemory, 512)

	large := `{"common":{"executable":"x","arguments":["` + strings.Repeat("a", 100_000) + `"]},"jobs":[{"arguments":[]}` + strings.Repeat(",{}", 200) + `]}`
	gatewaytest.Refused(t, p.Admin.Send("POST /v1/clusters", large), 400, "common.arguments")
}
