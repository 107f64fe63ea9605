package rules_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/audit"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

var histories = flag.Int("histories", 40, "how many seeded histories TestInvariants tries")

// TestInvariants drives the core through random histories. The audit's own
// counters hold invariants 1 to 5. For the sixth, a replica that reads the events
// as they are stored, and is now and then restored from a snapshot, must agree
// with the state that decided them. In every other history the two share their submissions.
func TestInvariants(t *testing.T) {
	seen := map[events.Type]bool{}
	for seed := range *histories {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			h := newHistory(t, uint64(seed))
			if h.seen = seen; seed%2 == 1 {
				h.State.Shared = projection.Shared{}
			}
			for range 400 {
				h.step()
			}
			h.compare()
		})
	}
	for _, kind := range []events.Type{
		events.TypeJobCompleted, events.TypeJobRequeued, events.TypeJobHeld, events.TypeJobRemoved, events.TypeJobEdited,
		events.TypeSlotRefused, events.TypeNodeExited, events.TypeJobSuspended, events.TypeHostAbsent, events.TypeHostRemoved,
	} {
		if !seen[kind] {
			t.Errorf("no history had a %s event", kind)
		}
	}
}

type history struct {
	*world
	t       *testing.T
	random  *rand.Rand
	checker *audit.Checker
	replica *projection.State
	// gangs is the dedicated scheduler's answer, which arrives late and again.
	gangs []rules.Allocation

	seen         map[events.Type]bool
	acknowledged int
	finished     map[events.JobID]bool
}

