package pool_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

func TestThePastIsWhatThePoolAnsweredThen(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	paths := []string{
		"/v1/jobs?", "/v1/jobs?state=completed,removed", "/v1/jobs/1.1?", "/v1/jobs/2.0?", "/v1/clusters?", "/v1/clusters/1?",
		"/v1/hosts?", "/v1/hosts/a?", "/v1/slots?ad=true", "/v1/limits?", "/v1/users?",
	}
	// Priorities decay by the microsecond and ads have the clock, so only answers about one instant agree on them.
	decaying := regexp.MustCompile(`"priority":[^,]+,"usage":[^,]+|"(MyCurrentTime|Clock[A-Za-z]+)":"\d+"`)
	answers := func(c *gatewaytest.Client, at string) (bodies []string) {
		for _, path := range paths {
			bodies = append(bodies, decaying.ReplaceAllString(c.Send("GET "+path+"&at="+at, "").Body, ""))
		}
		return bodies
	}
	then := map[string][]string{}
	record := func() {
		for {
			// The matchmaker may add a reservation at any time.
			seq, now := p.Config.Replica.Seq(), time.Now()
			if bodies := answers(p.Admin, ""); seq == p.Config.Replica.Seq() {
				then[fmt.Sprint(seq)], then[now.UTC().Format(time.RFC3339Nano)] = bodies, bodies
				return
			}
		}
	}
	record()
	host := p.Join("a", gatewaytest.FourCPUs)
	for _, step := range []func(){
		func() { p.Admin.Text("PUT /v1/limits/Matlab", `{"limit":2}`) },
		func() {
			p.Admin.Submit(`{"executable":"x","count":5,"concurrency_limits":{"matlab":1}}`)
			host.Accept(2)
		},
		func() { host.Finish(2, 1); host.Accept(2) },
		func() { p.Admin.Text("POST /v1/hosts/a/drain", "") },
		func() { p.Admin.Submit(`{"executable":"x","owner":"bob","hold":true}`) },
		func() { p.Admin.Text("PUT /v1/users/bob", `{"factor":3}`) },
		func() { host.Finish(2, 0); p.Admin.Text("DELETE /v1/jobs/1", "") },
		func() { p.Admin.Text("DELETE /v1/jobs/2", "") },
	} {
		step()
		record()
	}
	for _, gateway := range []*gatewaytest.Client{p.Admin, p.Another(func(*gateway.Config) {})} {
		for at, want := range then {
			gatewaytest.Same(t, "at "+at, answers(gateway, at), want)
		}
		gatewaytest.Same(t, "before the log began", gateway.Text("GET /v1/jobs?at=2001-01-01T01:00:00+01:00", ""), `{"items":[]}`+"\n")
	}
}

func TestThePastInsideACommit(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	host := p.Join("a", gatewaytest.FourCPUs)
	p.Admin.Submit(`{"executable":"x"}`)
	host.Finish(1, 0)
	completed := gatewaytest.Get[events.Event](p.Admin, "/v1/events?type=job.completed").Seq
	for seq, want := range map[events.Seq]events.JobState{completed - 1: events.Running, completed: events.Completed} {
		gatewaytest.Same(t, fmt.Sprint("at ", seq), gatewaytest.All[gatewaytest.Listed](p.Admin, fmt.Sprint("/v1/jobs?at=", seq)), []gatewaytest.Listed{{ID: events.JobID{Cluster: 1}, Owner: "boss", State: want}})
	}
}

func TestPriorityIsThatOfTheMoment(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	p.Admin.Submit(`{"executable":"x","request_cpus":4}`)
	p.Join("a", gatewaytest.FourCPUs).Accept(1)
	usage := func(at string) float64 { return gatewaytest.All[api.User](p.Admin, "/v1/users?at="+at)[0].Usage }
	start := fmt.Sprint(p.Config.Replica.Seq())
	first, moment := usage(start), time.Now().UTC().Format(time.RFC3339Nano)
	if middle, now := usage(moment), usage(""); first >= middle || middle >= now || usage(start) != first || usage(moment) != middle {
		t.Errorf("usage was %v, then %v, then %v: it should grow, and the past should stay as it was", first, middle, now)
	}
}

// BenchmarkReadsOfALongLog reads a pool through which 100,000 jobs have run.
func BenchmarkReadsOfALongLog(b *testing.B) {
	const jobs = 100_000
	p := gatewaytest.NewPool(b)
	p.Admin.Submit(fmt.Sprintf(`{"executable":"x","count":%d}`, jobs))
	p.Join("a", `{"slots":[{"cpus":256,"memory_mb":65536,"partitionable":true}]}`).Finish(jobs, 0)
	end := int(p.Config.Replica.Seq())
	for name, path := range map[string]func(n int) string{
		"a finished job":   func(n int) string { return fmt.Sprint("/v1/jobs/1.", n%jobs) },
		"a page of 10,000": func(int) string { return "/v1/jobs?limit=10000" },
		"a search":         func(int) string { return "/v1/jobs?constraint=ExitCode>0" },
		"no such owner":    func(int) string { return "/v1/jobs?owner=nobody" },
		"a new moment":     func(n int) string { return fmt.Sprint("/v1/slots?at=", end-n*37_123%end) },
		"one job's events": func(int) string { return "/v1/events?job=1.50000" },
	} {
		b.Run(name, func(b *testing.B) {
			for n := 0; b.Loop(); n++ {
				p.Admin.Text("GET "+path(n), "")
			}
		})
	}
	b.Run("a rebuild of history", func(b *testing.B) {
		for b.Loop() {
			p.Another(func(c *gateway.Config) { c.Replica = p.Config.Replica }).Text("GET /v1/jobs/1.0", "")
		}
	})
}
