package rules_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/explain"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func exited(code int) events.Result {
	return events.Result{Outcome: events.OutcomeExited, Exit: &events.Exit{Code: code}, Usage: events.Usage{UserCPU: 2, PeakMemory: 9}}
}

func (b bench) hostOf(id events.JobID) events.HostName {
	if j := b.State.Job(id); j != nil && j.Attempt != nil {
		return j.Attempt.Nodes[0].Host
	}
	return ""
}

func (b bench) why(id events.JobID) api.Why {
	why, _ := explain.Why(b.State, id, b.Now())
	return why
}

// restart goes on from a snapshot.
func (b bench) restart() {
	b.t.Helper()
	var stored bytes.Buffer
	b.must(b.State.Snapshot().Write(&stored))
	state, err := projection.Restore(&stored)
	b.must(err)
	fresh := newWorld()
	fresh.State, fresh.clock, fresh.sessions = state, b.clock, b.sessions
	*b.world = *fresh
	b.pass(0)
}

func TestAttributesTellOfEachAttempt(t *testing.T) {
	b := newBench(t, "a")
	id := b.queue(events.JobSpec{RequestCPUs: 2, RequestMemory: 256, OnExitHold: "true", Attributes: map[string]events.Expression{
		"JobMachineAttrs": `"Machine, Cpus"`, "JobMachineAttrsHistoryLength": "2",
	}})
	b.pass(30 * time.Second)
	b.end(id, events.Result{Outcome: events.OutcomeLost, Reason: "gone"})
	b.expect(id, map[events.Expression]string{"RemoteUserCpu": "undefined", "CommittedTime": "0", "MachineAttrMachine1": "undefined"})
	b.after(0)
	b.pass(20 * time.Second)
	b.end(id, exited(1))
	b.restart()
	b.expect(id, map[events.Expression]string{
		"{RemoteWallClockTime, CommittedTime, LastRemoteWallClockTime, CumulativeSlotTime, CommittedSlotTime}": "{50.0, 20, 20.0, 100.0, 40.0}",
		"{CpusProvisioned, MemoryProvisioned, DiskProvisioned}":                                                "{2, 256, 9000}",
		"{NumVacates, VacateReason, NumVacatesByReason.ReconnectFailed}":                                       `{1, "gone", 1}`,
		"{NumHoldsByReason.JobPolicy, NumSystemHolds, CpusUsage}":                                              "{1, 1, 0.1}",
		"{MachineAttrMachine1, MachineAttrCpus0, MachineAttrCpus2}":                                            `{"a", 2, undefined}`,
	})
	_, err := b.do(rules.Command{Release: &rules.JobAction{Target: id.Target()}})
	b.must(err)
	b.after(0)
	b.end(id, exited(1))
	b.expect(id, map[events.Expression]string{"{RemoteUserCpu, CumulativeRemoteUserCpu, LastHoldReasonSubCode}": "{2.0, 4.0, 0}"})
}

func TestQuickFailuresBackOff(t *testing.T) {
	for name, spec := range map[string]events.JobSpec{
		"requeued": {OnExitRemove: "ExitCode == 0"},
		"released": {OnExitHold: "ExitCode != 0", PeriodicRelease: "true"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, "a")
			id := b.queue(spec)
			failAfter := func(d time.Duration) (waited int) {
				b.pass(d)
				b.end(id, exited(1))
				for b.after(0); b.hostOf(id) == ""; b.after(time.Second) {
					if waited++; waited == 3 {
						b.restart()
					}
					if why := b.why(id); why.Reason != api.Backoff || waited > 1000 {
						t.Fatalf("after %d s: %s", waited, why.Summary)
					}
				}
				return waited
			}
			var waits []int
			for range 13 {
				waits = append(waits, failAfter(0))
			}
			waits = append(waits, failAfter(time.Minute), failAfter(0))
			if want := []int{0, 0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 0, 0}; !slices.Equal(waits, want) {
				t.Errorf("it waited %v s, want %v", waits, want)
			}
		})
	}
}

func TestRetryPrefersAnotherHostAndAHostsFaultIsFree(t *testing.T) {
	b := newBench(t, "a", "b")
	id := b.queue(events.JobSpec{MaxRetries: 2, Rank: `Machine == "a"`})
	var hosts []events.HostName
	for _, result := range []events.Result{exited(1), {Outcome: events.OutcomeLost, HostFault: true}, exited(1), exited(1)} {
		hosts = append(hosts, b.hostOf(id))
		b.pass(time.Minute)
		b.end(id, result)
		b.after(0)
		if len(hosts) == 2 {
			b.expect(id, map[events.Expression]string{"{NumJobStarts, NumShadowStarts, NumShadowExceptions}": "{2, 3, 1}"})
		}
	}
	if !slices.Equal(hosts, []events.HostName{"a", "b", "a", "b"}) || b.State.Job(id) != nil {
		t.Errorf("it ran on %v, and is left as %+v", hosts, b.State.Job(id))
	}
}

