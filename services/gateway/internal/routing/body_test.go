package routing_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
)

func TestBadRequestsNameTheFieldAndChangeNothing(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	p.Admin.Submit(`{"executable":"x"}`)
	before := p.Config.Replica.Seq()
	for _, c := range []struct {
		line, body string
		status     int
		detail     string
	}{
		{"POST /v1/jobs", ``, 400, "body: it is empty"},
		{"POST /v1/jobs", `{"executable":`, 400, "malformed JSON"},
		{"POST /v1/jobs", `{"executable" "x"}`, 400, "malformed JSON at byte 15"},
		{"POST /v1/jobs", `{"executable":"x"} {}`, 400, "trailing data"},
		{"POST /v1/jobs", `{"executable":"x"}]`, 400, "trailing data"},
		{"POST /v1/jobs", `[{"executable":"x"}]`, 400, "not a JSON object"},
		{"POST /v1/jobs", `null`, 400, "not a JSON object"},
		{"POST /v1/jobs", "{\"executable\":\"\xff\"}", 400, "not UTF-8"},
		{"POST /v1/jobs", `{"arguments":` + strings.Repeat("[", 100_000), 400, "malformed JSON"},
		{"POST /v1/jobs", `{}`, 400, "executable"},
		{"POST /v1/jobs", `{"executable":"x","request_cpu":1}`, 400, "request_cpu: unknown field"},
		{"POST /v1/jobs", `{"executable":"x","request_cpus":"two"}`, 400, "request_cpus: expected integer"},
		{"POST /v1/jobs", `{"executable":"x","request_cpus":1.5}`, 400, "request_cpus"},
		{"POST /v1/jobs", `{"executable":"x","count":2.0,"request_cpus":1.00000000000000001}`, 400, "request_cpus"},
		{"POST /v1/jobs", `{"executable":"x","count":0.0}`, 400, "count"},
		{"POST /v1/jobs", `{"executable":"x","count":2.0,"after":[1.0]}`, 400, "after[0]"},
		{"POST /v1/jobs", `{"executable":"x","request_cpus":1e30}`, 400, "request_cpus"},
		{"POST /v1/jobs", `{"executable":"x","request_cpus":-1}`, 400, "request_cpus: is -1, and must be 1 or more"},
		{"POST /v1/jobs", `{"executable":"x","request_cpus":0}`, 400, "request_cpus"},
		{"POST /v1/jobs", `{"executable":"x","request_memory_mb":0}`, 400, "request_memory_mb"},
		{"POST /v1/jobs", `{"executable":"x","machine_count":0}`, 400, "machine_count"},
		{"POST /v1/jobs", `{"executable":"x","count":0}`, 400, "count"},
		{"POST /v1/jobs", `{"executable":"x","count":1000001}`, 400, "count"},
		{"POST /v1/jobs", `{"executable":"x","arguments":["a",1]}`, 400, "arguments[1]"},
		{"POST /v1/jobs", `{"executable":"x","requirements":"1 +"}`, 400, "requirements"},
		{"POST /v1/jobs", `{"executable":"x","after":["first"]}`, 400, "after[0]"},
		{"POST /v1/jobs", `{"executable":"x","after":["1.5"]}`, 400, "after: there is no job 1.5"},
		{"POST /v1/jobs", `{"executable":"x","after":["9"]}`, 400, "after: there is no cluster 9"},
		{"POST /v1/jobs?dry_run=true", `{"executable":"x"}`, 400, "dry_run: unknown query parameter"},
		{"POST /v1/clusters", `{"jobs":[{"executable":"x"},{"exe":"y"}]}`, 400, "jobs[1].exe: unknown field"},
		{"POST /v1/clusters", `{"jobs":[` + strings.Repeat("{},", api.MaxClusterJobs) + `{}]}`, 400, "jobs: it is over the limit of 1,000,000"},
		{"POST /v1/jobs", `{"executable":"x","arguments":[` + strings.Repeat(`"",`, 1_000_000) + `""]}`, 400, "arguments: it is over the limit of 1,000,000"},
		{"PATCH /v1/jobs/1", `{"owner":"bob"}`, 400, "owner: unknown field"},
		{"PUT /v1/limits/x", `{}`, 400, "limit: is required"},
		{"PUT /v1/limits/x", `{"limit":null}`, 400, "limit"},
		{"PUT /v1/limits/x", `{"limit":-1}`, 400, "limit"},
		{"PUT /v1/users/x", `{"factor":0}`, 400, "factor"},
		{"POST /v1/tokens", `{"name":"x","role":"king"}`, 400, "role"},
		{"POST /v1/tokens", `{"name":"x","role":"user","expires_in_s":-1}`, 400, "expires_in_s"},
		{"POST /v1/hosts/a/poll", `{"session":"s","after":"one"}`, 400, "body: "},
		{"POST /v1/hosts/a/poll", `{"session":"s","figures":{"runs":[{"run":1`, 400, "body: "},
		{"POST /v1/hosts/a/poll", `{"session":"s\`, 400, "body: "},
		{"POST /v1/hosts/a/poll", `{"session":"s"} {}`, 400, "body: "},
		{"POST /v1/hosts/a/poll", `{"newer":` + strings.Repeat("[", 100_000), 400, "body: "},
		{"GET /v1/jobs?stat=idle", "", 400, "stat: unknown query parameter"},
		{"GET /v1/jobs?state=sleeping", "", 400, "state: \"sleeping\" is not one of idle"},
		{"GET /v1/jobs?owner=a&owner=b", "", 400, "owner: it is given more than once"},
		{"GET /v1/jobs?limit=1.5", "", 400, `limit: "1.5" is not a whole number`},
		{"GET /v1/jobs?ad=maybe", "", 400, `ad: "maybe" is not true or false`},
		{"GET /v1/jobs/1.0/stdout?offset=-1", "", 400, `offset: "-1" is not a whole number of 0 or more`},
		{"GET /v1/files/abc", "", 400, "sha256"},
		{"GET /v1/jobs?limit=0", "", 400, "limit"},
		{"GET /v1/jobs?limit=10001", "", 400, "10,000"},
		{"GET /v1/jobs?after=1.0", "", 400, "after"},
		{"GET /v1/jobs?constraint=((", "", 400, "constraint"},
		{"GET /v1/jobs?cluster=-1", "", 400, "cluster"},
		{"GET /v1/jobs?owner=%zz", "", 400, "query"},
		{"GET /v1/jobs?at=soon", "", 400, "at"},
		{"GET /v1/jobs?at=999999", "", 400, "at: event 999999 is in the future"},
		{"GET /v1/jobs?at=2999-01-01T00:00:00Z", "", 400, "in the future"},
		{"GET /v1/jobs/one", "", 400, "id"},
		{"GET /v1/jobs/1.1", "", 404, "no job 1.1"},
		{"GET /v1/jobs/1.2000000", "", 404, "no job"},
		{"GET /v1/jobs/9223372036854775807.0", "", 404, "no job"},
		{"GET /v1/clusters/0", "", 404, "no cluster"},
		{"GET /v1/clusters/1?wait=-1s", "", 400, "wait"},
		{"GET /v1/events?type=job.done", "", 400, "type"},
		{"GET /v1/nothing", "", 404, "no route"},
		{"PUT /v1/jobs", "", 405, "/v1/jobs does not take PUT"},
	} {
		gatewaytest.Refused(t, p.Admin.Send(c.line, c.body), c.status, c.detail)
	}
	gatewaytest.Same(t, "the log's end", p.Config.Replica.Seq(), before)
	gatewaytest.Same(t, "a body as an editor saves it", p.Admin.Submit("\ufeff{\r\n\"executable\": \"x\"\r\n}\r\n").Cluster, 2)
}

type spaces struct{}

func (spaces) Read(into []byte) (int, error) {
	for i := range into {
		into[i] = ' '
	}
	return len(into), nil
}

func TestAnOversizeBodyIsRefused(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	for _, declared := range []int64{1 << 40, -1} {
		request := gatewaytest.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, p.Admin.URL+"/v1/jobs", spaces{}))
		request.ContentLength = declared
		request.Header.Set("Authorization", "Bearer "+p.Admin.Token)
		gatewaytest.Refused(t, gatewaytest.AnswerOf(gatewaytest.Must(p.Admin.HTTP.Do(request))), 413, "64 MiB") //nolint:bodyclose // answerOf closes it.
	}
}

func TestTooManyLargeBodiesAreToldToWait(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	answers := make(chan gatewaytest.Answer, routing.LargeBodies+1)
	var unfinished []io.WriteCloser
	for range routing.LargeBodies + 1 {
		rest, writer := io.Pipe()
		unfinished = append(unfinished, writer)
		body := io.MultiReader(strings.NewReader(`{"executable":"x"}`), io.LimitReader(spaces{}, 2*routing.SmallBody), rest)
		request := gatewaytest.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, p.Admin.URL+"/v1/jobs", body))
		request.Header.Set("Authorization", "Bearer "+p.Admin.Token)
		go func() { answers <- gatewaytest.AnswerOf(gatewaytest.Must(p.Admin.HTTP.Do(request))) }() //nolint:bodyclose // answerOf closes it.
	}
	busy := gatewaytest.Soon(t, answers)
	gatewaytest.Refused(t, busy, 429, "try again")
	gatewaytest.Same(t, "Retry-After", busy.Header.Get("Retry-After"), "1")
	for _, writer := range unfinished {
		_ = writer.Close()
	}
	for range routing.LargeBodies {
		gatewaytest.Same(t, "status", gatewaytest.Soon(t, answers).Status, 201)
	}
	gatewaytest.Same(t, "the next large body", p.Admin.Submit(`{"executable":"x"}`+strings.Repeat(" ", 2*routing.SmallBody)).Cluster, routing.LargeBodies+1)
}
