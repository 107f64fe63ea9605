package eventlog_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

func eventsOf(c *gatewaytest.Client, query string) (evs []events.Event) {
	c.TB.Helper()
	for line := range strings.Lines(c.Text("GET /v1/events?"+query, "")) {
		var e events.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			c.TB.Fatalf("%q: %v", line, err)
		}
		evs = append(evs, e)
	}
	return evs
}

func typesOf(evs []events.Event) string {
	types := make([]string, len(evs))
	for i := range evs {
		types[i] = string(evs[i].Type)
	}
	return strings.Join(types, ", ")
}

func TestEventFilters(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	p.Admin.Submit(`{"executable":"x","count":3,"hold":true}`)
	// A user's text that looks like what the filters look for.
	p.Admin.Submit(`{"executable":"x","hold":true,"attributes":{"job":"1.1","type":"\"job.completed\""}}`)
	p.Admin.Text("POST /v1/jobs/1.1/release", "")
	p.Join("a", gatewaytest.FourCPUs).Finish(1, 0)
	p.Admin.Text("DELETE /v1/jobs/1", "")

	whole := eventsOf(p.Admin, "")
	for i := range whole {
		gatewaytest.Same(t, "seq", whole[i].Seq, events.Seq(i+1))
	}
	for query, want := range map[string]string{
		"job=1.1":                         "job.submitted, job.released, slot.matched, slot.claimed, claim.activated, claim.deactivated, job.completed, claim.released",
		"job=1.2":                         "job.submitted, job.removed",
		"job=1.3":                         "",
		"job=2":                           "job.submitted",
		"job=9":                           "",
		"job=1&type=job.removed":          "job.removed, job.removed",
		"type=job.completed,job.released": "job.released, job.completed",
		"type=job.submitted&limit=1":      "job.submitted",
		"follow=true&job=2&until=1":       "",
		"after=1000":                      "",
		"follow=true&limit=2":             typesOf(whole[:2]),
	} {
		gatewaytest.Same(t, query, typesOf(eventsOf(p.Admin, query)), want)
	}
	for after := range len(whole) - 1 {
		query := fmt.Sprintf("follow=true&after=%d&until=%d", after, after+2)
		gatewaytest.Same(t, query, eventsOf(p.Admin, query), whole[after:after+2])
	}
}

func TestServerSentEventsResume(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	seen := p.Admin.Send("GET /v1/jobs", "").Header.Get("Roost-Seq")
	stream := p.Admin.Open("GET /v1/events?follow=true&after=0", "", "Accept", "text/event-stream", "Last-Event-ID", seen)
	defer stream.Body.Close()
	gatewaytest.Same(t, "media", stream.Header.Get("Content-Type"), "text/event-stream")
	seq := p.Admin.Submit(`{"executable":"x"}`).Seq
	lines := bufio.NewScanner(stream.Body)
	for _, want := range []string{fmt.Sprint("id: ", seq), fmt.Sprintf(`data: {"seq":%d,`, seq)} {
		if !lines.Scan() || !strings.HasPrefix(lines.Text(), want) {
			t.Errorf("got %q, want %q", lines.Text(), want)
		}
	}
}

func TestAStalledReaderHoldsUpNobodyAndMissesNothing(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	stream := p.Admin.Open("GET /v1/events?follow=true&type=job.submitted", "")
	defer stream.Body.Close()
	// More than the sockets and the journal's follower can buffer.
	const submissions = 40
	spec := fmt.Sprintf(`{"executable":"x","arguments":[%s""]}`, strings.Repeat(`"`+strings.Repeat("a", 50_000)+`",`, 10))
	for range submissions {
		p.Admin.Submit(spec)
	}
	lines := bufio.NewReader(stream.Body)
	for cluster := 1; cluster <= submissions; {
		line := gatewaytest.Must(lines.ReadString('\n'))
		if line == "\n" {
			continue
		}
		if !strings.Contains(line, fmt.Sprintf(`"job":"%d.0"`, cluster)) {
			t.Fatalf("got %.200s, want cluster %d", line, cluster)
		}
		cluster++
	}
}
