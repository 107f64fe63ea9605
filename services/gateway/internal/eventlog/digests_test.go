package eventlog_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func TestOnlyThoseWhoMayReadOutputSeeItsDigests(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	alice, bob := p.As("alice", events.RoleUser), p.As("bob", events.RoleUser)
	host := p.Join("a", gatewaytest.FourCPUs)
	secret := events.DigestOf([]byte("yes\n"))
	alice.Submit(fmt.Sprintf(`{"executable":"x","inputs":%q,"arguments":["\"stdout\":\"kept"]}`, secret))
	// Every digest that an attempt can leave, whatever its name.
	result := &events.Result{Outcome: events.OutcomeExited, Exit: new(events.Exit)}
	digests := 1
	for _, field := range reflect.ValueOf(&result.Artifacts).Elem().Fields() {
		if field.Type() == reflect.TypeFor[events.Digest]() {
			field.SetString(string(secret))
			digests++
		}
	}
	run := host.Accept(1)[0]
	host.Report(hostapi.Report{Run: run.ID, Claim: run.Claim, Kind: hostapi.Ended, Result: result})
	for _, path := range []string{"/v1/events?describe=true", "/v1/events?job=1.0", "/v1/jobs/1.0?ad=true", "/v1/jobs?at=now"} {
		for name, reader := range map[string]*gatewaytest.Client{"alice": alice, "an admin": p.Admin} {
			gatewaytest.Same(t, "digests that "+name+" sees in "+path, strings.Count(reader.Text("GET "+path, ""), string(secret)), digests)
		}
		if seen := bob.Text("GET "+path, ""); strings.Contains(seen, string(secret)) || !strings.Contains(seen, "kept") {
			t.Errorf("bob gets from %s: %s", path, seen)
		}
	}
	gatewaytest.Same(t, "the events that bob can decode", typesOf(eventsOf(bob, "job=1")), typesOf(eventsOf(alice, "job=1")))
}
