package policy_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/explain"
	"github.com/roost-sched/roost/services/internal/core/match"
	"github.com/roost-sched/roost/services/internal/core/policy"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// chaos is a world in which random things happen.
type chaos struct {
	*world
	*rand.Rand
}

func (c chaos) any(choices ...string) string { return choices[c.IntN(len(choices))] }

func (c chaos) step() {
	host := fmt.Sprintf("h%d", c.IntN(5))
	switch n := c.IntN(20); {
	case c.State.Host(events.HostName(host)) == nil:
		c.do("host %s %s %s", host, c.any("cpus=2", "cpus=4", "cpus=8 gpus=2", "static=3", "cpus=4 memory=1000"),
			c.any(`Site="x"`, `Site="y"`, `Site="y" DedicatedScheduler=""`, `Site="x" Start={Owner != "carol"}`, `Site="y" Rank={Owner == "bob"}`))
	case n < 9:
		c.do("submit %s count=%d runs=%ds %s %s %s %s", c.any("alice", "bob", "carol"), 1+c.IntN(3), 1+c.IntN(120),
			c.any("", "", "cpus=2", "cpus=6", "nodes=3", "nodes=4 cpus=2", "nodes=30", "memory=900", "memory=3000", "gpus=1"),
			c.any("", "", "", `requirements={Site == "x"}`, `requirements={Machine != "h0"}`, `requirements={Memory > 1500}`, "requirements=false", "rank=Cpus"),
			c.any("", "", "", "limits=a", "limits=a:2", "limits=a:5", "limits=a,b"), c.any("", "", "estimate=30s", "estimate=10m", "priority=1"))
	case n == 9:
		c.do("limit %s %d", c.any("a", "b"), 1+c.IntN(4))
	case n == 10:
		c.do("%s %s", c.any("drain", "undrain", "undrain"), host)
	case n == 11:
		for j := range c.State.Jobs(events.JobID{Cluster: events.ClusterID(c.IntN(int(c.State.LastCluster) + 1))}) {
			if j.Queue != nil {
				defer c.do("%s %s", c.any("rm", "hold"), j.ID)
			}
			break
		}
	default:
		c.do("wait %ds", c.IntN(30))
	}
}

// TestRandomHistories holds, at every step, that a planner with a past plans as
// a new one does, even after its plans were dropped; that no waiting job fits on
// free, unreserved resources; and that what why says of each is true.
func TestRandomHistories(t *testing.T) {
	const seeds = 60
	reasons := map[api.WhyReason]int{}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := chaos{newWorld(t), rand.New(rand.NewPCG(seed, 0))}
			old := policy.NewPlanner()
			for range 120 {
				c.step()
				options := policy.Options{Gangs: c.IntN(8) > 0}
				got, want := secondPlan(old, c.world, options), secondPlan(policy.NewPlanner(), c.world, options)
				if diff := cmp.Diff(starts(want), starts(got)); diff != "" {
					t.Fatalf("at event %d, a new planner (-) and an old one (+) start:\n%s", c.State.Seq, diff)
				}
				c.settle()
				c.checkWaiting(reasons)
			}
		})
	}
	for _, reason := range []api.WhyReason{
		api.NoMatchingHost, api.TooLarge, api.ResourcesBusy, api.LimitInUse, api.LimitTooSmall, api.Reserved, api.FairShare,
	} {
		if reasons[reason] == 0 {
			t.Errorf("no job ever waited as %s", reason)
		}
	}
}

// settle makes passes, as the services do, until one records nothing. It makes
// an event first: why takes the order as it is now, and its drift alone calls for no pass.
func (c chaos) settle() {
	c.do("limit unused 1")
	for range 5 {
		c.must(c.Schedule())
		before := c.State.Seq
		if c.must(c.Schedule()); c.State.Seq == before {
			return
		}
	}
	c.tb.Fatalf("at event %d the planner does not come to rest", c.State.Seq)
}

// secondPlan drops the plan in which a planner learns what can never run.
func secondPlan(p *policy.Planner, w *world, options policy.Options) policy.Plan {
	p.Plan(w.State, w.Now(), options)
	return p.Plan(w.State, w.Now(), options)
}

func starts(plan policy.Plan) string {
	return fmt.Sprint(plan.Starts, plan.Preempt)
}

func (c chaos) checkWaiting(reasons map[api.WhyReason]int) {
	x := explain.New(c.State, c.Now())
	for j := range c.State.Jobs(events.JobID{}) {
		if j.Queue == nil {
			continue
		}
		why, _ := x.Why(j.ID)
		reasons[why.Reason]++
		if !c.isTrue(j.Queue, &why) {
			c.tb.Fatalf("at event %d this is not true: [%s] %s\n%s", c.State.Seq, why.Reason, why.Summary, strings.Join(why.Details, "\n"))
		}
	}
}

