package gateway_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

// Who may use a route, besides admins. Job 1.0 is alice's, and runs on the host a.
const (
	admins  = ""
	owner   = "alice job"
	users   = owner + " bob"
	readers = users + " auditor"
	host    = "a"
	members = readers + " a b namesake"
	anyone  = members + " stranger"
)

// permission is one use of a route. In its query, {sha256} is an input of alice's.
type permission struct {
	route, query, body, allowed string
	// refused is the status for those who are allowed, where the request is a bad one.
	refused int
}

func permissions() []permission {
	const session, job = `{"session":"s"}`, `"executable":"x","hold":true`
	return []permission{
		{route: "GET /", allowed: anyone},
		{route: "GET /assets/{name}", allowed: anyone, refused: 404},
		{route: "GET /healthz", allowed: anyone},
		{route: "GET /readyz", allowed: anyone},
		{route: "GET /openapi.json", allowed: anyone},
		{route: "GET /v1/whoami", allowed: members},

		{route: "GET /metrics", allowed: readers},
		{route: "GET /v1/config", allowed: readers},
		{route: "GET /v1/events", allowed: readers},
		{route: "GET /v1/jobs", query: "ad=true", allowed: readers},
		{route: "GET /v1/jobs/{id}", query: "ad=true", allowed: readers},
		{route: "GET /v1/jobs/{id}/why", allowed: readers},
		{route: "GET /v1/jobs/{id}/report", allowed: readers},
		{route: "GET /v1/ranges", allowed: readers},
		{route: "GET /v1/usage", allowed: readers},
		{route: "POST /v1/clusters/{id}/rerun", allowed: owner},
		{route: "GET /v1/dashboard/clusters", allowed: readers},
		{route: "GET /v1/dashboard/cluster", query: "id=1", allowed: readers},
		{route: "GET /v1/dashboard/workflow", query: "id=1", allowed: readers},
		{route: "GET /v1/clusters", allowed: readers},
		{route: "GET /v1/clusters/{id}", allowed: readers},
		{route: "GET /v1/clusters/{id}/log", allowed: readers},
		{route: "GET /v1/hosts", allowed: readers},
		{route: "GET /v1/hosts/{name}", allowed: readers + " " + host},
		{route: "GET /v1/slots", query: "ad=true", allowed: readers},
		{route: "GET /v1/limits", allowed: readers},
		{route: "GET /v1/users", allowed: readers},
		{route: "GET /v1/dashboard/charts", allowed: readers},
		{route: "GET /v1/dashboard/map", allowed: readers},
		{route: "GET /v1/dashboard/queue", allowed: readers},
		{route: "GET /v1/dashboard/summary", allowed: readers},
		{route: "GET /v1/dashboard/timeline", allowed: readers},
		{route: "GET /v1/dashboard/why", query: "jobs=1.0", allowed: readers},

		{route: "GET /v1/audit/export", allowed: "auditor"},
		{route: "GET /v1/audit/usage", allowed: "auditor"},
		{route: "GET /v1/tokens", allowed: "auditor"},
		{route: "GET /v1/backup", allowed: admins},
		{route: "GET /v1/profiles/{name}", allowed: admins, refused: 404},

		{route: "GET /v1/jobs/{id}/stdout", query: "attempt=9", allowed: owner + " auditor"},
		{route: "GET /v1/jobs/{id}/stderr", query: "attempt=9", allowed: owner + " auditor"},
		{route: "GET /v1/jobs/{id}/outputs", allowed: owner + " auditor"},
		{route: "POST /v1/jobs/{id}/outputs/fetched", allowed: owner},
		{route: "POST /v1/jobs/{id}/shell", allowed: owner, refused: 426},
		{route: "POST /v1/jobs/{id}/attach", allowed: owner, refused: 426},
		{route: "GET /v1/jobs/{id}/scratch", query: "path=../x", allowed: owner, refused: 400},
		{route: "GET /v1/files", query: "owner=alice", allowed: owner},
		{route: "GET /v1/files/{sha256}", query: "owner=alice", allowed: owner},
		{route: "GET /v1/files/{sha256}", query: "owner=alice&job=1.0", allowed: owner},
		{route: "HEAD /v1/files/{sha256}", query: "owner=alice", allowed: owner + " " + host},
		{route: "PUT /v1/files/{sha256}", query: "owner=alice", body: input, allowed: owner + " " + host},
		{route: "DELETE /v1/files", query: "owner=alice&sha256={sha256}", allowed: owner},

		{route: "GET /v1/hosts/{name}/calls", allowed: host},
		{route: "POST /v1/hosts/{name}/tunnels/{id}", allowed: host, refused: 409},
		{route: "POST /v1/hosts/{name}/launch", body: `{}`, allowed: host, refused: 400},
		{route: "POST /v1/hosts/{name}/joblogs", body: `{}`, allowed: host},
		{route: "POST /v1/hosts/{name}/files", body: `{"owner":"alice","enclosed":[{"content":"eA=="}]}`, allowed: host},
		{route: "POST /v1/hosts/{name}/poll", body: session, allowed: host},
		{route: "POST /v1/hosts/{name}/reports", body: session, allowed: host},
		{route: "GET /v1/hosts/{name}/runs/{run}/inputs", allowed: host},
		{route: "GET /v1/hosts/{name}/runs/{run}/input", query: "source=/in&path=.", allowed: host, refused: 409},
		{route: "GET /v1/hosts/{name}/runs/{run}/saved", allowed: host},
		{route: "POST /v1/hosts/{name}/runs/{run}/outputs", body: `{}`, allowed: host, refused: 404},
		{route: "POST /v1/hosts/{name}/runs/{run}/printed", allowed: host, refused: 410},
		{route: "POST /v1/hosts/{name}/runs/{run}/checkpoint", body: `{}`, allowed: host, refused: 400},
		{route: "POST /v1/hosts/{name}/runs/{run}/chirp", body: `{"name":"Owner"}`, allowed: host},

		{route: "POST /v1/jobs", body: `{` + job + `}`, allowed: users},
		{route: "POST /v1/jobs", body: `{"owner":"alice",` + job + `}`, allowed: owner},
		{route: "POST /v1/clusters", body: `{"jobs":[{` + job + `}]}`, allowed: users},
		{route: "POST /v1/clusters", body: `{"common":{"owner":"alice"},"jobs":[{` + job + `},{` + job + `}]}`, allowed: owner},
		{route: "PATCH /v1/jobs/{id}", body: `{"priority":1}`, allowed: owner},
		{route: "POST /v1/jobs/{id}/dismiss", allowed: owner},
		{route: "POST /v1/jobs/{id}/continue", allowed: owner},
		{route: "POST /v1/jobs/{id}/vacate", allowed: owner},
		{route: "POST /v1/jobs/{id}/suspend", allowed: owner},
		{route: "POST /v1/jobs/{id}/hold", allowed: owner},
		{route: "POST /v1/jobs/{id}/release", allowed: owner},
		{route: "DELETE /v1/jobs/{id}", allowed: owner},

		{route: "PUT /v1/limits/{name}", body: `{"limit":1}`, allowed: admins},
		{route: "PUT /v1/users/{name}", body: `{"factor":2}`, allowed: admins},
		{route: "POST /v1/tokens", body: `{"name":"alice","role":"user"}`, allowed: admins},
		{route: "DELETE /v1/tokens/{id}", allowed: admins, refused: 404},
		{route: "POST /v1/hosts/{name}/drain", allowed: admins},
		{route: "POST /v1/hosts/{name}/undrain", allowed: admins},
		{route: "POST /v1/drain", allowed: admins},
		{route: "POST /v1/undrain", allowed: admins},
		{route: "DELETE /v1/hosts/{name}", allowed: admins},
		{route: "POST /v1/hosts/{name}/reload", allowed: admins, refused: 503},
		{route: "POST /v1/reload", allowed: admins, refused: 503},
		{route: "POST /v1/hosts/{name}/join", body: `{"agent":"a","session":"s","ad":` + gatewaytest.FourCPUs + `}`, allowed: host},
	}
}

