package rules_test

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func TestAnAgentDoesNotChooseItsDomain(t *testing.T) {
	w := newWorld()
	for _, step := range []struct{ host, machine, domain, token, refusal string }{
		{"submit", "login", "lab", "lab", ""},
		{"new", "pc", "lab", "far", `the token is for the filesystem domain "far"`},
		{"pc", "pc", "pc", "", ""},
		{"pc", "pc", "lab", "", `pc is in the filesystem domain "pc"`},
		{"pc", "pc", "laptop", "", `pc is in the filesystem domain "pc"`},
		{"pc", "lab", "lab", "", `pc is in the filesystem domain "pc"`},
		{"pc", "container2", "container2", "", ""},
		{"pc", "pc", "lab", "lab", ""},
	} {
		ad := events.HostAd{Machine: step.machine, FilesystemDomain: step.domain}
		_, err := w.do(rules.Command{
			By: rules.Caller{Name: events.UserName(step.host), Role: events.RoleAgent}, TokenDomain: step.token,
			Join: &rules.Join{Host: events.HostName(step.host), Join: hostapi.Join{Agent: "id", Session: "s", Ad: ad}},
		})
		if (err == nil) != (step.refusal == "") || err != nil && !strings.Contains(err.Error(), step.refusal) {
			t.Errorf("%+v: %v", step, err)
		}
	}
}

func TestWhoHandlesAnOwnersFiles(t *testing.T) {
	w := newWorld()
	expect := func(owner events.UserName, ran, want events.HostName) {
		t.Helper()
		var got events.HostName
		to := events.LogDestination{Owner: owner, SubmitHost: "login", FilesystemDomain: "lab"}
		if h := w.State.FileAgent(projection.SubmitSide{LogDestination: to, Ran: ran}); h != nil {
			got = h.Name
		}
		if got != want {
			t.Errorf("those of %s go to %q, want %q", owner, got, want)
		}
	}
	join := func(name events.HostName, machine string, account events.UserName, slots int) {
		t.Helper()
		if err := w.join(name, "id", events.HostAd{Machine: machine, FilesystemDomain: "lab", Account: account, Slots: make([]events.SlotAd, slots)}); err != nil {
			t.Fatal(err)
		}
	}
	join("bobs", "login", "bob", 0)
	expect("alice", "", "")
	expect("alice", "bobs", "bobs")
	expect("bob", "", "bobs")
	join("node", "node", "", 1)
	join("store", "store", "", 0)
	expect("alice", "", "store")
	if _, err := w.do(rules.Command{Drain: &rules.Drain{Host: "store"}}); err != nil {
		t.Fatal(err)
	}
	expect("alice", "", "node")
	join("submit", "login", "", 1)
	expect("alice", "", "submit")
}
