package config

import (
	"testing"

	"github.com/roost-sched/roost/events"
)

func TestOverlayChangesOnlyWhatItsFileSets(t *testing.T) {
	const kept = "DB_LIMIT = 3\nPRIORITY_HALFLIFE = 60\nGROUP_MEMBERS_physics = alice\nGROUP_ACCEPT_SURPLUS_physics = true\n"
	const changed = "MATLAB_LIMIT = 4\nGROUP_QUOTA_physics = 20\nSCHEDULING_POLICY = default\nMAX_CPUS_PER_OWNER =\nNUM_CPUS = 8\n"
	pool := func(text string) events.PoolConfig {
		config, err := mustLoad(t, text).Pool()
		if err != nil {
			t.Fatal(err)
		}
		return config
	}
	overlay, err := mustLoad(t, changed).Overlay()
	if err != nil {
		t.Fatal(err)
	}
	got := overlay.On(pool(kept + "MATLAB_LIMIT = 2\nGROUP_QUOTA_DYNAMIC_physics = 0.5\nSCHEDULING_POLICY = fcfs\nMAX_CPUS_PER_OWNER = 9"))
	wantSame(t, got, pool(kept+changed))
	wantSame(t, overlay.OfHosts, []string{"NUM_CPUS"})
}
