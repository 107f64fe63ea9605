package cluster

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/cluster/internal/fleet"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/sdk"
)

func TestJobRunsOnAnotherHostAsItsOwner(t *testing.T) {
	t.Parallel()
	f := fleet.Start(t, &images, fleet.Options{})
	f.Agent("node1")
	spec := pool.Shell("echo $(id -un)@$(hostname)")
	spec.Owner = "alice"
	id := pool.Must(f.Admin.Submit(f.Context(), spec)).Or(t).First
	pool.Must(f.Admin.WaitJob(f.Context(), id)).Or(t)

	var out strings.Builder
	pool.Must(f.Admin.Output(f.Context(), id, &out, sdk.OutputOptions{})).Or(t)
	if out.String() != "alice@node1\n" {
		t.Errorf("the job printed %q", out.String())
	}
	f.Verify()
}
