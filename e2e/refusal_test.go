package e2e

import (
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func TestBadInputQueuesNothing(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	for body, names := range map[string]string{
		`{"executable": `:                                              "JSON",
		`{}`:                                                           "executable",
		`{"executable":"x","request_memroy":1}`:                        "request_memroy",
		`{"executable":"x","request_cpus":-1}`:                         "request_cpus",
		`{"executable":"x","request_cpus":"two"}`:                      "request_cpus",
		`{"executable":"x","count":0}`:                                 "count",
		`{"executable":"x","count":1000001}`:                           "1000000",
		`{"executable":"x","requirements":"Memory >"}`:                 "requirements",
		`{"executable":"x","attributes":{"Owner":"\"root\""}}`:         "attributes.Owner",
		`{"executable":"x","universe":"grid"}`:                         "universe",
		`{"executable":"x","machine_count":2}`:                         "machine_count",
		`{"executable":"x","concurrency_limits":{"license1":0}}`:       "concurrency_limits",
		`{"executable":"x","after":["7"]}`:                             "after",
		`{"executable":"x","environment":{"A=B":"c"}}`:                 "environment",
		`{"executable":"x","count":20000,"rank":"ProcId % 2 == 0"}`:    "ProcId",
		`{"executable":"x","rank":"` + strings.Repeat("(", 300) + `"}`: "200",
	} {
		if status, answer := p.HTTP(p.Token, http.MethodPost, "/v1/jobs", body); status/100 != 4 || !strings.Contains(answer, names) {
			t.Errorf("%.60s: %d %s, want a 4xx that names %s", body, status, answer, names)
		}
	}
	pool.WriteFile(t, p.Dir, "job.sub", "executable = /bin/true\nqueue 5\nrequest_memory = 2 GiG\nqueue\n")
	if out := p.Run("submit", "job.sub"); out.Code == 0 || !strings.Contains(out.Stderr, "job.sub:3") {
		t.Errorf("submit = %+v, want an error at job.sub:3", out)
	}
	if queued := p.Events(sdk.EventFilter{Types: []events.Type{events.TypeJobSubmitted}}); len(queued) > 0 {
		t.Errorf("queued: %+v", queued[0].Data)
	}
}

func TestSecondServerIsRefused(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	for names, flags := range map[string][]string{
		p.Data:                   {"--data", p.Data, "--listen", "127.0.0.1:0"},
		"address already in use": {"--data", filepath.Join(p.Dir, "other"), "--listen", strings.TrimPrefix(p.URL, "http://")},
	} {
		if out := p.Run(append([]string{"server"}, flags...)...); out.Code == 0 || !strings.Contains(out.Stderr, names) {
			t.Errorf("server %v = %+v, want a refusal that names %s", flags, out, names)
		}
	}
	if url := pool.Lines(filepath.Join(p.Data, "url")); len(url) != 1 || url[0] != p.URL || p.Admin.Ready(p.Context()) != nil {
		t.Errorf("the first server was disturbed: its url file has %q", url)
	}
	if code := p.Server.Stop(t); code != 0 {
		t.Errorf("SIGTERM gave exit code %d", code)
	}
}

func TestStrangersChangeAndReadNothing(t *testing.T) {
	t.Parallel()
	p := pool.Up(t, "--cpus", "1")
	const secret = "hunter2"
	spec := pool.Shell("echo $PASSWORD; exec sleep 600")
	spec.Environment = map[string]string{"PASSWORD": secret}
	alice := p.Client(p.NewToken("alice", events.RoleUser))
	id := pool.Must(alice.Submit(p.Context(), spec)).Or(t).First
	p.AwaitState(id, events.Running)
	pool.Eventually(t, "the job to print", func() bool { return p.Stdout(id) == secret+"\n" })
	if job := pool.Must(alice.Job(p.Context(), id)).Or(t); job.Environment["PASSWORD"] != secret {
		t.Errorf("the owner sees the environment %v", job.Environment)
	}

	tokens := []string{"", "roost_guessed", p.NewToken("bob", events.RoleUser), p.NewToken("elsewhere", events.RoleAgent)}
	before := pool.Must(p.Admin.Seq(p.Context())).Or(t)
	for _, token := range tokens {
		for _, request := range [][3]string{
			{"POST", "/v1/jobs/1.0/hold"}, {"POST", "/v1/jobs/1/release"}, {"DELETE", "/v1/jobs/1"},
			{"PATCH", "/v1/jobs/1.0", `{"priority":1}`}, {"POST", "/v1/jobs", `{"executable":"x","owner":"alice"}`},
			{"PUT", "/v1/limits/a", `{"limit":1}`}, {"PUT", "/v1/users/bob", `{"factor":1}`},
			{"POST", "/v1/tokens", `{"name":"bob","role":"admin"}`},
			{"GET", "/v1/jobs/1.0/stdout"}, {"GET", "/v1/jobs/1.0/stderr"},
		} {
			if status, answer := p.HTTP(token, request[0], request[1], request[2]); status != 401 && status != 403 {
				t.Errorf("%v: %d %s", request, status, answer)
			}
		}
		for _, path := range []string{"/v1/jobs?ad=true", "/v1/jobs/1.0?ad=true", "/v1/jobs/1.0/why", "/v1/events", "/v1/slots?ad=true"} {
			if _, answer := p.HTTP(token, http.MethodGet, path, ""); strings.Contains(answer, secret) {
				t.Errorf("%s shows the environment", path)
			}
		}
	}
	if changes := p.Events(sdk.EventFilter{After: before}); len(changes) > 0 {
		t.Errorf("strangers caused %v", eventTypes(changes))
	}
}

func TestReloadKeepsTheOldConfigIfTheNewIsBad(t *testing.T) {
	t.Parallel()
	dir := pool.Dir(t)
	p := pool.Up(t, "--config", pool.WriteFile(t, dir, "config", "matlab_LIMIT = 1\nNUM_CPUS = 1\n"))
	reload := func(text string) {
		pool.WriteFile(t, dir, "config", text)
		p.Server.Signal(syscall.SIGHUP)
	}
	inForce := func(limit events.Amount, cpus int) bool {
		hosts := pool.Must(sdk.Collect(p.Admin.Hosts(t.Context()))).Or(t)
		return pool.Must(p.Admin.PoolConfig(t.Context())).Or(t).Limits["matlab"] == limit && hosts[0].CPUs == cpus
	}
	reload("matlab_LIMIT = 5\nNUM_CPUS = 3\n")
	pool.Eventually(t, "the new configuration", func() bool { return inForce(5, 3) })
	reload("matlab_LIMIT = 9\nNUM_CPUS = 9\nif true\n")
	pool.Eventually(t, "the server and the agent to complain", func() bool { return strings.Count(p.Server.Output(), "config:3") >= 2 })
	if !inForce(5, 3) {
		t.Error("a bad configuration took effect")
	}
}