// isTrue checks a reason by brute force. No reason is true of a job that fits on
// free resources, unless another job has reserved some.
func (c chaos) isTrue(q *projection.Queue, why *api.Why) bool {
	matching, ever := c.nodes(q, func(sl *projection.Slot) events.Resources { return sl.Total })
	_, now := c.nodes(q, (*projection.Slot).Free)
	var tooSmall, inUse bool
	for _, use := range q.Limits {
		size, limited := c.State.LimitSize(use.Name)
		tooSmall, inUse = tooSmall || limited && use.Amount > size, inUse || limited && c.State.LimitInUse(use.Name)+use.Amount > size
	}
	busy := now < q.Nodes() && ever >= q.Nodes()
	truths := map[api.WhyReason]bool{
		api.NoMatchingHost: matching == 0 || ever == 0 && !why.Never,
		api.TooLarge:       matching > 0 && ever < q.Nodes(),
		api.LimitTooSmall:  tooSmall,
		api.LimitInUse:     inUse && !tooSmall,
		api.ResourcesBusy:  busy,
		api.FairShare:      busy && why.Share != nil && float64(why.Share.CPUs) >= why.Share.Due,
		api.Reserved:       now >= q.Nodes() && !inUse && c.isInTheWay(q, why),
	}
	return truths[why.Reason]
}

// isInTheWay reports whether the reservation that why names is another job's, and
// on a limit that the queue takes or on a host that has room for it.
func (c chaos) isInTheWay(q *projection.Queue, why *api.Why) bool {
	if why.Reservation == nil || why.Reservation.Job == why.Job {
		return false
	}
	stored := c.State.Reservation(why.Reservation.Job)
	if stored == nil {
		return false
	}
	if why.Limit != nil {
		return stored.Limits[why.Limit.Name] > 0 && slices.ContainsFunc(q.Limits, func(use projection.LimitUse) bool { return use.Name == why.Limit.Name })
	}
	_, there := c.nodes(q, func(sl *projection.Slot) (room events.Resources) {
		if slices.Contains(why.Reservation.Hosts, sl.Host.Name) {
			room = sl.Free()
		}
		return room
	})
	return there > 0
}

// nodes counts the open slots that match a job, and its nodes that fit them.
func (c chaos) nodes(q *projection.Queue, room func(*projection.Slot) events.Resources) (slots, nodes int) {
	part := q.Part(0)
	for _, h := range c.State.Hosts() {
		for _, sl := range h.Slots {
			m := match.Pair{Slot: projection.SlotAd{Slot: sl, Free: room(sl)}, Job: part.Profile.Ad}
			if !h.Open() || q.Universe == events.Parallel && !sl.Class.Dedicated || !m.Wants(part.Profile.Requirements) || !m.Starts() {
				continue
			}
			slots++
			for left := room(sl); left.Covers(part.Request) && left.Covers(sl.Takes(part.Request)); left = left.Minus(sl.Takes(part.Request)) {
				nodes++
			}
		}
	}
	return slots, nodes
}

func TestMaxStartsCutsAPassShort(t *testing.T) {
	w := newWorld(t, "host a cpus=5", "submit alice count=9")
	planner := policy.NewPlanner()
	var sizes []int
	for more := true; more; {
		plan := planner.Plan(w.State, w.Now(), policy.Options{MaxStarts: 2})
		w.must(w.Tx.Propose(&plan.Proposal))
		sizes, more = append(sizes, len(plan.Starts)), plan.More
	}
	if diff := cmp.Diff([]int{2, 2, 1}, sizes); diff != "" {
		t.Error(diff)
	}
}

func TestWithoutGangsTheirReservationsKeepNothingIdle(t *testing.T) {
	w := newWorld(t, "host a cpus=2", "submit alice estimate=1m")
	w.run(0)
	w.do("submit bob nodes=2")
	w.do("submit alice estimate=9h")
	w.run(0)
	planner := policy.NewPlanner()
	for _, gangs := range []bool{true, false, true} {
		if plan := planner.Plan(w.State, w.Now(), policy.Options{Gangs: gangs}); (len(plan.Starts) == 0) != gangs {
			t.Errorf("with gangs %t, the plan starts %v", gangs, plan.Starts)
		}
	}
}

func TestCostlyExpressionsDelayOnlyTheirOwner(t *testing.T) {
	w := newWorld(t)
	for i := range 100 {
		w.do("host h%02d", i)
	}
	// Each attribute reads the next one twice, and the last reads the slot.
	costly := `A0={Machine == "h99"}`
	for i := 1; i <= 12; i++ {
		costly += fmt.Sprintf(" A%d={A%d || A%[2]d}", i, i-1)
	}
	w.do("submit alice requirements=A12 %s", costly)
	w.do("submit bob")
	w.must(w.Schedule())
	if w.State.Cluster(1).Counts().Running != 0 || w.State.Cluster(2).Counts().Running != 1 {
		t.Fatal("the first pass should give up on alice's job, and start bob's")
	}
	w.run(time.Second)
	if j := w.State.Job(events.JobID{Cluster: 1}); j.Attempt == nil || j.Attempt.Nodes[0].Host != "h99" {
		t.Error("later passes should find alice's host")
	}
}

func TestManyUnlikeJobsAllGetTheirTurn(t *testing.T) {
	w := newWorld(t, "host a cpus=2 Site=-1", "host b Site=-2", "limit matlab 1")
	const unlike = 300
	for i := range unlike {
		w.do("submit alice runs=1s %s requirements={Site == -1 || Site == %d}", []string{"", "cpus=2", "limits=matlab"}[i%3], i)
		w.do("submit bob runs=100ms")
	}
	// Host a has 400 core-seconds of alice's to run, and some of bob's.
	w.run(250 * time.Second)
	if counts := w.State.Counts(); counts.Completed != 2*unlike {
		t.Errorf("jobs are left: %+v", counts)
	}
}