func TestAGangsRetriesLeaveTheHostThatFailsIt(t *testing.T) {
	for _, bad := range []events.HostName{"a", "b"} {
		b := newBench(t, "a", "b", "c")
		id := b.queue(events.JobSpec{Universe: events.Parallel, MachineCount: 2, RequestCPUs: 2, MaxRetries: 2})
		for tries := 1; ; tries++ {
			allocations, err := b.decide()
			b.must(err)
			b.must(b.allocate(allocations))
			b.after(0)
			claims := b.claims()
			if len(claims) != 2 || tries > 3 {
				t.Fatalf("with %s bad, try %d has %d nodes", bad, tries, len(claims))
			}
			if !slices.ContainsFunc(claims, func(c *projection.Claim) bool { return c.Host.Name == bad }) {
				break
			}
			// As with mpirun, it is node 0 that fails, wherever the fault is.
			b.pass(time.Minute)
			other := b.State.Job(id).Attempt.Nodes[1].Claim
			b.end(id, exited(1))
			b.must(b.report(other, hostapi.Report{Kind: hostapi.Ended, Result: &events.Result{Outcome: events.OutcomeStopped}}))
		}
	}
}

// sweep runs a cluster for a minute, in which fails says what ends at once, and counts the failures on each host.
func (b bench) sweep(runTime time.Duration, fails func(*projection.Claim) bool) map[events.HostName]int {
	const tick = 50 * time.Millisecond
	failures := map[events.HostName]int{}
	b.queue(events.JobSpec{Count: 2000})
	for range time.Minute / tick {
		b.pass(tick)
		for _, c := range b.claims() {
			if fails(c) {
				failures[c.Host.Name]++
				b.end(c.JobID, exited(1))
			} else if b.Now().Sub(c.Since) >= runTime {
				b.end(c.JobID, exited(0))
			}
		}
		b.after(0)
	}
	return failures
}

func TestClusterKeepsOffAHostOnWhichItAloneFails(t *testing.T) {
	for _, runTime := range []time.Duration{time.Second, time.Hour} {
		b := newBench(t, "bad", "good", "worse")
		failures := b.sweep(runTime, func(c *projection.Claim) bool { return c.Host.Name != "good" })
		if failures["bad"] > 12 || failures["worse"] > 12 || len(b.State.AvoidedBy(1)) != 2 {
			t.Fatalf("with jobs of %s there were the failures %v", runTime, failures)
		}
		b.restart()
		if details := strings.Join(b.why(events.JobID{Cluster: 1, Proc: 1999}).Details, "\n"); !strings.Contains(details, "keeps off bad") {
			t.Errorf("why says: %s", details)
		}
		if other := b.queue(events.JobSpec{}); b.hostOf(other) == "" {
			t.Errorf("another cluster does not get the hosts: %s", b.why(other).Summary)
		}
		if b.after(5 * time.Minute); len(b.claims()) != 6 {
			t.Errorf("the cluster is not let back: %d CPUs are in use", len(b.claims()))
		}
	}
}

func TestJobsThatFailEverywhereCostTheirClusterNoHost(t *testing.T) {
	for name, c := range map[string]struct {
		runTime time.Duration
		fails   func(*projection.Claim) bool
	}{
		"all":             {0, func(*projection.Claim) bool { return true }},
		"some, all short": {100 * time.Millisecond, func(c *projection.Claim) bool { return c.JobID.Proc*2654435761>>7%5 < 2 }},
		"some, good long": {time.Hour, func(c *projection.Claim) bool { return c.JobID.Proc > 1 && c.JobID.Proc%3 != 0 }},
	} {
		b := newBench(t, "a")
		b.add("b", 32, nil)
		b.sweep(c.runTime, c.fails)
		for _, e := range b.Take() {
			if avoided, ok := e.Data.(*events.HostAvoided); ok {
				t.Errorf("%s: %+v", name, avoided)
			}
		}
	}
}

func TestHostThatReadsMoreOfJobsRefilesThemInSteps(t *testing.T) {
	b := newBench(t)
	const jobs = 2*projection.RefileStep + 1
	spec := events.ClusterSpec{Common: events.JobSpec{Executable: "job"}, Jobs: make([]events.JobSpec, jobs)}
	for i := range jobs - 1 {
		spec.Jobs[i].Attributes = map[string]events.Expression{"Unwanted": "true"}
	}
	_, err := b.submit(admin(), spec, "")
	b.must(err)
	b.add("choosy", 2, map[string]events.Expression{"Start": "TARGET.Unwanted =!= true"})
	if b.after(0); !b.State.Refiling() || len(b.claims()) > 0 {
		t.Fatalf("after one step: refiling is %t, with %d jobs started", b.State.Refiling(), len(b.claims()))
	}
	b.restart()
	if b.after(0); b.State.Refiling() || len(b.claims()) != 1 || b.claims()[0].JobID.Proc != jobs-1 {
		t.Errorf("at the end: refiling is %t, with %d jobs started", b.State.Refiling(), len(b.claims()))
	}
}

func BenchmarkJoinBehindUnlikeJobs(b *testing.B) {
	w := newWorld()
	spec := events.ClusterSpec{Common: events.JobSpec{Executable: "job"}, Jobs: make([]events.JobSpec, 200_000)}
	for i := range spec.Jobs {
		spec.Jobs[i].Arguments = []string{fmt.Sprint(i)}
	}
	if _, err := w.submit(admin(), spec, ""); err != nil {
		b.Fatal(err)
	}
	steps := 0
	for n := 0; b.Loop(); n++ {
		start := []events.Expression{"TARGET.Owner != \"\"", "TARGET.RequestCpus > 0"}[n%2]
		if err := w.join("a", "agent", events.HostAd{Slots: make([]events.SlotAd, 1), Attributes: map[string]events.Expression{"Start": start}}); err != nil {
			b.Fatal(err)
		}
		for steps++; w.State.Refiling(); steps++ {
			w.Advance()
		}
	}
	b.ReportMetric(float64(b.Elapsed().Milliseconds())/float64(steps), "ms/step")
}
