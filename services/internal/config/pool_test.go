package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/roost-sched/roost/events"
)

func wantPool(t *testing.T, c *Config, want events.PoolConfig) {
	t.Helper()
	got, err := c.Pool()
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, -want +got:\n%s", err, diff)
	}
}

func TestPoolDefaults(t *testing.T) {
	c, err := Load("", testOptions())
	if err != nil {
		t.Fatal(err)
	}
	wantPool(t, c, events.DefaultPoolConfig())
	wantPool(t, mustLoad(t, "CLAIM_WORKLIFE =\nx_LIMIT =\nSCHEDULING_POLICY ="), events.DefaultPoolConfig())
}

func TestPool(t *testing.T) {
	wantPool(t, mustLoad(t, `
License1_Limit = 2
Large.Solver_LIMIT = 0.5
off_LIMIT = 0
db_LIMIT = 1
NEGOTIATOR.db_LIMIT = $(License1_Limit) * 2
STARTD.other_LIMIT = 9
CONCURRENCY_LIMIT_DEFAULT = 10
CONCURRENCY_LIMIT_DEFAULT_Large = 100
DETECTED_CPUS_LIMIT = 4
GAHP_RATE_LIMIT = 100
CGROUP_LOW_MEMORY_LIMIT = 0.75 * Memory
MEMORY_LIMIT = (Memory * 2)
PREEMPT = MemoryUsage > $(MEMORY_LIMIT)
STARTD.CLAIM_WORKLIFE = -1
UNUSED_CLAIM_TIMEOUT = 5
SCHEDD.UNUSED_CLAIM_TIMEOUT = 60 * 5
PRIORITY_HALFLIFE = 2 * $(HOUR)
DEFAULT_PRIO_FACTOR = 100.5
GROUP_PRIO_FACTOR_Group_Physics.HEP = 10
SCHEDULING_POLICY = EASY
FILESYSTEM_DOMAIN = example.org
`, "_CONDOR_JOB_DEFAULT_LEASE_DURATION=20"), events.PoolConfig{
		Policy: events.PolicyEASY, ClaimWorklife: -1, UnusedClaimTimeout: 300, PriorityHalflife: 7200,
		DefaultPrioFactor: 100.5, JobLease: 20, FilesystemDomain: "example.org",
		GroupFactors:  map[events.UserName]float64{"group_physics.hep": 10},
		Sharing:       events.Sharing{OwnersPay: true},
		Limits:        map[events.LimitName]events.Amount{"license1": 2, "large.solver": 0.5, "off": 0, "db": 4},
		LimitDefaults: map[events.LimitName]events.Amount{"": 10, "large": 100},
	})
}

func TestPoolErrors(t *testing.T) {
	for text, want := range map[string]string{
		"\nlicense1_LIMIT = two":         `condor_config:2: license1_LIMIT: "two" is not a number, 0 or more`,
		"license1_LIMIT = -1":            `"-1" is not a number, 0 or more`,
		"license1_LIMIT = 2 # seats":     "a comment needs a line of its own",
		`x_LIMIT = real("INF")`:          "is not a number",
		"PRIORITY_HALFLIFE = 0":          `condor_config:1: PRIORITY_HALFLIFE: "0" is not a number above 0`,
		"CLAIM_WORKLIFE = 20m":           `"20m" is not a number of seconds`,
		"GROUP_PRIO_FACTOR_a = 0":        "not a number above 0",
		"SCHEDULING_POLICY = fifo":       "use default, fcfs or easy",
		"DEFAULT_PRIO_FACTOR = $INT(no)": `condor_config:1: DEFAULT_PRIO_FACTOR: $INT(no): "no" does not evaluate to a number`,
	} {
		_, err := mustLoad(t, text).Pool()
		wantError(t, err, want)
	}
}
