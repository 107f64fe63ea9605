package view_test

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/core/view"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// gang returns a pool in which a job of two nodes is matched to hosts a and b.
func gang(t *testing.T) (*rules.Tx, func(*rules.Command)) {
	t.Helper()
	tx := &rules.Tx{State: projection.New()}
	tx.SetTime(time.Unix(1e9, 0))
	do := func(command *rules.Command) {
		t.Helper()
		command.By = rules.Caller{Name: "alice", Role: events.RoleAdmin}
		if _, err := tx.Do(command); err != nil {
			t.Fatal(err)
		}
	}
	ad := events.HostAd{Slots: []events.SlotAd{{Resources: events.Resources{CPUs: 2, Memory: 512}}}}
	for _, name := range []events.HostName{"a", "b"} {
		do(&rules.Command{Join: &rules.Join{Host: name, Join: hostapi.Join{Agent: "x", Session: "s", Ad: ad}}})
	}
	spec := events.JobSpec{Executable: "x", Arguments: []string{"$(Node)"}, Universe: events.Parallel, MachineCount: 2}
	submit, err := rules.NewSubmit(rules.Caller{Name: "alice", Role: events.RoleUser}, events.ClusterSpec{Jobs: []events.JobSpec{spec}}, "", rand.Text)
	if err != nil {
		t.Fatal(err)
	}
	do(&rules.Command{Submit: submit})
	nodes := []rules.Placement{{Host: "a", Slot: 1}, {Host: "b", Slot: 1}}
	id := events.JobID{Cluster: 1}
	if err := tx.Propose(&rules.Proposal{Starts: []rules.Start{{Job: id, Nodes: nodes}}}); err != nil {
		t.Fatal(err)
	}
	do(&rules.Command{Allocate: []rules.Allocation{{Job: id, Turn: tx.State.Seq}}})
	return tx, do
}

func TestAGangAsItsHostAndItsSlotShowIt(t *testing.T) {
	t.Parallel()
	tx, do := gang(t)
	run := func(host events.HostName) hostapi.Run { return view.Work(tx.State, tx.State.Host(host), 0).Runs[0] }
	report := func(host events.HostName, kind hostapi.ReportKind) {
		reports := []hostapi.Report{{Run: run(host).ID, Claim: run(host).Claim, Kind: kind}}
		do(&rules.Command{Report: &rules.Report{Host: host, Reports: hostapi.Reports{Session: "s", Reports: reports}}})
	}
	var got []string
	for _, step := range []func(){
		func() {},
		func() { report("b", hostapi.Accepted) },
		func() { report("a", hostapi.Accepted) },
		func() { report("b", hostapi.Suspended) },
		func() { do(&rules.Command{Hold: &rules.JobAction{Target: events.ClusterID(1).Target()}}) },
		func() { tx.Silent(tx.State.Host("b")) },
	} {
		step()
		r, slot := run("b"), view.NewStatus(tx.State, tx.Now()).Slots(tx.State.Host("b"))[0]
		got = append(got, fmt.Sprintf("%s %s: attempt %d, node %s, %s/%s", r.Phase, r.Cause, r.Task.Attempt, r.Task.Spec.Arguments[0], slot.State, slot.Activity))
	}
	want := []string{
		"offered : attempt 1, node 1, Matched/Idle",
		"waiting : attempt 1, node 1, Claimed/Idle",
		"active : attempt 1, node 1, Claimed/Busy",
		"active : attempt 1, node 1, Claimed/Suspended",
		"stopping user: attempt 1, node 1, Preempting/Vacating",
		"stopping user: attempt 1, node 1, Absent/Vacating",
	}
	nodes := []hostapi.Node{{Run: run("a").ID, Host: "a", CPUs: 2}, {Run: run("b").ID, Host: "b", CPUs: 2}}
	if diff := cmp.Diff(want, got) + cmp.Diff(nodes, run("b").Task.Gang); diff != "" {
		t.Error(diff)
	}
}
