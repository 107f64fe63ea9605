package policy_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/explain"
	"github.com/roost-sched/roost/services/internal/core/policy"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// addGPUs gives a slot GPUs of some kinds, each with its kind and its number as its id.
func addGPUs(slot *events.SlotAd, kinds string) {
	known := map[string]events.GPU{
		"t4": {Name: "T4", Memory: 15360, Capability: 7.5}, "a100": {Name: "A100", Memory: 40960, Capability: 8}, "h100": {Name: "H100", Memory: 81559, Capability: 9},
	}
	for kind := range strings.FieldsFuncSeq(kinds, func(r rune) bool { return r == ',' }) {
		gpu := known[kind]
		gpu.ID = kind + "-" + strconv.Itoa(slot.GPUs)
		slot.GPUs, slot.GPUIDs, slot.GPUProperties = slot.GPUs+1, append(slot.GPUIDs, gpu.ID), append(slot.GPUProperties, gpu)
	}
}

// TestRandomJobsOnMixedHosts holds, at every step, that each job has GPUs of its own and of its kind,
// the limits of its hosts and one group if it asks; that none waits beside room for it; and that all run in the end.
func TestRandomJobsOnMixedHosts(t *testing.T) {
	for seed := range uint64(25) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := chaos{newWorld(t,
				`host a cpus=8 kinds=h100,t4,a100,t4 Net="x" ParallelSchedulingGroup="s1"`,
				`host b cpus=8 kinds=a100,a100,t4 Net="y" ParallelSchedulingGroup="s1" Rank={Owner == "bob"}`,
				`host c cpus=6 kinds=h100 Net="y" ParallelSchedulingGroup="s2"`, "limit net_x 2", "limit net_y 3",
			), rand.New(rand.NewPCG(seed, 1))}
			config := c.State.Config
			config.UnusedClaimTimeout = events.Seconds(c.IntN(2) * 60)
			c.must(c.Do(rules.Command{Configure: &config}))
			old := policy.NewPlanner()
			for range 40 {
				c.do("submit %s count=%d runs=%ds %s %s %s %s", c.any("alice", "bob", "carol"), 1+c.IntN(2), 1+c.IntN(60),
					c.any("", "gpus=1", "gpus=1", "gpus=2", "gpus=1 nodes=2", "gpus=1 nodes=3 one_group=true", "cpus=3 nodes=3 one_group=true"),
					c.any("", "require={Capability >= 8}", `require={DeviceName != "H100"}`, "GPUsMinMemory=20000"),
					c.any("", "", `limits_expr={strcat("net_", Net)}`, `limits_expr={strcat("net_", Net, ":2")}`), c.any("", "estimate=1m"))
				options := policy.Options{Gangs: true}
				if diff := cmp.Diff(starts(secondPlan(policy.NewPlanner(), c.world, options)), starts(secondPlan(old, c.world, options))); diff != "" {
					t.Fatalf("at event %d, a new planner (-) and an old one (+) start:\n%s", c.State.Seq, diff)
				}
				c.run(time.Duration(c.IntN(30)) * time.Second)
				c.settle()
				c.checkClaims()
				c.checkNoneFits()
			}
			if c.run(24 * time.Hour); c.State.Counts().Idle > 0 {
				t.Errorf("jobs are left: %+v", c.State.Counts())
			}
		})
	}
}

func meets(gpu *projection.GPU, spec *events.JobSpec) bool {
	if spec.Attributes[events.GPUsMinMemory] != "" {
		return gpu.Memory >= 20000
	}
	expr, err := classad.Parse(string(spec.RequireGPUs))
	return err != nil || expr.Eval(&classad.Env{My: gpu.Ad}).IsTrue()
}

func (c chaos) checkClaims() {
	for _, h := range c.State.Hosts() {
		held := map[string]bool{}
		for _, claim := range h.Claims {
			for _, id := range claim.GPUIDs {
				if held[id] {
					c.tb.Fatalf("at event %d, %s of %s is held twice", c.State.Seq, id, h.Name)
				}
				held[id] = true
			}
			if claim.Job != nil {
				c.checkClaim(claim)
			}
		}
	}
}

func (c chaos) checkClaim(claim *projection.Claim) {
	attempt, good := claim.Job.Attempt, 0
	spec := attempt.Spec.Get()
	for i := range claim.Slot.GPUs {
		if gpu := &claim.Slot.GPUs[i]; strings.Contains(strings.Join(claim.GPUIDs, " "), gpu.ID) && meets(gpu, spec) {
			good++
		}
	}
	net := events.LimitName("net_" + strings.Trim(string(claim.Host.Ad.Attributes["Net"]), `"`))
	size, _ := c.State.LimitSize(net)
	switch {
	case good != spec.RequestGPUs || len(claim.GPUIDs) != good:
		c.tb.Fatalf("job %s has the GPUs %v", claim.JobID, claim.GPUIDs)
	case (spec.ConcurrencyLimitsExpr != "") != (attempt.Holds(net) > 0) || c.State.LimitInUse(net) > size:
		c.tb.Fatalf("job %s on %s has the limits %v, and %v is in use", claim.JobID, claim.Host.Name, attempt.Limits, c.State.LimitInUse(net))
	case spec.OneSchedulingGroup && claim.Host.Class.Group != c.State.Host(attempt.Nodes[0].Host).Class.Group:
		c.tb.Fatalf("job %s is in two groups", claim.JobID)
	}
}

// checkNoneFits looks by brute force for a serial job that waits beside free GPUs of its kind, with no reservation in its way.
func (c chaos) checkNoneFits() {
	for j := range c.State.Jobs(events.JobID{}) {
		if j.Queue == nil || j.Queue.Nodes() > 1 || j.Queue.LimitsByHost {
			continue
		}
		fits := false
		for _, h := range c.State.Hosts() {
			sl, free := h.Slots[0], 0
			for i := range sl.GPUs {
				if sl.FreeGPUs()>>i&1 == 1 && meets(&sl.GPUs[i], j.Spec.Get()) {
					free++
				}
			}
			fits = fits || sl.Free().Covers(j.Queue.Part(0).Request) && free >= j.Spec.Get().RequestGPUs
		}
		if why, _ := explain.Why(c.State, j.ID, c.Now()); fits != (why.Reason == api.Reserved) {
			c.tb.Fatalf("at event %d, job %s fits: %t. [%s] %s", c.State.Seq, j.ID, fits, why.Reason, why.Summary)
		}
	}
}
