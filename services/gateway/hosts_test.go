package gateway

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

func TestNothingLooksFreeThatCanTakeNoJob(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	const twoStatic = `{"slots":[{"cpus":1,"memory_mb":512},{"cpus":1,"memory_mb":512}]}`
	withStart := func(start string) string { return fmt.Sprintf(`{"attributes":{"Start":%q},%s`, start, fourCPUs[1:]) }
	busy := func(name, ad, requests string) *testHost {
		host := p.join(name, ad)
		p.admin.submit(fmt.Sprintf(`{"executable":"x","requirements":"Machine == \"%s\"",%s}`, name, requests))
		host.accept(1)
		return host
	}
	busy("absent", fourCPUs, `"request_cpus":1`).call("reports", `{"session":"s","leaving":true}`)
	busy("cpus", fourCPUs, `"request_cpus":4`)
	busy("drained", fourCPUs, `"request_cpus":1`)
	same(t, "drain", fetch[api.Host](p.admin, "POST /v1/hosts/drained/drain", `{"reason":"new disk"}`).State, api.Drained)
	busy("memory", fourCPUs, `"request_memory_mb":4096`)
	busy("static", twoStatic, `"request_cpus":1`)
	p.join("choosy", withStart(`TARGET.Owner =?= "alice"`))
	p.join("owner", withStart(`TARGET.Owner =?= "alice" && Cpus > 4`))
	p.join("empty", `{}`)

	var got []string
	for _, h := range all[api.Host](p.admin, "/v1/hosts?limit=3") {
		got = append(got, fmt.Sprintf("%s %s %d/%d %s", h.Name, h.State, h.FreeCPUs, h.FreeMemory, h.Detail))
	}
	same(t, "hosts", got, []string{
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
		for _, s := range all[api.Slot](p.admin, "/v1/slots?limit=2&"+query) {
			lines = append(lines, fmt.Sprintf("%s %s %s/%s %d %s", s.Name, s.Type, s.State, s.Activity, s.CPUs, s.Job))
		}
		return lines
	}
	same(t, "slots", slots(""), []string{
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
	same(t, "one host's", slots("host=choosy"), []string{"slot1@choosy partitionable Unclaimed/Idle 4 0.0"})
	same(t, "by constraint", slots("constraint="+url.QueryEscape(`State == "Claimed" && DynamicSlot && Cpus > 1`)),
		[]string{"slot1_1@cpus dynamic Claimed/Busy 4 2.0"})
	ad := all[api.Slot](p.admin, "/v1/slots?host=cpus&ad=true")[1].Ad
	same(t, "the ad", []events.Expression{ad["Name"], ad["JobId"], ad["TotalCpus"]}, []events.Expression{`"slot1_1@cpus"`, `"2.0"`, "4"})

	same(t, "undrain", fetch[api.Host](p.admin, "POST /v1/hosts/drained/undrain", "").FreeCPUs, 3)
	refused(t, p.admin.send("DELETE /v1/hosts/cpus", ""), 409, "still running")
	p.admin.text("DELETE /v1/hosts/absent", "")
	refused(t, p.admin.send("GET /v1/hosts/absent", ""), 404, "no host")
}

func TestListingMoreHostsThanAWindow(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	var want, got []events.HostName
	var joins []<-chan answer
	for n := range hostWindow + 2 {
		want = append(want, events.HostName(fmt.Sprintf("h%03d", n)))
		joins = append(joins, p.admin.later(fmt.Sprintf("POST /v1/hosts/%s/join", want[n]), `{"agent":"a","session":"s","ad":`+fourCPUs+`}`))
	}
	for _, join := range joins {
		soon(t, join)
	}
	for _, slot := range all[api.Slot](p.admin, "/v1/slots?") {
		got = append(got, slot.Host)
	}
	same(t, "hosts", got, want)
}
