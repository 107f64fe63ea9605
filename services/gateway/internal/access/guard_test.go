package access_test

import (
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

func TestAnEnvironmentIsItsOwners(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	alice := p.As("alice", events.RoleUser)
	alice.Submit(`{"executable":"x","count":2,"environment":{"KEY":"hunter2"}}`)
	alice.Text("DELETE /v1/jobs/1.1", "")
	paths := []string{"/v1/jobs/1.0?ad=true", "/v1/jobs/1.1?ad=true", "/v1/jobs?ad=true", "/v1/jobs?ad=true&at=now"}
	for _, path := range paths {
		for _, allowed := range []*gatewaytest.Client{alice, p.Admin} {
			if !strings.Contains(allowed.Text("GET "+path, ""), "hunter2") {
				t.Errorf("%s hides the environment from its owner or an admin", path)
			}
		}
	}
	for _, other := range []*gatewaytest.Client{p.As("bob", events.RoleUser), p.As("alice", events.RoleAuditor)} {
		for _, path := range slices.Concat(paths, []string{"/v1/events", "/v1/clusters", "/metrics"}) {
			if body := other.Text("GET "+path, ""); strings.Contains(body, "hunter2") || strings.Contains(body, "KEY") {
				t.Errorf("%s shows the environment: %s", path, body)
			}
		}
		probe := url.QueryEscape(`Environment isnt undefined || Env isnt undefined || KEY isnt undefined`)
		gatewaytest.Same(t, "jobs that a probe finds", len(gatewaytest.All[api.Job](other, "/v1/jobs?constraint="+probe)), 0)
	}
}

func TestRevocationEndsWhatIsOpen(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	token := gatewaytest.Fetch[api.Token](p.Admin, "POST /v1/tokens", `{"name":"alice","role":"user"}`)
	alice := p.Admin.With(token.Token)
	alice.Submit(`{"executable":"x"}`)
	wait := alice.Later("GET /v1/clusters/1?wait=1h", "")
	stream := alice.Open("GET /v1/events?follow=true", "")
	defer stream.Body.Close()

	listed := p.Admin.Text("GET /v1/tokens", "")
	if !strings.Contains(listed, string(token.ID)) || strings.Contains(listed+p.Admin.Text("GET /v1/events", ""), token.Token) {
		t.Errorf("the token is not listed, or its secret is: %s", listed)
	}
	p.Admin.Text("DELETE /v1/tokens/"+string(token.ID), "")
	gatewaytest.Refused(t, gatewaytest.Soon(t, wait), 401, "revoked")
	if seen := gatewaytest.Must(io.ReadAll(stream.Body)); strings.Contains(string(seen), "token.revoked") {
		t.Errorf("the stream went on past the revocation: %s", seen)
	}
	gatewaytest.Refused(t, alice.Send("GET /v1/jobs", ""), 401, "revoked")
	gatewaytest.Refused(t, p.Admin.Send("DELETE /v1/tokens/"+string(token.ID), ""), 404, "no token")
}

func TestExpiryEndsWhatIsOpen(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	p.Admin.Submit(`{"executable":"x"}`)
	brief := p.Admin.With(gatewaytest.Fetch[api.Token](p.Admin, "POST /v1/tokens", `{"name":"alice","role":"user","expires_in_s":0.5}`).Token)
	gatewaytest.Refused(t, gatewaytest.Soon(t, brief.Later("GET /v1/clusters/1?wait=1h", "")), 401, "expired")
	gatewaytest.Refused(t, brief.Send("GET /v1/jobs", ""), 401, "expired")
}

func TestAJobsTokenEndsWithTheJob(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	host := p.Join("a", gatewaytest.FourCPUs)
	host.JobToken = "job-secret"
	p.Admin.Submit(`{"executable":"x","api_access":true,"owner":"alice"}`)
	runs := host.Accept(1)
	job := p.Admin.With(host.JobToken)
	gatewaytest.Same(t, "identity", gatewaytest.Get[api.Identity](job, "/v1/whoami"), api.Identity{Name: "alice", Role: events.RoleUser})
	stream := job.Open("GET /v1/events?follow=true", "")
	defer stream.Body.Close()
	host.Exit(0, runs...)
	gatewaytest.Must(io.ReadAll(stream.Body))
	gatewaytest.Refused(t, job.Send("GET /v1/whoami", ""), 401, "token")
}
