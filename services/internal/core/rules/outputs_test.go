package rules_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// TestOwedOutputs adds outputs that are unsent, refused, owed and lost to random
// histories. Nothing that comes after a job starts while it is owed anything, a
// snapshot forgets no debt, and once all is paid nothing waits any more.
func TestOwedOutputs(t *testing.T) {
	seen := map[events.Type]bool{}
	for seed := range 15 {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			h := owingHistory{newHistory(t, uint64(seed))}
			h.seen = seen
			for range 400 {
				h.pass(pick(h.history, 0, time.Second))
				h.try(pick(h.history, h.submitFromHome, h.submitFromHome, h.actOnJobs, h.changeHost, h.changeDesk, h.allocate, h.allocate,
					h.endRuns, h.endRuns, h.endRuns, h.sendSome, h.paySome, h.boundDebts))
			}
			for range 2 {
				h.try(func() error { return h.send(func() bool { return true }) })
				h.try(func() error { return h.pay(func() bool { return true }) })
			}
			for j := range h.State.Jobs(events.JobID{}) {
				awaitsFinished := slices.ContainsFunc(j.Cluster.Terms().Awaits, func(parent events.Target) bool { return h.State.Cluster(parent.Cluster) == nil })
				if j.Returning() || awaitsFinished || j.State == events.Idle && j.Attempt == nil && j.Queue == nil && j.Turn() == nil && len(j.Cluster.Terms().Awaits) == 0 && h.State.DelayedUntil(j).IsZero() {
					t.Errorf("job %s still waits: %+v", j.ID, j)
				}
			}
		})
	}
	for _, kind := range []events.Type{events.TypeOutputsSent, events.TypeOutputsDelivered, events.TypeOutputsFailed, events.TypeJobCompleted} {
		if !seen[kind] {
			t.Errorf("no history had a %s event", kind)
		}
	}
}

type owingHistory struct{ *history }

// try takes a step, and holds a replica that is often restored to the state.
func (h owingHistory) try(step func() error) {
	if err := step(); err != nil && !errors.As(err, new(*rules.Error)) {
		h.t.Fatal(err)
	}
	var err error
	if h.gangs, err = h.decide(); err != nil {
		h.t.Fatal(err)
	}
	for _, e := range h.Take() {
		h.seen[e.Type] = true
		h.checkWaits(e.Data)
		if err := errors.Join(h.checker.Check(&e), h.replica.Apply(&e)); err != nil {
			h.t.Fatal(err)
		}
	}
	if !h.oneIn(20) {
		return
	}
	if h.replica, err = projection.Restore(bytes.NewReader(h.snapshot(h.replica))); err != nil {
		h.t.Fatal(err)
	}
	if live, restored := describeOwed(h.State), describeOwed(h.replica); !slices.Equal(live, restored) {
		h.t.Fatalf("the pool has\n%s\nand a snapshot has\n%s", live, restored)
	}
}

// checkWaits judges an event by the replica, which has not yet applied it.
func (h owingHistory) checkWaits(data events.Data) {
	switch e := data.(type) {
	case *events.JobCompleted:
		if h.replica.AwaitsOutputs(h.replica.Job(e.Job)) {
			h.t.Fatalf("job %s completes before its outputs are written", e.Job)
		}
	case *events.SlotMatched:
		j := h.replica.Job(e.Job)
		if _, full := h.replica.WithoutRoom(j.Origin.Owner); full {
			h.t.Fatalf("job %s starts though its owner has no room", e.Job)
		}
		owed := 0
		for debt := range h.replica.OutputDebts(events.JobID{}) {
			if debt.Owner == j.Origin.Owner {
				owed++
			}
		}
		if most := h.replica.Config.FileOwedJobs; most > 0 && owed >= most {
			h.t.Fatalf("job %s starts though its owner is owed the outputs of %d", e.Job, owed)
		}
		for _, parent := range j.Spec.Get().After {
			if h.replica.FirstOutputDebt(parent) != nil && !j.History().Excused {
				h.t.Fatalf("job %s starts before the outputs of %s are written", e.Job, parent)
			}
		}
	default:
	}
}