func pick[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func (h *history) oneIn(n int) bool { return h.random.IntN(n) == 0 }

func (h *history) step() {
	h.pass(pick(h, 0, time.Millisecond, time.Second, 20*time.Second))
	actions := []func() error{
		h.submitSomething, h.submitSomething, h.actOnJobs, h.changeHost, h.changePool,
		h.allocate, h.allocate, h.agentsReport, h.agentsReport, h.agentsReport, h.agentsReport,
	}
	before := h.State.Seq
	if err := pick(h, actions...)(); err != nil {
		if _, ok := errors.AsType[*rules.Error](err); !ok || h.State.Seq != before {
			h.t.Fatalf("the refusal %q is untyped, or changed the state", err)
		}
	}
	if h.oneIn(3) {
		return
	}
	var err error
	if h.gangs, err = h.decide(); err != nil {
		h.t.Fatalf("the planner's own proposal was refused: %v", err)
	}
	h.commit()
}

func (h *history) commit() {
	h.replica.Shared = h.State.Shared
	for _, e := range h.Take() {
		h.seen[e.Type] = true
		text, err := json.Marshal(e)
		var stored events.Event
		if err = errors.Join(err, json.Unmarshal(text, &stored)); err != nil {
			h.t.Fatal(err)
		}
		if submitted, ok := e.Data.(*events.JobSubmitted); ok {
			stored.Data.(*events.JobSubmitted).Secret = submitted.Secret
		}
		if err := errors.Join(h.checker.Check(&stored), h.replica.Apply(&stored)); err != nil {
			h.t.Fatalf("%v\n%s", err, text)
		}
	}
	if err := h.checker.EndCommit(); err != nil {
		h.t.Fatal(err)
	}
	h.conserve()
	if h.oneIn(25) {
		h.compare()
		restored, err := projection.Restore(bytes.NewReader(h.snapshot(h.replica)))
		if err == nil && h.oneIn(2) {
			restored, err = restored.Snapshot().State()
		}
		if h.replica = restored; err != nil {
			h.t.Fatal(err)
		}
	}
}

// conserve checks that each acknowledged job is live or has finished, once, and
// that no job is left with neither a place in a queue nor a reason to have none.
func (h *history) conserve() {
	for _, record := range h.State.Effects.Finished {
		for i := range record.Count {
			id := record.One(record.ID.Proc + i).ID
			if h.finished[id] || h.State.Job(id) != nil {
				h.t.Fatalf("job %s finished twice, or is still live", id)
			}
			h.finished[id] = true
		}
	}
	*h.State.Effects = projection.Effects{}
	h.checkThrottles()
	h.checkIdleCaps()
	live := 0
	for j := range h.State.Jobs(events.JobID{}) {
		live += j.Count
		waits := len(j.Cluster.Terms().Awaits) > 0 || !h.State.DelayedUntil(j).IsZero() || j.Throttled() || j.DueAsNoop() || j.Unscheduled()
		if j.Attempt != nil && j.Attempt.Live == 0 || j.Attempt == nil && j.State != events.Held && j.Queue == nil && j.Turn() == nil && !waits {
			h.t.Fatalf("job %s is stranded: %+v", j.ID, j)
		}
	}
	if live+len(h.finished) != h.acknowledged {
		h.t.Fatalf("%d jobs are live and %d finished, of %d", live, len(h.finished), h.acknowledged)
	}
}

// checkThrottles checks that the first max_running live jobs of a cluster may run, and no other.
func (h *history) checkThrottles() {
	ahead := map[events.ClusterID]int{}
	for j := range h.State.Jobs(events.JobID{}) {
		most, before := j.Spec.Get().MaxRunning, ahead[j.ID.Cluster]
		ahead[j.ID.Cluster] += j.Count
		if most > 0 && j.Spec.Get().MaxIdle == 0 && (j.Throttled() != (before >= most) || before+j.Count > most && (j.Queue != nil || j.Attempt != nil)) {
			h.t.Fatalf("job %s has %d before it, and max_running is %d: %+v", j.ID, before, most, j)
		}
	}
}

// checkIdleCaps checks that a cluster with max_idle keeps jobs back only while one of its two limits is reached.
func (h *history) checkIdleCaps() {
	for c := range h.State.Clusters(0) {
		var spec *events.JobSpec
		var admitted, waiting, beyond int
		for j := range h.State.Selected(c.ID.Target()) {
			n := min(max(c.Terms().Admitted-j.ID.Proc, 0), j.Count)
			if spec, admitted, beyond = j.Spec.Get(), admitted+n, beyond+j.Count-n; j.State == events.Idle || j.State == events.Held {
				waiting += n
			}
		}
		full := spec.MaxRunning > 0 && admitted >= spec.MaxRunning
		if spec.MaxIdle > 0 && (beyond != c.Terms().IdleCap.Beyond || beyond > 0 && waiting < spec.MaxIdle && !full || full && admitted > spec.MaxRunning) {
			h.t.Fatalf("cluster %d has %d admitted, %d of them waiting, and %d more: %+v", c.ID, admitted, waiting, beyond, c.Terms().IdleCap)
		}
	}
}

func (h *history) snapshot(s *projection.State) []byte {
	var stored bytes.Buffer
	if err := s.Snapshot().Write(&stored); err != nil {
		h.t.Fatal(err)
	}
	return stored.Bytes()
}

func (h *history) compare() {
	if len(h.Events) > 0 {
		h.commit()
	}
	if live, replayed := describe(h.State), describe(h.replica); !slices.Equal(live, replayed) {
		at := 0
		for at < min(len(live), len(replayed))-1 && live[at] == replayed[at] {
			at++
		}
		h.t.Fatalf("after event %d the pool has\n%s\nand a replay has\n%s", h.State.Seq, live[at], replayed[at])
	}
}

// describe lists all that a reader can learn of a state, a line for each thing.
func describe(s *projection.State) (lines []string) {
	add := func(facts ...any) {
		text, _ := json.Marshal(facts)
		lines = append(lines, string(text))
	}
	add(s.Seq, s.Time, s.Config, s.Counts(), s.QueueCount(), s.LastClaim, s.Reservations(), len(s.UnusedClaims()))
	for j := range s.Jobs(events.JobID{}) {
		for i := range j.Count {
			add(j.One(j.ID.Proc+i), j.Attempt, j.Cluster.Tally(), len(j.Cluster.Terms().Awaits), describeQueue(j.Queue))
		}
	}
	for _, turn := range s.Turns() {
		add(turn.ReservationMade, turn.Seq, turn.Queue.Limits)
	}
	for _, h := range s.Hosts() {
		add(h.HostStatus)
		for _, slot := range h.Slots {
			add(slot.SlotStatus, slot.Used, slot.SetAside)
		}
		for _, c := range h.Claims {
			add(c.ClaimStatus, c.Job != nil)
		}
	}
	for _, a := range s.Accounts() {
		add(a.Ledger, a.CPUs, a.Weight, a.SetAside, a.Queued, len(a.Jobs), s.Owner(a.Name).CPUs)
	}
	for _, name := range s.LimitNames() {
		size, _ := s.LimitSize(name)
		add(name, size, s.LimitInUse(name))
	}
	return lines
}

func describeQueue(q *projection.Queue) (facts []string) {
	if q == nil {
		return nil
	}
	for _, part := range q.Parts() {
		facts = append(facts, fmt.Sprint(part.Nodes, part.Request, projection.Texts(part.Profile.Ad)))
	}
	return append(facts, fmt.Sprint(q.Account.Name, q.Needs, q.Limits, q.Len))
}

func (h *history) target() events.Target {
	cluster := max(h.State.LastCluster-events.ClusterID(h.random.IntN(8)), 1)
	if h.oneIn(2) {
		return cluster.Target()
	}
	return events.Target{Cluster: cluster, Proc: h.random.IntN(4)}
}

func (h *history) spec() events.JobSpec {
	spec := events.JobSpec{
		Executable: "job", Count: pick(h, 1, 1, 2, 6), RequestCPUs: pick(h, 1, 1, 1, 2, 9), RequestGPUs: pick(h, 0, 0, 0, 1),
		Priority: pick(h, 0, 0, 5), MaxRetries: pick(h, 0, 0, 2), Hold: h.oneIn(12), APIAccess: h.oneIn(12),
		Requirements:           pick[events.Expression](h, "", "", "", `Machine != "h0"`, "ProcId < 3", "Memory > 300"),
		RequestMemoryExpr:      pick[events.Expression](h, "", "", "", "", "100 * (NumJobStarts + 1)", "200 / (1 - NumJobStarts)"),
		AccountingGroup:        pick[events.UserName](h, "", "", "Lab", "lab.x", "bob"),
		AllowedExecuteDuration: pick[events.Seconds](h, 0, 0, 0, 15),
	}
	switch h.random.IntN(10) {
	case 0, 1, 2:
		spec.Universe, spec.MachineCount = events.Parallel, pick(h, 1, 2, 3)
		spec.Attributes = map[string]events.Expression{"ParallelShutdownPolicy": pick[events.Expression](h, `"WAIT_FOR_ALL"`, `""`)}
	case 3:
		spec.Universe = events.Local
	case 4:
		spec.PeriodicHold, spec.PeriodicRelease = "RemoteWallClockTime > 30 && NumHolds < 2", "time() - EnteredCurrentStatus > 10"
		spec.PeriodicRemove, spec.OnExitHold = "time() - QDate > 200", "ExitCode == 2"
	case 5:
		spec.RetryRequestMemory, spec.Environment = []events.Megabytes{256, 512}, map[string]string{"A": "$(Process)"}
	}
	if h.oneIn(3) {
		spec.ConcurrencyLimits = map[events.LimitName]events.Amount{pick[events.LimitName](h, "A", "b.x"): pick[events.Amount](h, 0.1, 1, 2)}
	}
	return spec
}

func (h *history) submitSomething() error {
	cluster := events.ClusterSpec{Jobs: []events.JobSpec{h.spec()}}
	if h.oneIn(4) {
		cluster.Common.BatchName, cluster.Jobs = "batch", append(cluster.Jobs, h.spec())
		cluster.Gang = cluster.Jobs[0].Universe == events.Parallel && cluster.Jobs[1].Universe == events.Parallel
	}
	if h.oneIn(5) {
		cluster.Common.After = []events.Target{h.target(), h.target()}
	}
	switch h.random.IntN(12) {
	case 0, 1:
		cluster.Common.MaxRunning = pick(h, 1, 2)
	case 2:
		cluster.Common.NotBefore, cluster.Common.DeferralWindow = h.Now().Add(20*time.Second), pick[events.Seconds](h, 0, 5)
	case 3:
		cluster.Common.Noop = true
	case 4, 5:
		cluster.Common.MaxIdle, cluster.Common.MaxRunning = pick(h, 1, 2), pick(h, 0, 2, 3)
	case 6:
		cluster.Common.CronMinute = "*"
	}
	result, err := h.submit(rules.Caller{Name: pick[events.UserName](h, "alice", "bob"), Role: events.RoleUser}, cluster, "")
	h.acknowledged += result.Count
	return err
}

func (h *history) actOnJobs() error {
	action := &rules.JobAction{Target: h.target()}
	edit := &rules.Edit{Target: action.Target, Edit: pick(h,
		events.JobEdit{RequestCPUs: new(1)}, events.JobEdit{MachineCount: new(2)}, events.JobEdit{AccountingGroup: new(events.UserName("lab"))},
		events.JobEdit{ConcurrencyLimits: new(map[events.LimitName]events.Amount(nil))}, events.JobEdit{Rank: new(events.Expression("ProcId"))},
	)}
	_, err := h.do(pick(h, rules.Command{Hold: action}, rules.Command{Release: action}, rules.Command{Release: action},
		rules.Command{Remove: action}, rules.Command{Edit: edit}, rules.Command{Vacate: action}))
	return err
}

func (h *history) hostAd() events.HostAd {
	slot := events.SlotAd{Resources: events.Resources{CPUs: pick(h, 2, 4), Memory: 1024, GPUs: 2}, GPUIDs: []string{"0", "1"}, Partitionable: true}
	static := events.SlotAd{Resources: events.Resources{CPUs: 2, Memory: 512}}
	return events.HostAd{
		Slots: pick(h, []events.SlotAd{slot}, []events.SlotAd{slot}, []events.SlotAd{static, static}, []events.SlotAd{slot, static}),
		Attributes: pick(h, nil, map[string]events.Expression{"Start": `Owner != "bob" || RequestCpus == 1`},
			map[string]events.Expression{"Rank": `Owner == "alice"`}, map[string]events.Expression{"Start": "ProcId != 1"}),
	}
}

func (h *history) changeHost() (err error) {
	name := pick[events.HostName](h, "h0", "h1", "h2")
	host := h.State.Host(name)
	switch n := h.random.IntN(12); {
	case host == nil || n == 0 || host.Absent && n < 4:
		return h.join(name, pick[events.AgentID](h, "one", "one", "two"), h.hostAd())
	case n == 1:
		_, err = h.do(rules.Command{Join: &rules.Join{Host: name, Join: hostapi.Join{Agent: host.Agent, Session: host.Session, Ad: h.hostAd()}}})
	case n == 2:
		h.Silent(host)
	case n == 3:
		_, err = h.do(rules.Command{Drain: &rules.Drain{
			Host: name, Evict: h.oneIn(2), At: h.Now().Add(pick(h, 0, 0, time.Minute)), Until: pick(h, time.Time{}, h.Now().Add(90*time.Second)),
		}})
	case n == 4 && host.Absent:
		h.Expire(host, "its lease ran out", func(*projection.Claim) bool { return true })
		if h.oneIn(2) {
			_, err = h.do(rules.Command{RemoveHost: &events.HostRemoved{Host: name}})
		}
	case host.Drained:
		_, err = h.do(rules.Command{Undrain: &events.HostUndrained{Host: name}})
	default:
		err = h.Heard(name, host.Session)
	}
	return err
}

func (h *history) changePool() error {
	config := events.DefaultPoolConfig()
	config.UnusedClaimTimeout, config.ClaimWorklife = pick[events.Seconds](h, 0, 30), pick[events.Seconds](h, 0, 60, -1)
	config.Limits = map[events.LimitName]events.Amount{"a": pick[events.Amount](h, 1, 3)}
	config.LimitDefaults = map[events.LimitName]events.Amount{"b": 2.1}
	config.MaxCPUs, config.SlotWeight = pick(h, nil, nil, new(5)), pick[events.Expression](h, "", "Cpus + 1.5 * GPUs")
	config.PreemptionRequirements, config.OwnersPay = pick[events.Expression](h, "", "true"), !h.oneIn(6)
	config.Groups = pick(h, nil, map[events.UserName]events.Group{"lab": {Members: []events.UserName{"alice"}}},
		map[events.UserName]events.Group{"lab": {Quota: new(0.5), Dynamic: true}, "lab.x": {Quota: new(2.0), AcceptSurplus: h.oneIn(2)}})
	ceiling := &events.CeilingSet{User: "alice", Ceilings: events.Ceilings{MaxCPUs: pick(h, nil, new(-1), new(3)), MaxGPUs: new(pick(h, -1, 1))}}
	_, err := h.do(pick(h, rules.Command{Configure: &config}, rules.Command{Configure: &config}, rules.Command{SetCeiling: ceiling}, rules.Command{SetFactor: &events.FactorSet{User: "bob", Factor: 10}},
		rules.Command{SetLimit: &events.LimitSet{Name: "a", Limit: pick[events.Amount](h, 0, 2, 4)}}))
	return err
}

func (h *history) allocate() error {
	if h.gangs == nil {
		return nil
	}
	_, err := h.do(rules.Command{Allocate: h.gangs})
	return err
}

func (h *history) agentsReport() error {
	for _, c := range h.claims() {
		if c.Job == nil || h.oneIn(3) {
			continue
		}
		if err := h.report(c, h.reportOn(c)); err != nil {
			h.t.Fatal(err)
		}
	}
	return nil
}

func (h *history) reportOn(c *projection.Claim) hostapi.Report {
	if c.Phase == projection.Matched && !h.oneIn(12) {
		return hostapi.Report{Kind: hostapi.Accepted, TokenHash: events.DigestOf(fmt.Append(nil, c.Run))}
	}
	exit := &events.Exit{Code: pick(h, 0, 0, 0, 1, 2)}
	if h.oneIn(2) {
		return pick(h, ended(events.OutcomeExited, exit, nil), hostapi.Report{Kind: hostapi.Exited, Exit: exit})
	}
	return pick(h,
		hostapi.Report{Kind: hostapi.Refused}, hostapi.Report{Kind: hostapi.Suspended}, hostapi.Report{Kind: hostapi.Resumed},
		hostapi.Report{Kind: hostapi.Evicting}, hostapi.Report{Kind: hostapi.Accepted},
		ended(events.OutcomeStopped, nil, nil), ended(events.OutcomeLost, nil, nil), ended(events.OutcomeExited, exit, nil),
		ended(events.OutcomeFailed, pick(h, nil, exit), &events.Hold{Code: pick(h, events.HoldOverMemory, events.HoldCannotStart)}),
	)
}
