package access

import (
	"testing"

	"github.com/roost-sched/roost/events"
)

func TestRootAndTheServersAccountAreAdmins(t *testing.T) {
	t.Parallel()
	const nobody = 65534
	for _, c := range []struct {
		uid, server uint32
		want        events.Role
	}{{nobody, 1000, events.RoleUser}, {0, 1000, events.RoleAdmin}, {nobody, nobody, events.RoleAdmin}} {
		if got, err := localIdentity(t.Context(), c.uid, c.server); err != nil || got.Role != c.want {
			t.Errorf("uid %d on a server of uid %d is %+v, %v; want the role %s", c.uid, c.server, got, err, c.want)
		}
	}
}
