package users_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
)

func TestNothingLooksFreeThatCanTakeNoJob(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	const twoStatic = `{"slots":[{"cpus":1,"memory_mb":512},{"cpus":1,"memory_mb":512}]}`
	withStart := func(start string) string {
		return fmt.Sprintf(`{"attributes":{"Start":%q},%s`, start, gatewaytest.FourCPUs[1:])
	}
	busy := func(name, ad, requests string) *gatewaytest.Host {
		host := p.Join(name, ad)
		p.Admin.Submit(fmt.Sprintf(`{"executable":"x","requirements":"Machine == \"%s\"",%s}`, name, requests))
		host.Accept(1)
		return host
	}
	busy("absent", gatewaytest.FourCPUs, `"request_cpus":1`).Call("reports", `{"session":"s","leaving":true}`)
	busy("cpus", gatewaytest.FourCPUs, `"request_cpus":4`)
	busy("drained", gatewaytest.FourCPUs, `"request_cpus":1`)
	gatewaytest.Same(t, "drain", gatewaytest.Fetch[api.Host](p.Admin, "POST /v1/hosts/drained/drain", `{"reason":"new disk"}`).State, api.Drained)
	busy("memory", gatewaytest.FourCPUs, `"request_memory_mb":4096`)
	busy("static", twoStatic, `"request_cpus":1`)
	p.Join("choosy", withStart(`TARGET.Owner =?= "alice"`))
	p.Join("owner", withStart(`TARGET.Owner =?= "alice" && Cpus > 4`))
	p.Join("empty", `{}`)

	var got []string
	for _, h := range gatewaytest.All[api.Host](p.Admin, "/v1/hosts?limit=3") {
		got = append(got, fmt.Sprintf("%s %s %d/%d %s", h.Name, h.State, h.FreeCPUs, h.FreeMemory, h.Detail))
	}
	gatewaytest.Same(t, "hosts", got, []string{
		"absent Absent 0/0 its agent has stopped or is silent",
		"choosy Unclaimed 4/4096 START depends on the job",
		"cpus Exhausted 0/3968 no CPUs left",
		"drained Drained 0/0 new disk",
		"empty Exhausted 0/0 it has no slots",
		"memory Exhausted 0/0 no memory left",
		"owner Owner 0/0 START is false",
		"static Unclaimed 1/512 ",
	})
	slots := func(query string) (lines []string) {
		for _, s := range gatewaytest.All[api.Slot](p.Admin, "/v1/slots?limit=2&"+query) {
			lines = append(lines, fmt.Sprintf("%s %s %s/%s %d %s", s.Name, s.Type, s.State, s.Activity, s.CPUs, s.Job))
		}
		return lines
	}
	gatewaytest.Same(t, "slots", slots(""), []string{
		"slot1@absent partitionable Absent/Idle 4 0.0",
		"slot1@choosy partitionable Unclaimed/Idle 4 0.0",
		"slot1@cpus partitionable Exhausted/Idle 0 0.0",
		"slot1_1@cpus dynamic Claimed/Busy 4 2.0",
		"slot1@drained partitionable Drained/Idle 3 0.0",
		"slot1_1@drained dynamic Claimed/Retiring 1 3.0",
		"slot1@memory partitionable Exhausted/Idle 3 0.0",
		"slot1_1@memory dynamic Claimed/Busy 1 4.0",
		"slot1@owner partitionable Owner/Idle 4 0.0",
		"slot1@static static Claimed/Busy 1 5.0",
		"slot2@static static Unclaimed/Idle 1 0.0",
	})
	gatewaytest.Same(t, "one host's", slots("host=choosy"), []string{"slot1@choosy partitionable Unclaimed/Idle 4 0.0"})
	gatewaytest.Same(t, "by constraint", slots("constraint="+url.QueryEscape(`State == "Claimed" && DynamicSlot && Cpus > 1`)),
		[]string{"slot1_1@cpus dynamic Claimed/Busy 4 2.0"})
	ad := gatewaytest.All[api.Slot](p.Admin, "/v1/slots?host=cpus&ad=true")[1].Ad
	gatewaytest.Same(t, "the ad", []events.Expression{ad["Name"], ad["JobId"], ad["TotalCpus"]}, []events.Expression{`"slot1_1@cpus"`, `"2.0"`, "4"})

	gatewaytest.Same(t, "undrain", gatewaytest.Fetch[api.Host](p.Admin, "POST /v1/hosts/drained/undrain", "").FreeCPUs, 3)
	gatewaytest.Refused(t, p.Admin.Send("DELETE /v1/hosts/cpus", ""), 409, "still running")
	p.Admin.Text("DELETE /v1/hosts/absent", "")
	gatewaytest.Refused(t, p.Admin.Send("GET /v1/hosts/absent", ""), 404, "no host")
}

func TestListingMoreHostsThanAWindow(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	var want, got []events.HostName
	var joins []<-chan gatewaytest.Answer
	for n := range pool.HostWindow + 2 {
		want = append(want, events.HostName(fmt.Sprintf("h%03d", n)))
		joins = append(joins, p.Admin.Later(fmt.Sprintf("POST /v1/hosts/%s/join", want[n]), `{"agent":"a","session":"s","ad":`+gatewaytest.FourCPUs+`}`))
	}
	for _, join := range joins {
		gatewaytest.Soon(t, join)
	}
	for _, slot := range gatewaytest.All[api.Slot](p.Admin, "/v1/slots?") {
		got = append(got, slot.Host)
	}
	gatewaytest.Same(t, "hosts", got, want)
}
