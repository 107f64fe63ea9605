package gateway

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
)

func (c *client) events(query string) (evs []events.Event) {
	c.tb.Helper()
	for line := range strings.Lines(c.text("GET /v1/events?"+query, "")) {
		var e events.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			c.tb.Fatalf("%q: %v", line, err)
		}
		evs = append(evs, e)
	}
	return evs
}

func typesOf(evs []events.Event) string {
	types := make([]events.Type, len(evs))
	for i := range evs {
		types[i] = evs[i].Type
	}
	return list(types)
}

func TestEventFilters(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	p.admin.submit(`{"executable":"x","count":3,"hold":true}`)
	// A user's text that looks like what the filters look for.
	p.admin.submit(`{"executable":"x","hold":true,"attributes":{"job":"1.1","type":"\"job.completed\""}}`)
	p.admin.text("POST /v1/jobs/1.1/release", "")
	p.join("a", fourCPUs).finish(1, 0)
	p.admin.text("DELETE /v1/jobs/1", "")

	whole := p.admin.events("")
	for i := range whole {
		same(t, "seq", whole[i].Seq, events.Seq(i+1))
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
		same(t, query, typesOf(p.admin.events(query)), want)
	}
	for after := range len(whole) - 1 {
		query := fmt.Sprintf("follow=true&after=%d&until=%d", after, after+2)
		same(t, query, p.admin.events(query), whole[after:after+2])
	}
}

func TestServerSentEventsResume(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	seen := p.admin.send("GET /v1/jobs", "").header.Get(seqHeader)
	stream := p.admin.open("GET /v1/events?follow=true&after=0", "", "Accept", sseMedia, "Last-Event-ID", seen)
	defer stream.Body.Close()
	same(t, "media", stream.Header.Get("Content-Type"), sseMedia)
	seq := p.admin.submit(`{"executable":"x"}`).Seq
	lines := bufio.NewScanner(stream.Body)
	for _, want := range []string{fmt.Sprint("id: ", seq), fmt.Sprintf(`data: {"seq":%d,`, seq)} {
		if !lines.Scan() || !strings.HasPrefix(lines.Text(), want) {
			t.Errorf("got %q, want %q", lines.Text(), want)
		}
	}
}

func TestAStalledReaderHoldsUpNobodyAndMissesNothing(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	stream := p.admin.open("GET /v1/events?follow=true&type=job.submitted", "")
	defer stream.Body.Close()
	// More than the sockets and the journal's follower can buffer.
	const submissions = 40
	spec := fmt.Sprintf(`{"executable":"x","arguments":[%s""]}`, strings.Repeat(`"`+strings.Repeat("a", 50_000)+`",`, 10))
	for range submissions {
		p.admin.submit(spec)
	}
	lines := bufio.NewReader(stream.Body)
	for cluster := 1; cluster <= submissions; {
		line := must(lines.ReadString('\n'))
		if line == "\n" {
			continue
		}
		if !strings.Contains(line, fmt.Sprintf(`"job":"%d.0"`, cluster)) {
			t.Fatalf("got %.200s, want cluster %d", line, cluster)
		}
		cluster++
	}
}
