package dashboard_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway"
	"github.com/roost-sched/roost/services/gateway/internal/dashboard/overview"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

func TestThePageNeedsNoTokenAndLoadsNothingFromElsewhere(t *testing.T) {
	t.Parallel()
	stranger := gatewaytest.NewPool(t).Admin.With("")
	for path, media := range map[string]string{"/": "text/html", "/assets/main.js": "javascript", "/assets/theme.css": "text/css"} {
		response := stranger.Open("GET "+path, "")
		gatewaytest.Same(t, path, gatewaytest.AnswerOf(response).Status, 200)
		policy := response.Header.Get("Content-Security-Policy")
		if !strings.Contains(response.Header.Get("Content-Type"), media) || !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the headers %v", path, response.Header)
		}
		gatewaytest.Same(t, path+" again", stranger.Send("GET "+path, "", "If-None-Match", response.Header.Get("ETag")).Status, 304)
	}
	gatewaytest.Refused(t, stranger.Send("GET /assets/missing.js", ""), 404, "no file")
	gatewaytest.Refused(t, stranger.Send("GET /assets/..%2Fdashboard.go", ""), 404, "no file")
}

func TestLikeJobsAreOneRowOnOnePage(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	p.Admin.Submit(`{"executable":"/bin/x","count":1000000}`)
	p.Admin.Submit(`{"executable":"x","count":3,"batch_name":"named","owner":"bob"}`)
	p.Admin.Text("POST /v1/jobs/1.5/hold", "")
	for query, want := range map[string]string{
		"limit=1":            "1.0+5 x idle, 1.5+1 x held, 1.6+999994 x idle, 2.0+3 named idle",
		"limit=1&order=desc": "2.0+3 named idle, 1.6+999994 x idle, 1.5+1 x held, 1.0+5 x idle",
		"limit=1&state=held": "1.5+1 x held",
		"limit=1&owner=bob&constraint=" + url.QueryEscape("ProcId != 1"): "2.0+1 named idle, 2.2+1 named idle",
	} {
		var rows []string
		for _, row := range gatewaytest.All[overview.QueueRow](p.Admin, "/v1/dashboard/queue?"+query) {
			rows = append(rows, fmt.Sprintf("%s+%d %s %s", row.ID, row.Count, row.Name, row.State))
		}
		gatewaytest.Same(t, query, strings.Join(rows, ", "), want)
	}
}

func TestReasonsAreThoseOfWhy(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	p.Admin.Submit(`{"executable":"x","count":2}`)
	p.Admin.Text("POST /v1/jobs/1.1/hold", "")
	gatewaytest.Same(t, "the reasons", gatewaytest.Get[[]api.Why](p.Admin, "/v1/dashboard/why?jobs=1.0,7.0,1.1"),
		[]api.Why{gatewaytest.Get[api.Why](p.Admin, "/v1/jobs/1.0/why"), gatewaytest.Get[api.Why](p.Admin, "/v1/jobs/1.1/why")})
	gatewaytest.Refused(t, p.Admin.Send("GET /v1/dashboard/why?jobs=1.0"+strings.Repeat(",1.0", 100), ""), 400, "the most is 100")
}

func TestARecordingFollowsTheLogAndStillShowsThePast(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	host := p.Join("a", gatewaytest.FourCPUs)
	p.Admin.Submit(`{"executable":"x","count":3,"request_cpus":2,"owner":"alice"}`)
	host.Accept(2)
	gatewaytest.Same(t, "the map", gatewaytest.All[overview.Tile](p.Admin, "/v1/dashboard/map?limit=1"), []overview.Tile{
		{
			Name: "a", State: api.Exhausted, Detail: "no CPUs left", CPUs: 4, Memory: 4096, FreeMemory: 3840,
			Holdings: []overview.Holding{{Owner: "alice", CPUs: 4, Memory: 256}},
		},
	})
	runs := func(c *gatewaytest.Client, at string) (jobs int) {
		for _, bar := range gatewaytest.Get[overview.Timeline](c, "/v1/dashboard/timeline?at="+at).Tracks[0].Bars {
			jobs += bar.Jobs
		}
		return jobs
	}
	gatewaytest.Same(t, "runs at first", runs(p.Admin, ""), 2)
	then, seq := time.Now().UTC().Format(time.RFC3339Nano), p.Config.Replica.Seq()
	host.Finish(2, 0)
	host.Accept(1)
	gatewaytest.Same(t, "runs now", runs(p.Admin, ""), 3)
	for _, gateway := range []*gatewaytest.Client{p.Another(func(*gateway.Config) {}), p.Admin} {
		gatewaytest.Same(t, "runs then", runs(gateway, then), 2)
		gatewaytest.Same(t, "runs after an event", runs(gateway, fmt.Sprint(seq)), 2)
		gatewaytest.Same(t, "busy CPUs then", gatewaytest.Get[overview.Summary](gateway, "/v1/dashboard/summary?at="+then).Busy, 4)
	}
	reader := p.As("bob", events.RoleUser)
	gatewaytest.Refused(t, reader.Send("GET /v1/dashboard/charts?window=0s", ""), 400, "window")
	gatewaytest.Refused(t, reader.Send("GET /v1/dashboard/timeline?at=999999", ""), 400, "future")
}
