package gateway

import (
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

type document struct {
	Paths map[string]map[string]struct {
		Description string `json:"description"`
	} `json:"paths"`
}

func TestEveryRouteHoldsToItsRoles(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	callers := map[events.Role]*client{}
	for _, role := range []events.Role{events.RoleUser, events.RoleAuditor, events.RoleAgent} {
		callers[role] = p.as("somebody", role)
	}
	before := p.config.Replica.Seq()
	for path, methods := range get[document](p.admin.with(""), "/openapi.json").Paths {
		for method, op := range methods {
			if !strings.HasPrefix(path, "/v1/") && path != "/metrics" || method == "head" {
				continue
			}
			line := strings.ToUpper(method) + " " + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(
				strings.ReplaceAll(path, "{sha256}", string(events.DigestOf(nil))), "1")
			refused(t, p.admin.with("").send(line, "{}"), 401, "no token")
			refused(t, p.admin.with("guess").send(line, "{}"), 401, "not one of this pool's")
			for role, caller := range callers {
				if !strings.Contains(op.Description, " "+string(role)+",") || role == events.RoleAuditor && method != "get" {
					refused(t, caller.send(line, "{}"), 403, "may not")
				}
			}
		}
	}
	for _, line := range []string{"POST /v1/tokens", "GET /v1/tokens", "PUT /v1/limits/x", "PUT /v1/users/x", "POST /v1/hosts/somebody/drain", "POST /v1/hosts/somebody/join"} {
		refused(t, callers[events.RoleUser].send(line, "{}"), 403, "may not use")
	}
	for _, line := range []string{"GET /v1/jobs", "POST /v1/jobs", "GET /v1/events", "GET /v1/hosts", "POST /v1/hosts/somebody/undrain"} {
		refused(t, callers[events.RoleAgent].send(line, "{}"), 403, "may not use")
	}
	same(t, "the log's end", p.config.Replica.Seq(), before)
}

func TestAnEnvironmentIsItsOwners(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	alice := p.as("alice", events.RoleUser)
	alice.submit(`{"executable":"x","count":2,"environment":{"KEY":"hunter2"}}`)
	alice.text("DELETE /v1/jobs/1.1", "")
	paths := []string{"/v1/jobs/1.0?ad=true", "/v1/jobs/1.1?ad=true", "/v1/jobs?ad=true", "/v1/jobs?ad=true&at=now"}
	for _, path := range paths {
		for _, allowed := range []*client{alice, p.admin} {
			if !strings.Contains(allowed.text("GET "+path, ""), "hunter2") {
				t.Errorf("%s hides the environment from its owner or an admin", path)
			}
		}
	}
	for _, other := range []*client{p.as("bob", events.RoleUser), p.as("alice", events.RoleAuditor)} {
		for _, path := range slices.Concat(paths, []string{"/v1/events", "/v1/clusters", "/metrics"}) {
			if body := other.text("GET "+path, ""); strings.Contains(body, "hunter2") || strings.Contains(body, "KEY") {
				t.Errorf("%s shows the environment: %s", path, body)
			}
		}
		probe := url.QueryEscape(`Environment isnt undefined || Env isnt undefined || KEY isnt undefined`)
		same(t, "jobs that a probe finds", len(all[api.Job](other, "/v1/jobs?constraint="+probe)), 0)
	}
}

func TestRevocationEndsWhatIsOpen(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	token := fetch[api.Token](p.admin, "POST /v1/tokens", `{"name":"alice","role":"user"}`)
	alice := p.admin.with(token.Token)
	alice.submit(`{"executable":"x"}`)
	wait := alice.later("GET /v1/clusters/1?wait=1h", "")
	stream := alice.open("GET /v1/events?follow=true", "")
	defer stream.Body.Close()

	listed := p.admin.text("GET /v1/tokens", "")
	if !strings.Contains(listed, string(token.ID)) || strings.Contains(listed+p.admin.text("GET /v1/events", ""), token.Token) {
		t.Errorf("the token is not listed, or its secret is: %s", listed)
	}
	p.admin.text("DELETE /v1/tokens/"+string(token.ID), "")
	refused(t, soon(t, wait), 401, "revoked")
	if seen := must(io.ReadAll(stream.Body)); strings.Contains(string(seen), "token.revoked") {
		t.Errorf("the stream went on past the revocation: %s", seen)
	}
	refused(t, alice.send("GET /v1/jobs", ""), 401, "revoked")
	refused(t, p.admin.send("DELETE /v1/tokens/"+string(token.ID), ""), 404, "no token")
}

func TestExpiryEndsWhatIsOpen(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	p.admin.submit(`{"executable":"x"}`)
	brief := p.admin.with(fetch[api.Token](p.admin, "POST /v1/tokens", `{"name":"alice","role":"user","expires_in_s":0.5}`).Token)
	refused(t, soon(t, brief.later("GET /v1/clusters/1?wait=1h", "")), 401, "expired")
	refused(t, brief.send("GET /v1/jobs", ""), 401, "expired")
}

func TestAJobsTokenEndsWithTheJob(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	host := p.join("a", fourCPUs)
	host.jobToken = "job-secret"
	p.admin.submit(`{"executable":"x","api_access":true,"owner":"alice"}`)
	runs := host.accept(1)
	job := p.admin.with(host.jobToken)
	same(t, "identity", get[api.Identity](job, "/v1/whoami"), api.Identity{Name: "alice", Role: events.RoleUser})
	stream := job.open("GET /v1/events?follow=true", "")
	defer stream.Body.Close()
	host.exit(0, runs...)
	must(io.ReadAll(stream.Body))
	refused(t, job.send("GET /v1/whoami", ""), 401, "token")
}