const input, secret = "an input", "hunter2"

func TestEveryRouteHasItsPermissionsListed(t *testing.T) {
	t.Parallel()
	document := gatewaytest.Get[struct {
		Paths map[string]map[string]struct{} `json:"paths"`
	}](gatewaytest.NewPool(t).Admin, "/openapi.json")
	var served, listed []string
	for path, methods := range document.Paths {
		for method := range methods {
			served = append(served, strings.ToUpper(method)+" "+path)
		}
	}
	for _, row := range permissions() {
		listed = append(listed, row.route)
	}
	slices.Sort(served)
	slices.Sort(listed)
	gatewaytest.Same(t, "the routes in permissions()", slices.Compact(listed), served)
}

func TestEveryRouteHoldsToItsPermissions(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	a, alice := p.Join("a", gatewaytest.FourCPUs), p.As("alice", events.RoleUser)
	a.JobToken = "job-secret"
	digest := string(events.DigestOf([]byte(input)))
	alice.Text("PUT /v1/files/"+digest, input)
	alice.Submit(`{"executable":"x","api_access":true,"transfer_input_files":["/in"],"filesystem_domain":"far","environment":{"KEY":"` + secret + `"}}`)
	values := strings.NewReplacer("{name}", "a", "{id}", "1.0", "{run}", fmt.Sprint(a.Accept(1)[0].ID), "{sha256}", digest)
	// An auditor and a host that have the owner's name are not the owner.
	callers := map[string]*gatewaytest.Client{
		"admin": p.Admin, "alice": alice, "job": alice.With(a.JobToken), "bob": p.As("bob", events.RoleUser), "auditor": p.As("alice", events.RoleAuditor),
		"a": a.Client, "b": p.As("b", events.RoleAgent), "namesake": p.As("alice", events.RoleAgent),
		"stranger": alice.With(""), "forger": alice.With("guess"),
	}
	each := func(allowed bool, check func(row permission, who, line string)) {
		for _, row := range permissions() {
			names := strings.Fields("admin " + strings.Replace(row.allowed, "stranger", "stranger forger", 1))
			for _, who := range slices.Sorted(maps.Keys(callers)) {
				if slices.Contains(names, who) == allowed {
					check(row, who, values.Replace(row.route+"?"+row.query))
				}
			}
		}
	}

	before := p.Config.Replica.Seq()
	each(false, func(row permission, who, line string) {
		want := http.StatusForbidden
		if who == "stranger" || who == "forger" {
			want = http.StatusUnauthorized
		}
		response := callers[who].Open(line, row.body)
		defer response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("%s: %s gets %s, want %d", line, who, response.Status, want)
		}
	})
	gatewaytest.Same(t, "the log's end after the refusals", p.Config.Replica.Seq(), before)

	each(true, func(row permission, who, line string) {
		response := callers[who].Open(line, row.body)
		defer response.Body.Close()
		var body []byte
		if !strings.HasSuffix(row.route, "/calls") {
			body = gatewaytest.Must(io.ReadAll(response.Body))
		}
		// A conflict is an action that the caller before has taken.
		if status := response.StatusCode; status != row.refused && (row.refused != 0 || status >= 300 && status != http.StatusConflict) {
			t.Errorf("%s: %s gets %s %s", line, who, response.Status, body)
		}
		if bytes.Contains(body, []byte(secret)) && !slices.Contains([]string{"admin", "alice", "job", "a"}, who) {
			t.Errorf("%s shows alice's environment to %s", line, who)
		}
	})
}