func describeOwed(s *projection.State) []string {
	debts, _ := json.Marshal(slices.Collect(s.OutputDebts(events.JobID{})))
	lines := append(describe(s), string(debts))
	for _, host := range s.Hosts() {
		for _, u := range s.UnsentRuns(host.Name) {
			lines = append(lines, fmt.Sprint(host.Name, u.Job.ID, u.Node, u.Run))
		}
	}
	return lines
}

func (h owingHistory) submitFromHome() error {
	spec := h.spec()
	spec.InitialDir, spec.FilesystemDomain, spec.Environment = "/home", "home", nil
	if h.oneIn(3) {
		spec.After = []events.Target{h.target()}
	}
	_, err := h.submit(rules.Caller{Name: pick[events.UserName](h.history, "alice", "bob"), Role: events.RoleUser}, events.ClusterSpec{Jobs: []events.JobSpec{spec}}, "")
	return err
}

func (h owingHistory) boundDebts() error {
	config := h.State.Config
	config.FileOwedJobs = pick(h.history, 0, 1, 2, 4)
	_, err := h.do(rules.Command{Configure: &config})
	return err
}

// changeDesk has the only agent in the jobs' domain come, fall silent, or be removed.
func (h owingHistory) changeDesk() (err error) {
	switch desk := h.State.Host("desk"); {
	case desk == nil && h.oneIn(2):
	case desk == nil || h.oneIn(3):
		err = h.join("desk", "one", events.HostAd{FilesystemDomain: pick(h.history, "home", "home", "moved")})
	case desk.Absent:
		_, err = h.do(rules.Command{RemoveHost: &events.HostRemoved{Host: "desk"}})
	default:
		h.Silent(desk)
	}
	return err
}

func (h owingHistory) endRuns() error {
	for _, c := range h.claims() {
		if c.Job == nil {
			continue
		}
		report := h.reportOn(c)
		if report.Result != nil {
			report.Result.Artifacts = pick(h.history, events.Artifacts{Outputs: "m", Delivered: true}, events.Artifacts{Outputs: "m"},
				events.Artifacts{Outputs: "m", Owed: true}, events.Artifacts{Unsent: true}, events.Artifacts{Outputs: "m", Owed: true, Unsent: true, NoRoom: "quota"})
		}
		if err := h.report(c, report); err != nil {
			h.t.Fatal(err)
		}
	}
	return nil
}

func (h owingHistory) sendSome() error { return h.send(func() bool { return h.oneIn(2) }) }
func (h owingHistory) paySome() error  { return h.pay(func() bool { return h.oneIn(3) }) }

func (h owingHistory) send(now func() bool) (err error) {
	for _, host := range h.State.Hosts() {
		reports := hostapi.Reports{Session: host.Session}
		for _, u := range h.State.UnsentRuns(host.Name) {
			result := pick(h.history, events.Result{Outcome: events.OutcomeStopped, Artifacts: events.Artifacts{Outputs: "m", Owed: true}},
				events.Result{Outcome: events.OutcomeStopped}, events.Result{Outcome: events.OutcomeLost},
				events.Result{Outcome: events.OutcomeFailed, Hold: &events.Hold{Code: events.HoldOutputTransfer}})
			if !now() {
				result = events.Result{Outcome: events.OutcomeStopped, Artifacts: events.Artifacts{Unsent: true, NoRoom: pick(h.history, "", "full")}}
			}
			reports.Reports = append(reports.Reports, hostapi.Report{Run: hostapi.RunID(u.Run), Kind: hostapi.Sent, Result: &result})
		}
		_, failure := h.do(rules.Command{Report: &rules.Report{Host: host.Name, Reports: reports}})
		err = errors.Join(err, failure)
	}
	return err
}

func (h owingHistory) pay(now func() bool) error {
	settled := []rules.Outputs{}
	for debt := range h.State.OutputDebts(events.JobID{}) {
		if now() {
			settled = append(settled, rules.Outputs{Job: debt.Job, Failure: pick(h.history, nil, nil, nil, &events.Hold{Code: events.HoldOutputTransfer})})
		}
	}
	_, err := h.do(rules.Command{Outputs: settled})
	return err
}
